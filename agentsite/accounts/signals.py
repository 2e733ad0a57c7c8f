from typing import Any

from allauth.mfa import signals as mfa
from allauth.mfa.models import Authenticator
from django.db.models.signals import post_save
from django.dispatch import receiver

from agentsite.accounts import tokens
from agentsite.accounts.models import Token
from audit import log
from chat.runtime import events
from tools_admin.access import people
from tools_admin.models import User, Website


@receiver(post_save, sender=User)
def recheck_sockets(instance: User, created: bool, update_fields: Any, **_: Any) -> None:
    """On the model, so that no way of deactivating someone or changing a password misses it."""
    if not created and update_fields != {"last_login"}:
        events.access_changed(instance.pk)


@receiver(people.password_set)
def disconnect_clients(actor: log.Actor, user: User, **_: Any) -> None:
    """Whoever knew the old password may have connected one."""
    for row in user.tokens.exclude(agent=None):
        tokens.revoke(actor, row, "new password")


@receiver(post_save, sender=Website)
def end_sessions(instance: Website, **_: Any) -> None:
    """Switching a website or its visitors off ends their sessions for good."""
    if instance.enabled and instance.settings.visitors:
        return
    ended = Token.objects.filter(user__website=instance)
    ended = ended.filter(user__subject="") if instance.enabled else ended
    events.access_changed_for_all(list(ended.values_list("user", flat=True).distinct()))
    ended.delete()


@receiver(mfa.authentication_failed)
def record_wrong_code(user: User, **_: Any) -> None:
    log.record("sign_in.failed", log.VISITOR, user.username, {"why": "wrong code"}, status="denied")


@receiver(mfa.authenticator_used)
def record_recovery(user: User, authenticator: Authenticator, **_: Any) -> None:
    if authenticator.type == Authenticator.Type.RECOVERY_CODES:
        log.record("sign_in.recovery_code_used", user, user.username)
