"""Who may open what, and the pages for people and rights."""

import pytest
from django.contrib.auth.models import Group

from tests.support import catalogs
from tests.support.forms import Page, signed_in, words
from tests.support.scripted import calls, say
from tools_admin.access import roles
from tools_admin.models import Agent, Source, Tool, User


def tool(name):
    return Tool.objects.get(name=name)


def admin_page(client, thing):
    return Page(client, f"/admin/tools_admin/{thing._meta.model_name}/{thing.pk}/change/")


def test_administrators_grant_and_editors_cannot(world):
    admin_page(signed_in(world, roles.CATALOG_EDITORS), tool("wipe_accounts")).press(
        users=world.customer.pk
    )
    world.turn(say("Hi"))
    assert "wipe_accounts" not in world.offered

    client = signed_in(world)
    page, stale = (
        admin_page(client, tool("wipe_accounts")),
        admin_page(client, tool("wipe_accounts")),
    )
    page.press(users=world.customer.pk)
    assert "Someone else changed these rights" in stale.press()
    world.turn(say("Hi"))
    assert "wipe_accounts" in world.offered
    event = world.events("tool.grants_changed")[-1]
    assert (event.actor, event.details["added"]) == ("Administrators", ["user:customer"])
    assert "must be a read" in admin_page(client, tool("refund")).press(preview=tool("add_note").pk)


def test_the_grid_allows_denies_and_says_why(world):
    client, refund = signed_in(world), tool("refund")
    cell = f"/admin/catalog/rights/user/{world.customer.pk}/{refund.pk}/"
    assert "customer can call refund" in (why := words(client.get(f"{cell}why/")))
    assert "granted through the group customers" in why
    assert signed_in(world, roles.CATALOG_EDITORS).post(cell, {"right": "deny"}).status_code == 403

    world.turn(calls(("refund", {"order_id": "A-1", "amount": 5})), say("Sorry."))
    world.approve()
    client.post(cell, {"right": "deny"})
    world.work()
    assert (world.statuses, "refund" in world.offered) == (["denied"], False)
    assert "cannot call refund" in words(client.get(f"{cell}why/"))

    client.post(
        f"/admin/catalog/rights/group/{world.customer.groups.get().pk}/{refund.pk}/", {"right": ""}
    )
    client.post(cell, {"right": "allow"})
    why = Page(client, f"{cell}why/")
    assert "It is granted directly." in words(why.response)
    assert "They lack user.customer_id" in why.press(attributes="region=north")
    assert world.events("user.changed")[-1].details["attributes"]["to"] == {"region": "north"}


def test_the_grid_costs_the_same_however_many_users_there_are(world, django_assert_max_num_queries):
    client = signed_in(world)
    users = User.objects.bulk_create(User(username=f"user{n:04}") for n in range(2000))
    world.customer.groups.get().user_set.add(*users)
    with django_assert_max_num_queries(25):
        response = client.get("/admin/catalog/rights/?who=user&name=user1&tool=refund&rows=2")
    rows = response.context["grid"]
    assert [str(row) for row, _ in rows] == [f"user{n}" for n in range(1020, 1040)]
    assert all(cell["inherited"] for _, (cell,) in rows)


def test_a_change_to_a_users_rights_is_recorded(world):
    page = admin_page(signed_in(world), world.customer)
    assert "KEY=VALUE" in page.press(attributes="nonsense")
    page.press(attributes="", groups=[Group.objects.get(name=roles.AUDITORS).pk])
    assert world.events("user.changed")[-1].details == {
        "attributes": {"from": {"customer_id": "C-1"}, "to": {}},
        "groups": {"from": ["customers"], "to": ["Auditors"]},
    }


@pytest.mark.parametrize(
    ("role", "opens", "changes_tools"),
    [
        (roles.CATALOG_EDITORS, {"tool", "agent"}, True),
        (roles.APPROVERS, {"approvals"}, False),
        (roles.AUDITORS, {"tool", "agent", "event"}, False),
        (
            roles.ADMINISTRATORS,
            {"tool", "agent", "event", "approvals", "user", "source", "grid"},
            True,
        ),
        ("other staff", set(), False),
    ],
)
def test_roles_decide_what_staff_may_open(world, role, opens, changes_tools):
    client = signed_in(world, role)
    pages = {
        "approvals": ["/admin/approvals/"],
        "event": ["/admin/audit/", "/admin/audit/event/1/", "/admin/audit/event/1/request/"],
    }
    for model in [Tool, Agent, User, Source]:
        name, key = model._meta.model_name, model.objects.first().pk
        own = (
            f"/admin/tools_admin/user/{key}/change/"
            if model is User
            else f"/admin/catalog/{name}/{key}/"
        )
        pages[name] = [f"/admin/tools_admin/{name}/", own]
    pages["tool"] += [f"{pages['tool'][1]}{tab}/" for tab in ["versions", "usage"]]
    pages["grid"] = [
        "/admin/catalog/rights/",
        f"/admin/catalog/rights/user/{world.customer.pk}/{tool('refund').pk}/why/",
    ]
    menu = client.get("/admin/").text
    for name, urls in pages.items():
        assert (f'href="{urls[0]}"' in menu) == (name in opens)
        for response in map(client.get, urls):
            assert response.status_code == (200 if name in opens else 403)
            assert catalogs.TOKEN not in response.text
    assert (client.post(pages["tool"][1]).status_code != 403) == changes_tools
    assert client.post(pages["event"][1]).status_code in {403, 405}
    rules = client.get(f"/admin/catalog/tool/{tool('refund').pk}/rules/")
    assert (rules.status_code == 200) == (role == roles.ADMINISTRATORS)


def test_the_last_administrator_stays_one(world):
    client = signed_in(world, roles.ADMINISTRATORS)
    page = admin_page(client, User.objects.get(username="Administrators"))
    assert "last administrator" in page.press(groups=[])
    assert (
        "get_order"
        in client.get(f"/admin/auth/group/{world.customer.groups.get().pk}/change/").text
    )
    assert client.post("/admin/auth/group/add/", {"name": "new"}).status_code == 302
    assert world.events("group.created")[-1].subject == "new"


def test_the_console_is_closed_to_other_users(world, client):
    assert client.get("/admin/", follow=True).resolver_match.url_name == "sign_in"
    client.force_login(world.add_user("not-staff", roles.ADMINISTRATORS))
    assert client.get("/admin/audit/", follow=True).status_code == 403


def test_number_zero_is_not_found(world):
    client = signed_in(world)
    for page in ["tool/0", "tool/0/try", "tool/0/versions", "agent/0/versions", "source/0"]:
        assert client.get(f"/admin/catalog/{page}/").status_code == 404


def test_the_grid_refuses_a_right_that_it_does_not_offer(world):
    client, group = signed_in(world), world.customer.groups.get()
    cell = f"/admin/catalog/rights/group/{group.pk}/{tool('refund').pk}/"
    assert [client.post(cell, sent).status_code for sent in [{}, {"right": "deny"}]] == [400, 400]
    assert words(client.get(cell)) == "Allow"


def test_a_form_sent_after_signing_out_says_that_it_was_not_done(world):
    page = admin_page(signed_in(world), tool("refund"))
    page.client.logout()
    assert "so that was not done" in page.press(enabled=None)
    assert tool("refund").enabled
