"""The API's operations on users and their tokens, for those whom the console lets do the same."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet
from django.http import HttpResponse
from django.utils.translation import gettext as _
from ninja import Field, Query, Router, Schema, Status

from agentsite.accounts import tokens
from agentsite.accounts.models import Scope, Token
from audit import log
from audit.lib.text import map_strings, storable
from chat.api import paging
from chat.api.shapes import Body, Time
from chat.exceptions import Conflict, Forbidden, Invalid, NotFound
from tools_admin.access import people
from tools_admin.models import User

router = Router(tags=["Users"])

MOST_GROUPS = MOST_ATTRIBUTES = 100
FIELDS = {"email": "email", "staff": "is_staff", "active": "is_active"}


class UserFilter(paging.PageQuery):
    username: str | None = None
    search: str | None = Field(None, description="Part of a username or an e-mail address.")
    group: str | None = None
    website: str | None = Field(None, description="Empty for the site's own users.")
    staff: bool | None = None
    active: bool | None = None


class UserFields(Body):
    email: str = ""
    groups: list[str] = Field([], max_length=MOST_GROUPS)
    attributes: dict[str, str] = Field({}, max_length=MOST_ATTRIBUTES)
    staff: bool = False


class NewUser(UserFields):
    username: str


class UserChange(UserFields):
    active: bool = True


class UserView(Schema):
    id: int
    username: str
    name: str
    email: str
    groups: list[str]
    attributes: dict[str, Any]
    staff: bool
    active: bool
    website: str | None
    subject: str | None
    created_at: Time


class Users(Schema):
    items: list[UserView]
    next: str | None


class NewToken(Body):
    name: str = Field(default="", max_length=60)
    scope: Scope = Scope.API


class TokenView(Schema):
    id: int
    name: str
    scope: Scope
    agent: str | None
    created_at: Time
    last_used_at: Time | None
    expires_at: Time | None


class IssuedToken(TokenView):
    token: str


class Tokens(Schema):
    items: list[TokenView]
    next: str | None


def permit(request: Any, *any_of: str) -> None:
    """Staff only, as in the console. A website's people never are."""
    caller = request.auth
    if not (caller.is_staff and any(caller.has_perm(f"tools_admin.{one}") for one in any_of)):
        log.record_denial(caller, request.path, "not permitted")
        raise Forbidden(_("Only administrators can manage users and tokens."))


@contextmanager
def refusing_what_is_invalid() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        by_field = error.message_dict if hasattr(error, "error_dict") else {}
        named = [f"{field}: {' '.join(problems)}" for field, problems in by_field.items()]
        raise Invalid(" ".join(named or error.messages)) from None


def everyone() -> QuerySet[User]:
    return User.objects.select_related("website").prefetch_related("groups")


def user_of(id: int) -> User:
    if not (user := everyone().filter(pk=id).first()):
        raise NotFound(_("There is no such user."))
    return user


def groups_named(names: list[str]) -> list[Group]:
    """Only those that exist, so that a mistyped name is noticed."""
    wanted = set(map(storable, names))
    groups = list(Group.objects.filter(name__in=wanted))
    if missing := wanted - {group.name for group in groups}:
        raise Invalid(_("There is no group called “%s”.") % min(missing))
    return groups


def checked_attributes(given: dict[str, str]) -> dict[str, str]:
    """They must be ones that the console can show and save, as KEY=VALUE on a line each."""
    given = map_strings(given, storable)
    for key, value in given.items():
        if "=" in key or len(value.splitlines()) > 1:
            raise Invalid(_("The attribute “%s” has = in its name, or a line break.") % key)
    return people.parse_attributes(map("=".join, given.items()), reserved=["email"])


def user_content(user: User) -> dict[str, Any]:
    return {name: getattr(user, field) for name, field in FIELDS.items()} | {
        "id": user.pk,
        "username": user.username,
        "name": user.get_full_name(),
        "groups": sorted(map(str, user.groups.all())),
        "attributes": user.attributes,
        "website": user.website.name if user.website else None,
        "subject": user.subject or None,
        "created_at": user.date_joined.isoformat(),
    }


def token_content(token: Token) -> dict[str, Any]:
    times = {name: getattr(token, name) for name in ["created_at", "last_used_at", "expires_at"]}
    written = {name: moment and moment.isoformat() for name, moment in times.items()}
    agent = token.agent.name if token.agent else None
    return {"id": token.pk, "name": token.name, "scope": token.scope, "agent": agent, **written}


@router.get("/users", response=Users)
def list_users(request: Any, query: Query[UserFilter]) -> Any:
    """Newest first."""
    permit(request, "view_user", "change_user")
    given = map_strings(query.model_dump(exclude_none=True), storable)
    part = given.get("search", "")
    conditions = {
        "username": Q(username=given.get("username")),
        "search": Q(username__icontains=part) | Q(email__icontains=part),
        "group": Q(groups__name=given.get("group")),
        "website": Q(website__name=given["website"]) if query.website else Q(website=None),
        "staff": Q(is_staff=query.staff),
        "active": Q(is_active=query.active),
    }
    matching = everyone().filter(*(conditions[name] for name in conditions if name in given))
    found, following = paging.page(request, query, matching, "date_joined")
    return {"items": list(map(user_content, found)), "next": following}


@router.post("/users", response={201: UserView})
def create_user(request: Any, body: NewUser) -> Any:
    """They have no password. 409 if the name is taken."""
    permit(request, "change_user")
    name = User.normalize_username(storable(body.username))
    with refusing_what_is_invalid(), log.locked(people.NEW_ACCOUNTS):
        if people.names_like(name):
            raise Conflict(_("There is already a user with this name."))
        user = people.save_user(
            request.auth,
            name,
            groups=[group.name for group in groups_named(body.groups)],
            attributes=checked_attributes(body.attributes) | {"email": storable(body.email)},
            staff=body.staff,
        )
    return Status(201, user_content(user))


@router.get("/users/{int:id}", response=UserView)
def read_user(request: Any, id: int) -> Any:
    permit(request, "view_user", "change_user")
    return user_content(user_of(id))


@router.patch("/users/{int:id}", response=UserView)
def change_user(request: Any, id: int, body: UserChange) -> Any:
    """Each field that is given replaces what the user has. The others stay."""
    permit(request, "change_user")
    given = map_strings(body.model_dump(exclude_unset=True), storable)
    changes = {field: given[name] for name, field in FIELDS.items() if name in given}
    with refusing_what_is_invalid():
        if "attributes" in given:
            changes["attributes"] = checked_attributes(body.attributes)
        groups = groups_named(body.groups) if "groups" in given else None
        people.change_user(request.auth, user_of(id), groups, **changes)
    return user_content(user_of(id))


@router.get("/users/{int:id}/tokens", response=Tokens)
def list_tokens(request: Any, id: int, query: Query[paging.PageQuery]) -> Any:
    """Newest first. One with `agent` is a connected client; any other that expires, a session."""
    permit(request, "change_user")
    rows = user_of(id).tokens.select_related("agent")
    found, following = paging.page(request, query, rows, "created_at")
    return {"items": list(map(token_content, found)), "next": following}


@router.post("/users/{int:id}/tokens", response={201: IssuedToken})
def issue_token(request: Any, response: HttpResponse, id: int, body: NewToken | None = None) -> Any:
    """The token is shown only now."""
    permit(request, "change_user")
    user = user_of(id)
    with people.locked(user):
        user.refresh_from_db()
        if not user.is_active:
            raise Invalid(_("This user is not active."))
        if user.tokens.count() >= tokens.MAX_TOKENS:
            raise Conflict(_("This user has %d tokens. Revoke one first.") % tokens.MAX_TOKENS)
        body = body or NewToken()
        token = tokens.issue(request.auth, user, storable(body.name), body.scope)
        row = user.tokens.get(hash=tokens.hashed(token))
    response["Cache-Control"] = "no-store"
    return Status(201, token_content(row) | {"token": token})


@router.delete("/users/{int:id}/tokens", response={204: None})
def revoke_all_tokens(request: Any, id: int) -> Any:
    permit(request, "change_user")
    tokens.revoke_all(request.auth, user_of(id))
    return Status(204, None)


@router.delete("/users/{int:id}/tokens/{int:token_id}", response={204: None})
def revoke_token(request: Any, id: int, token_id: int) -> Any:
    permit(request, "change_user")
    if not (token := user_of(id).tokens.filter(pk=token_id).first()):
        raise NotFound(_("There is no such token."))
    tokens.revoke(request.auth, token)
    return Status(204, None)
