"""Changes to users and groups, each recorded with what it changed."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet, Value
from django.db.models.functions import Length, Lower
from django.dispatch import Signal
from django.utils.translation import gettext as _

from audit import log
from tools_admin.access import rights, roles, sensitive_attributes
from tools_admin.access.controls import require
from tools_admin.definitions.tool_and_agent import digest
from tools_admin.models import User

# The lock under which a name or an address that was found free stays so. Take it before a user's.
NEW_ACCOUNTS = "new accounts"
# Sent with `actor` and `user`, in the transaction that gives a user a new password.
password_set = Signal()


def names_like(name: str, **among: Any) -> list[str]:
    """The usernames that differ from this one in case at most.

    SQLite and its index know the case of ASCII letters only, so other names are compared here.
    """
    users = User.objects.alias(lowered=Lower("username"), length=Length("username"))
    alike = {"lowered": Lower(Value(name))} if name.isascii() else {"length": len(name)}
    names = users.filter(**alike, **among).values_list("username", flat=True)
    return [one for one in names if one.lower() == name.lower()]


def check_name_is_free(name: str, own: str = "") -> None:
    """Signing in ignores case, so a name that differs from another in that alone is taken."""
    if name != own and (others := set(names_like(name)) - {own}):
        raise ValidationError(_("There is already a user called %s.") % min(others))


def snapshot(subject: User | Group) -> dict[str, Any]:
    """What the database now holds for this user or group. Never the password."""
    stored = subject.pk and type(subject).objects.filter(pk=subject.pk).first()
    if isinstance(stored, User):
        fields = ["username", "first_name", "last_name", "email", "is_active", "is_staff"]
        facts = {field: getattr(stored, field) for field in fields}
        attributes = dict(sorted(stored.attributes.items()))
        return facts | {"attributes": attributes, "groups": sorted(map(str, stored.groups.all()))}
    if isinstance(stored, Group):
        permissions = stored.permissions.values_list("content_type__app_label", "codename")
        return {"name": stored.name, "permissions": sorted(map(".".join, permissions))}
    return {}


@contextmanager
def locked(subject: User | Group) -> Iterator[None]:
    """A transaction that no other change to this user or group overlaps."""
    with log.locked():
        model = User if isinstance(subject, User) else Group  # `request.user` is a proxy.
        model.objects.select_for_update(no_key=True).filter(pk=subject.pk).exists()
        yield


@contextmanager
def changing(actor: log.Actor, subject: User | Group) -> Iterator[None]:
    with locked(subject) if subject.pk else log.locked(NEW_ACCOUNTS), recording(actor, subject):
        yield


@contextmanager
def recording(actor: log.Actor, subject: User | Group) -> Iterator[None]:
    """Like `changing`, for a caller that has a transaction and a lock of its own."""
    before = snapshot(subject)
    yield
    kind = f"{subject._meta.model_name}.{'changed' if before else 'created'}"
    if changes := log.changes_between(before, snapshot(subject)):
        if changes.keys() & {"attributes", "email"}:
            known = sensitive_attributes.names()
            changes = sensitive_attributes.masked(changes, known)
            transaction.on_commit(lambda: sensitive_attributes.mask_marked_since(known))
        log.record(kind, actor, str(subject), changes)


def group_named(actor: log.Actor, name: str) -> Group:
    if existing := Group.objects.filter(name=name).first():
        return existing
    Group(name=name).clean_fields()
    with log.locked():
        group, is_new = Group.objects.get_or_create(name=name)
        if is_new:
            log.record_change("group.created", actor, name, {}, snapshot(group))
    return group


def parse_attributes(lines: Iterable[str], reserved: Iterable[str] = ()) -> dict[str, str]:
    attributes = {}
    for line in lines:
        key, equals, value = (part.strip() for part in line.partition("="))
        if not equals or not re.fullmatch(r"[\w-]+", key):
            raise ValidationError(_("Write an attribute as KEY=VALUE, not “%s”.") % line)
        if key in {"id", "username", *reserved}:
            raise ValidationError(
                _("“%s” belongs to the account and cannot be an attribute.") % key
            )
        attributes[key] = value
    return attributes


def attribute_lines(user: User) -> list[str]:
    return [f"{key}={value}" for key, value in sorted(user.attributes.items())]


def attributes_state(user: User) -> str:
    return digest(user.attributes)


def to_choose_from(users: QuerySet[User], sought: str) -> QuerySet[User]:
    """Websites' people would bury the rest, so they are offered only for a name such as shop:42."""
    return users if ":" in sought else users.filter(website=None)


def check_for_website(
    user: User, groups: Iterable[Group] = (), *, staff: bool = False, sets_facts: bool = False
) -> None:
    """Refuse what a website's person cannot be given. Facts are attributes and the address."""
    if user.website_id and (staff or any(group.name in roles.ROLES for group in groups)):
        raise ValidationError(_("A website's person cannot be staff, or have a role."))
    if user.website_id and sets_facts:
        raise ValidationError(_("Only their website sets this person's attributes and address."))


def set_attributes(actor: log.Actor, user: User, attributes: dict[str, str], seen: str) -> None:
    require(actor, "change_user")
    check_for_website(user, sets_facts=True)
    with changing(actor, user):
        user.refresh_from_db()
        if seen != attributes_state(user):
            raise ValidationError(
                _("Someone else changed these meanwhile. Save again to replace them.")
            )
        user.attributes = attributes
        user.save(update_fields=["attributes"])


def deactivate(actor: log.Actor, user: User) -> None:
    require(actor, "change_user")
    with changing(actor, user):
        user.is_active = False
        user.save(update_fields=["is_active"])


def keep_an_administrator(user: User, groups: Iterable[Group], may_sign_in: bool) -> None:
    """Refuse to leave the site with none. Call it under `log.exclusive`, before the change.

    `may_sign_in` is whether the user will be both active and staff.
    """
    stays = may_sign_in and roles.ADMINISTRATORS in map(str, groups)
    if not stays and list(rights.administrators()) == [user]:
        raise ValidationError(_("This is the last administrator. Appoint another one first."))


def change_user(
    actor: log.Actor, user: User, groups: list[Group] | None = None, **fields: Any
) -> None:
    """Replace these of the user's fields and, if they are given, their groups."""
    require(actor, "change_user")
    with log.exclusive(), changing(actor, user):
        user.refresh_from_db()
        if is_erased(user):
            raise ValidationError(_("This person has been erased, and cannot be changed."))
        for name, value in fields.items():
            setattr(user, name, value)
        joined = list(user.groups.all()) if groups is None else groups
        sets_facts = bool(fields.keys() & {"attributes", "email"})
        check_for_website(user, joined, staff=user.is_staff, sets_facts=sets_facts)
        keep_an_administrator(user, joined, user.is_active and user.is_staff)
        user.clean_fields(exclude={one.name for one in User._meta.fields} - fields.keys())
        user.save()
        user.groups.set(joined)


def pseudonym(user: User) -> str:
    """The name of someone who has been erased. The brackets keep it apart from every username."""
    return f"(erased {user.pk})"


def is_erased(user: User) -> bool:
    return user.username == pseudonym(user)


def save_user(
    actor: log.Actor,
    username: str,
    *,
    groups: Iterable[str] = (),
    attributes: dict[str, str] | None = None,
    staff: bool = False,
) -> User:
    """Create the user, or add to what they have. Nothing is taken away."""
    require(actor, "change_user")
    username = User.normalize_username(username)
    with log.locked(NEW_ACCOUNTS):
        user = User.objects.select_for_update(no_key=True).filter(username=username).first()
        if not user:
            check_name_is_free(username)
            user = User(username=username)
            user.set_unusable_password()
        memberships = [group_named(actor, name) for name in groups]
        check_for_website(user, memberships, staff=staff, sets_facts=bool(attributes))
        with changing(actor, user):
            user.attributes |= attributes or {}
            # `user.email` in a binding means the account's address, so that is where this one goes.
            user.email = user.attributes.pop("email", user.email)
            user.is_staff |= staff
            user.clean_fields()
            user.save()
            user.groups.add(*memberships)
    return user
