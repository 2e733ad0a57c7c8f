"""What every change by staff needs: the actor's permission, and people's names for the log."""

from collections.abc import Iterable

from django.contrib.auth.models import Group
from django.core.exceptions import PermissionDenied

from audit import log
from tools_admin.models import User


def require(actor: log.Actor, permission: str, app: str = "tools_admin") -> None:
    """Raise PermissionDenied unless the actor has it. Commands and the system have them all."""
    trusted = actor in (log.COMMAND_LINE, log.SYSTEM)
    if not (trusted or (isinstance(actor, User) and actor.has_perm(f"{app}.{permission}"))):
        raise PermissionDenied


def labels(people: Iterable[User | Group]) -> list[str]:
    return sorted(f"{one._meta.model_name}:{one}" for one in people)
