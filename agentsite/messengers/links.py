"""Finding links, and ending them."""

from django.db.models import QuerySet

from agentsite.messengers.models import Attempt, Link
from agentsite.messengers.service import Service
from audit import log
from tools_admin.access.controls import require
from tools_admin.models import User


def working(service: Service) -> QuerySet[Link]:
    if not service.is_on:
        return Link.objects.none()
    links = Link.objects.filter(service=service.name, realm=service.bot.realm)
    return links.filter(user__is_active=True, user__is_staff=True).select_related("user")


def record(kind: str, actor: log.Actor, link: Link, **more: str) -> None:
    """The account is under `name`, which erasing its person takes out of the log."""
    log.record(
        kind, actor, link.user.username, {"service": link.service, "name": str(link), **more}
    )


def remove(actor: log.Actor, link: Link, why: str = "") -> None:
    if actor.pk != link.user_id:
        require(actor, "change_user")
    with log.locked():
        if Link.objects.filter(pk=link.pk).delete()[0]:
            record("user.messenger_unlinked", actor, link, **({"why": why} if why else {}))


def end_for(user: User, why: str) -> None:
    """Those in the making too."""
    Attempt.objects.filter(user=user).delete()
    for link in Link.objects.filter(user=user):
        remove(log.SYSTEM, link, why)


def end_all(actor: log.Actor, why: str) -> int:
    Attempt.objects.all().delete()
    links = list(Link.objects.select_related("user"))
    for link in links:
        remove(actor, link, why)
    return len(links)
