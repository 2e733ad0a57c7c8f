"""Managing users and tokens through the API."""

import pytest
from django.test import Client

from agentsite.accounts import tokens
from tests.support import websites
from tests.support.caller import Caller
from tools_admin.access import people, roles
from tools_admin.models import User


@pytest.fixture
def admin(world):
    return Caller(world.add_user("admin", roles.ADMINISTRATORS, staff=True))


@pytest.fixture
def shopper(world):
    websites.set_website(world, groups=[])
    return websites.Session(websites.signed()).user


def status_with(token):
    return Client().get("/api/agents", headers={"Authorization": f"Bearer {token}"}).status_code


def test_a_user_from_creation_to_deactivation(world, admin):
    new = {"username": "ann", "groups": ["customers"], "attributes": {"customer_id": "C-2"}}
    created = admin.post("/users", **new, email="ann@example.com")
    assert (created.status_code, new.items() <= created.json().items()) == (201, True)
    assert admin.post("/users", username="ANN").status_code == 409
    path = f"/users/{created.json()['id']}"

    first, second = (admin.post(f"{path}/tokens", name=name).json() for name in ["one", "two"])
    listed = admin.get(f"{path}/tokens")
    assert [one["name"] for one in listed.json()["items"]] == ["two", "one"]
    assert "ags_" not in listed.text
    assert admin.delete(f"/users/{world.customer.pk}/tokens/{first['id']}").status_code == 404
    assert admin.delete(f"{path}/tokens/{first['id']}").status_code == 204
    assert (status_with(first["token"]), status_with(second["token"])) == (401, 200)

    changed = admin.patch(path, groups=[], active=False).json()
    assert changed == admin.get(path).json() == created.json() | {"groups": [], "active": False}
    assert status_with(second["token"]) == 401
    assert admin.post(f"{path}/tokens").status_code == 422
    assert admin.delete(f"{path}/tokens").status_code == 204
    assert admin.get(f"{path}/tokens").json()["items"] == []
    for kind in ["user.created", "user.changed", "token.issued", "token.revoked"]:
        assert (world.events(kind)[-1].actor, world.events(kind)[-1].subject) == ("admin", "ann")
    assert world.events("user.changed")[-1].details["groups"] == {"from": ["customers"], "to": []}


def test_the_list_is_filtered_and_paged(admin, shopper):
    def names(query):
        return [one["username"] for one in admin.get(f"/users?{query}").json()["items"]]

    assert names("staff=true") == ["admin", "approver"]
    assert names("group=customers&active=true") == names("search=CUST") == ["customer"]
    assert names("website=shop") == names(f"username={shopper}") == [shopper.username]
    assert names("search=%00") == names("active=false") == []
    following = admin.get("/users?website=&limit=2").json()["next"]
    assert names(following.partition("?")[2]) == ["customer"]
    assert admin.get("/users?role=x").status_code == 422


def test_nobody_else_can(world, admin, shopper):
    not_staff = world.add_user("former", roles.ADMINISTRATORS)
    path = f"/users/{world.customer.pk}"
    shopper.groups.set(not_staff.groups.all())
    session = websites.Session(websites.signed())
    callers = [
        *map(Caller, [world.customer, world.approver, not_staff]),
        Caller(token=session.token),
    ]
    for caller in callers:
        responses = [
            *map(caller.get, ["/users", path, f"{path}/tokens", "/users/999"]),
            *map(caller.delete, [f"{path}/tokens", f"{path}/tokens/1"]),
            caller.post("/users", username="new"),
            caller.post(f"{path}/tokens"),
            caller.patch(path, staff=True),
        ]
        assert {one.status_code for one in responses} == {403}
    assert world.events("access.denied")[0].actor == "customer"


def test_what_cannot_be_is_refused_with_the_reason(world, admin, shopper, monkeypatch):
    def reason(response):
        assert response.status_code == 422
        return str(response.json()["detail"])

    own, theirs = f"/users/{User.objects.get(username='admin').pk}", f"/users/{shopper.pk}"
    for change in [{"staff": False}, {"active": False}, {"groups": []}]:
        assert "last administrator" in reason(admin.patch(own, **change))
    for change in [{"staff": True}, {"groups": [roles.APPROVERS]}]:
        assert "cannot be staff" in reason(admin.patch(theirs, **change))
    assert (admin.post(f"{theirs}/tokens").status_code, shopper.tokens.count()) == (403, 1)
    assert "their website" in reason(admin.patch(theirs, attributes={"customer_id": "C-1"}))
    assert "custmers" in reason(admin.post("/users", username="new", groups=["custmers"]))
    assert "username" in reason(admin.post("/users", username="two words"))
    assert "email" in reason(admin.patch(own, email="nowhere"))
    assert "staff" in reason(admin.patch(own, staff=None))
    for attributes in [{"id": "1"}, {"a=b": "c"}, {"a": "b\nc=d"}, {"email": "a@b.example"}]:
        assert next(iter(attributes)) in reason(admin.patch(own, attributes=attributes))
    User.objects.filter(pk=world.customer.pk).update(username=people.pseudonym(world.customer))
    assert "erased" in reason(admin.patch(f"/users/{world.customer.pk}", active=True))
    assert admin.get(f"/users/{'9' * 30}").status_code == 404
    monkeypatch.setattr(tokens, "MAX_TOKENS", 1)
    assert admin.post(f"{own}/tokens").status_code == 409
    assert "admin" not in [one.actor for one in world.events("user.changed")]
