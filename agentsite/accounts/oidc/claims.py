"""From what the provider says of someone to their account here."""

import logging
from typing import Any

from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from agentsite.accounts.config import Oidc
from audit import log
from tools_admin.access import people
from tools_admin.definitions.tool_and_agent import digest
from tools_admin.models import User

logger = logging.getLogger(__name__)
PROVIDER = log.NotAUser("identity provider")
Claims = dict[str, Any]


def merged(id_token: Claims, userinfo: Claims) -> Claims:
    """Providers put claims in either. `email` is empty unless the one that has it verifies it."""
    if not id_token.get("sub") or id_token["sub"] != userinfo.get("sub"):
        raise ValidationError(_("The provider did not say clearly who you are."))
    verified = (one for one in [userinfo, id_token] if one.get("email_verified") in (True, "true"))
    return id_token | userinfo | {"email": next(verified, {}).get("email", "")}


def find(claims: Any, name: str) -> Any:
    """A claim by its name, or else by a path such as realm_access.roles."""
    if not isinstance(claims, dict):
        return None
    first, dot, rest = name.partition(".")
    return claims[name] if name in claims else find(claims.get(first), rest) if dot else None


def text(claims: Claims, name: str) -> str:
    value = find(claims, name)
    return str(value).replace("\0", "") if type(value) in (str, int) else ""


def new_user(config: Oidc, claims: Claims) -> User:
    name = text(claims, config.username_claim)
    name = User.normalize_username(name or f"sso-{digest([config.issuer, claims['sub']])[:12]}")
    # A matching name proves nothing, so it never leads into an account that is already here.
    if people.names_like(name):
        raise ValidationError(
            _("Another account is already called %s. An administrator can rename it.") % name
        )
    user = User(username=name)
    user.set_unusable_password()
    return user


def default_groups(config: Oidc) -> list[Group]:
    """Those that everyone joins, but for one that has since been given rights in the console."""
    groups = [people.group_named(PROVIDER, name) for name in config.default_groups]
    plain = [group for group in groups if not group.permissions.exists()]
    for group in set(groups) - set(plain):
        logger.warning("Nobody joins the default group %s, since it has permissions.", group)
    return plain


def apply(config: Oidc, claims: Claims, user: User) -> None:
    """What the mapping names follows the claims, both ways. The rest is the administrators'."""
    claimed = find(claims, config.groups_claim)
    theirs = claimed if isinstance(claimed, list) else [claimed]
    given = {ours for ours, name in config.groups if name in theirs}
    groups = [people.group_named(PROVIDER, name) for name in sorted(given)]
    groups += default_groups(config)
    values = {key: text(claims, claim) for key, claim in config.attributes.items()}
    with people.changing(PROVIDER, user):
        user.email = text(claims, "email")
        kept = {key: value for key, value in user.attributes.items() if key not in values}
        user.attributes = kept | {key: value for key, value in values.items() if value}
        if config.staff:
            user.is_staff = any(name in theirs for name in config.staff)
        user.clean_fields()
        user.save()
        taken = {ours for ours, _name in config.groups} - {group.name for group in groups}
        user.groups.remove(*user.groups.filter(name__in=taken))
        user.groups.add(*groups)
