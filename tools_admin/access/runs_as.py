"""Saying as whom a call runs, on a page and in the log."""

from collections.abc import Iterable

from django.utils.translation import gettext as _

from audit.lib.text import as_text
from audit.masking import MASK
from tools_admin.access import sensitive_attributes
from tools_admin.definitions.auth import AS_USER, OAuth2User, SignedUser, UserToken
from tools_admin.models import Source, User
from tools_admin.sources import identity


def acts_as_user(source: Source | None) -> bool:
    return bool(source and source.connection.acts_as_user)


def hidden_for(sources: Iterable[Source | None]) -> set[str]:
    """The attributes to mask. Finding them reads every tool, so it is done only if one is shown."""
    shows_any = any(identity.origins(one.connection) for one in set(sources) if one)
    return sensitive_attributes.names() if shows_any else set()


def in_words(source: Source | None, user: User, hidden: set[str] | None = None) -> str:
    """Empty for a Python tool, whose own code decides. A list passes its `hidden_for`."""
    if not source:
        return ""
    connection = source.connection
    if not connection.acts_as_user:
        return _("The shared account of %s") % source.name
    if hidden is None:
        hidden = hidden_for([source])

    def shown(name: str, origin: str) -> str:
        if (value := user.fact(origin)) is None:
            return f"{name}: {_('not given')}"
        return f"{name}: {MASK if origin.removeprefix('user.') in hidden else as_text(value)}"

    means = []
    match connection.auth:
        case SignedUser(attributes=names):
            claims = ", ".join(shown(name, f"user.{name}") for name in names)
            means.append(_("by a signed token") + (f" ({claims})" if claims else ""))
        case OAuth2User():
            means.append(_("by the account that they connect"))
        case UserToken():
            means.append(_("by their own token"))
    means += [_("by the header %s") % shown(*pair) for pair in connection.user_headers.items()]
    return ", ".join([user.username, *means])


def for_the_log(source: Source | None) -> dict[str, str]:
    """With no attribute's value. The account's history has those, masked if they are sensitive."""
    if not source:
        return {}
    connection = source.connection
    means: list[str] = [connection.auth.type] if isinstance(connection.auth, AS_USER) else []
    means += [f"{name}: {origin}" for name, origin in connection.user_headers.items()]
    return {"runs_as": f"the user ({', '.join(means)})" if means else "the shared account"}
