"""The tool form, drafts, versions and rollback."""

import pytest

from agentsite.demo import load
from audit.models import Event
from tests.support import catalogs
from tests.support.forms import Page, signed_in, words
from tests.support.scripted import calls, say
from tests.support.service import Answer
from tests.support.statements import statements_made
from tools_admin.access import roles
from tools_admin.exceptions import CatalogError
from tools_admin.models import Agent, Tool

PROPERTIES = {
    "kind": {"type": "string", "enum": ["gift", " late"], "x-own": 1},
    "sizes": {"type": "array", "items": {"type": "integer", "enum": [1]}, "uniqueItems": True},
    "box": {"type": "object", "properties": {"width": {"type": "number"}}, "description": " a\nb "},
    "either": {"anyOf": [{"type": "number", "minimum": 1e-7}, {"type": "null"}], "maximum": 1e21},
}


def tool(name):
    return Tool.objects.get(name=name)


def editor(client, name):
    return Page(client, f"/admin/catalog/tool/{tool(name).pk}/")


@pytest.fixture
def admin(world):
    world.set_catalog(
        add_note={"parameters": {"properties": PROPERTIES}, "rules": [{"then": "run"}]}
    )
    return signed_in(world)


@pytest.fixture
def reworder(world):
    return signed_in(world, roles.CATALOG_EDITORS)


def test_an_edit_is_a_draft_until_it_is_published(world, admin, reworder):
    page = editor(reworder, "add_note")
    typed = {
        "p0-description": "What sort.",
        "p0-values": '" late"\r\n\r\n urgent ',
        "p1-values": "1\r\n2",
    }
    shown = page.press(
        "draft", typed, name="leave_note", description="Leaves a note.\r\nBriefly.", note="Why"
    )
    assert "not live yet" in shown
    world.turn(say("Hi"))
    assert "add_note" in world.offered

    page.press("publish")
    world.turn(
        calls(("leave_note", {"kind": "gift"})),
        calls(("leave_note", {"kind": "urgent"})),
        say("Ok"),
    )
    assert world.statuses == ["invalid", "done"]
    assert world.offered["leave_note"]["description"] == "Leaves a note.\nBriefly."
    assert world.offered["leave_note"]["parameters"]["properties"] == PROPERTIES | {
        "kind": PROPERTIES["kind"] | {"enum": [" late", "urgent"], "description": "What sort."},
        "sizes": PROPERTIES["sizes"] | {"items": {"type": "integer", "enum": [1, 2]}},
    }
    assert (tool("leave_note").live.author, tool("leave_note").live.note) == (
        "Catalog-editors",
        "Why",
    )
    assert world.events("tool.changed")[-1].details["name"] == {
        "from": "add_note",
        "to": "leave_note",
    }


def test_saving_without_a_change_changes_nothing(world, admin, reworder):
    before = Event.objects.count()
    for client in [admin, reworder]:
        for name in ["add_note", "refund"]:
            assert "This is now live" in editor(client, name).press("publish")
        assert "This is now live" in Page(
            client, f"/admin/catalog/agent/{Agent.objects.get().pk}/"
        ).press("publish")
    assert Event.objects.count() == before


def test_an_administrator_changes_adds_and_removes_parameters(world, admin):
    page = editor(admin, "refund")
    page.press(
        "more", {"p3-name": "note", "p3-example": "Thanks", "p3-most": "80", "p3-required": "on"}
    )
    typed = {"p0-remove": "on", "p1-type": "integer", "p1-least": "1", "p1-example": "5"}
    typed |= {"p2-bound": "user.email", "p4-name": "day", "p4-format": "date"}
    assert "This is now live" in page.press("publish", typed, effect="write", keep="ok\r\nid")
    definition = tool("refund").live.definition
    assert definition.parameters["properties"] == {
        "amount": {"type": "integer", "examples": [5], "minimum": 1},
        "note": {"type": "string", "examples": ["Thanks"], "maxLength": 80},
        "day": {"type": "string", "format": "date"},
    }
    assert definition.parameters["required"] == ["amount", "note"]
    assert (definition.bound, definition.effect, definition.keep) == (
        {"customer": "user.email"},
        "write",
        ["ok", "id"],
    )


def test_a_tool_is_made_by_hand_and_tried(world, admin):
    page = Page(admin, "/admin/catalog/tool/new/")
    typed = {"name": "get_stock", "description": "Counts.", "effect": "read", "source": "shop"}
    assert "must be a required" in page.press("publish", typed, path="/stock/{sku}", keep="left")
    assert "Nobody has it" in page.press("publish", {"p0-name": "sku", "p0-required": "on"})

    world.service.answer = lambda request: {"left": 3, "cost_price": 1}
    shown = Page(admin, f"{page.url}try/").press(typed={"argument.sku": "K/1"})
    assert f"GET {world.service.url}/stock/K%2F1" in shown
    assert ("left" in shown, "cost_price" in shown, "shop-token" in shown) == (True, False, False)
    assert world.events("tool.tried")[0].details["result"] == {"left": 3}


def test_trying_sends_nothing_but_reads_and_gives_editors_no_data(world, admin, reworder):
    def attempt(client, name, **typed):
        typed = {f"argument.{key}": value for key, value in typed.items()} | {"user": "customer"}
        return Page(client, f"/admin/catalog/tool/{tool(name).pk}/try/").press(typed=typed)

    assert "POST" in attempt(admin, "refund", order_id="A-1", amount="5")
    assert "amount must be greater than 0" in attempt(admin, "refund", order_id="A-1", amount="0")
    world.add_user("Catalog-editors", customer_id="C-9")
    assert "Only an administrator" in attempt(reworder, "get_order", order_id="A-1")
    assert world.service.ledger == []
    world.add_user("Catalog-editors", "customers")
    attempt(reworder, "get_order", order_id="A-1")
    assert world.service.ledger[0].query == {"customer": ["C-9"]}


def test_someone_who_may_reword_can_do_no_more(world, admin, reworder):
    before = tool("refund").live.definition
    grab = {
        "effect": "read",
        "path": "/x",
        "source": "",
        "p2-bound": "user.id",
        "p1-most": "9",
        "p3-name": "admin",
    }
    editor(reworder, "refund").press("publish", grab, description="Gives money back.")
    assert tool("refund").live.definition == before.model_copy(
        update={"description": "Gives money back."}
    )

    editor(admin, "refund").press("draft", effect="write")
    page = editor(reworder, "refund")
    assert "only an administrator" in page.press("publish")
    assert "only an administrator" in page.press(to=f"{page.url}act/", discard="1")
    editor(admin, "refund").press("publish")
    page = editor(reworder, "refund")
    assert "only an administrator" in page.press(to=f"{page.url}act/", back_to=1)
    assert reworder.get("/admin/catalog/tool/new/").status_code == 403


def test_an_edit_that_cannot_work_is_refused_with_the_reason(world, reworder):
    Tool.objects.filter(name="get_order").update(name="old_get_order", imported_as="")
    load.load()
    page = editor(reworder, "get_shop_policy")
    assert "function would refuse" in page.press("draft", {"p0-values": "returns\nweather"})
    assert "already taken" in editor(reworder, "list_orders").press("draft", name="refund")
    assert "Latin letters" in editor(reworder, "list_orders").press("draft", name="get policy")

    deny_gifts = [{"when": {"kind": {"enum": ["gift"]}}, "then": "deny"}]
    parameters = {"properties": PROPERTIES, "required": ["kind"]}
    world.import_catalog(
        {"tools": [catalogs.shop("")["tools"][1] | {"parameters": parameters, "rules": deny_gifts}]}
    )
    assert "can never be" in editor(reworder, "add_note").press("draft", {"p0-values": "present"})


def test_two_people_editing_at_once_lose_nothing(world, admin, reworder):
    first, second = editor(admin, "refund"), editor(reworder, "refund")
    first.press("publish", description="First.", timeout="9")
    shown = second.press("publish", examples="Second")
    assert "Administrators changed this meanwhile" in shown
    assert second.values["examples"] == ["Second"]
    second.press("merge")
    draft = tool("refund").draft.definition
    assert (draft.description, draft.timeout, draft.examples) == ("First.", 9, ["Second"])


def test_a_draft_does_not_undo_what_went_live_after_it(world, admin):
    editor(admin, "refund").press("draft", description="Drafted.")
    world.set_catalog(refund={"rules": [{"then": "two_staff"}]})
    editor(admin, "refund").press("publish")
    live = tool("refund").live.definition
    assert (live.description, live.rules[0].then) == ("Drafted.", "two_staff")


def test_versions_show_a_diff_and_roll_back_without_breaking_a_waiting_approval(world, admin):
    world.turn(calls(("refund", {"order_id": "A-1", "amount": 5})), say("Refunded."))
    editor(admin, "refund").press("draft", description="Never used.")
    editor(admin, "refund").press("publish", name="pay_back", description="Does <b>repay</b>.")
    world.approve()
    world.work()
    assert (world.statuses, "pay_back" in world.offered) == (["done"], True)

    base = f"/admin/catalog/tool/{tool('pay_back').pk}/"
    page = Page(admin, f"{base}versions/")
    assert "<span>Does </span><del>refund</del><ins>&lt;b&gt;repay" in page.response.text
    assert "once live" in page.press(to=f"{base}act/", back_to=2)
    assert "Version 1 is live again" in page.press(to=f"{base}act/", back_to=1)
    assert (tool("refund").live.number, tool("refund").live.note) == (4, "Back to version 1")


def test_the_live_preview_is_what_the_model_gets_with_lint_beside_the_fields(world, admin):
    page = editor(admin, "get_order")
    page.press(to=f"{page.url}preview/", name="get_data")
    assert [finding.code for finding in page.response.context["findings"]["name"]] == ["vague_name"]
    assert tool("get_order").draft is None
    world.turn(say("Hi"))
    assert editor(admin, "get_order").response.context["given"] == world.offered["get_order"]


def test_usage_counts_real_traffic_and_shows_no_values(world, admin):
    world.service.answer = lambda request: Answer({}, 404 if "2" in request.path else 200)
    orders = ["A-1", "A-2", "private one", "private two"]
    world.turn(calls(*[("get_order", {"order_id": one}) for one in orders]), say("Hm."))
    shown = words(admin.get(f"/admin/catalog/tool/{tool('get_order').pk}/usage/"))
    assert "Calls 4 Done 1 Failed 1 Invalid arguments 2" in shown
    assert "2×order_id must match the pattern" in shown
    assert "private" not in shown


def test_an_agent_is_made_edited_and_published(world, admin, reworder):
    url = f"/admin/catalog/agent/{Agent.objects.get().pk}/"
    Page(reworder, url).press("publish", title="Help", tools=[], model="dear")
    assert list(world.events("agent.changed")[-1].details) == ["title"]

    page = Page(admin, url)
    keys = {name: tool(name).pk for name in ["get_order", "refund"]}
    assert "There is no tool called refnud." in page.press("draft", offer0="refnud")
    order = {"offer0": "refund", "after0": "get_order"}
    assert "not one of this agent" in page.press("draft", order, tools=[keys["refund"]])
    page.press("publish", instructions="Be brief.", model="env:other", tools=list(keys.values()))
    world.turn(say("Hi"))
    assert (list(world.offered), world.model.requests[0]["model"]) == (["get_order"], "other")
    assert world.model.requests[0]["messages"][0]["content"].startswith("Be brief.")
    assert world.events("agent.changed")[-1].details["after"]["to"] == {"refund": "get_order"}

    Page(admin, "/admin/catalog/agent/new/").press("publish", name="new", max_steps=5)
    assert Agent.objects.get(name="new").live.definition.max_steps == 5


def test_an_agents_order_survives_an_edit_and_adds_no_list_of_tools(world, admin):
    url = f"/admin/catalog/agent/{Agent.objects.get().pk}/"
    options = admin.get(url).text.count("<option")
    world.set_agent(after={"refund": "get_order", "send_mail": "add_note"})
    assert admin.get(url).text.count("<option") == options
    Page(admin, url).press("publish", title="Help")
    assert list(world.events("agent.changed")[-1].details) == ["title"]


@pytest.mark.parametrize(
    ("typed", "is_allowed"),
    [
        ({"p0-values": "faq"}, True),
        ({"p2-values": "short\nlong"}, True),
        ({"p0-values": "faq\npayroll"}, False),
        ({"p1-values": "USD\nusd"}, False),
        ({"p2-values": ""}, False),
        ({"name": "old_name"}, False),
    ],
)
def test_rewording_cannot_reach_another_endpoint_or_slip_past_a_rule(
    world, reworder, typed, is_allowed
):
    values = {"section": ["faq", "news"], "currency": ["USD"], "style": ["short"]}
    properties = {name: {"type": "string", "enum": some} for name, some in values.items()}
    entry = catalogs.tool("post", "write", "POST", "/{section}", **properties)
    world.import_catalog(
        {"tools": [entry | {"rules": [{"when": {"currency": {"const": "USD"}}, "then": "deny"}]}]}
    )
    Tool.objects.filter(name="refund").update(imported_as="old_name")
    assert ("This is now live" in editor(reworder, "post").press("publish", typed)) == is_allowed


def test_both_peoples_changes_to_a_list_are_kept(world, admin):
    url, keys = (
        f"/admin/catalog/agent/{Agent.objects.get().pk}/",
        [one.pk for one in Tool.objects.all()],
    )
    first, second = Page(admin, url), Page(admin, url)
    first.press("draft", tools=keys[1:])
    second.press("draft", tools=keys[:-1])
    second.press("merge")
    assert set(Agent.objects.get().draft.definition.tools) == set(map(str, keys[1:-1]))


@pytest.mark.parametrize(
    ("typed", "error"),
    [
        ({"p1-least": "9", "p1-most": "2"}, "is above"),
        ({"p1-example": "abc"}, "not an allowed value"),
        ({"path": "/a/{"}, "no partner"),
    ],
)
def test_nonsense_in_the_form_is_refused(world, admin, typed, error):
    assert error in editor(admin, "refund").press("draft", typed)


def test_as_user_is_not_taken_for_an_argument(world, admin):
    world.set_catalog(add_note={"parameters": {"properties": {"user": {"type": "string"}}}})
    page = Page(admin, f"/admin/catalog/tool/{tool('add_note').pk}/try/")
    for typed in ["anna", ""]:
        page.press(typed={"argument.user": typed}, user="customer")
        assert page.values["argument.user"] == [typed]


def test_a_prefetch_that_stops_is_reported_and_blocks_no_edit(world, admin):
    world.set_catalog(support={"prefetch": ["wipe_accounts"]})
    address = f"/admin/catalog/agent/{Agent.objects.get().pk}/"
    Page(admin, address).press("draft", title="Help")
    page = editor(admin, "wipe_accounts")
    assert "will stop running it first: support" in page.press("draft", effect="write")
    assert "have stopped running it first: support" in page.press("publish")
    assert "Agents that skip a read" in words(admin.get("/admin/"))

    page = Page(admin, address)
    assert "or change them back: wipe_accounts" in words(page.response)
    page.press(to=f"{address}act/", discard="")
    assert Agent.objects.get().draft is None
    assert "This is now live." in page.press("publish", title="Helper")
    with pytest.raises(CatalogError, match="wipe_accounts must be a read"):
        world.set_agent(prefetch=["wipe_accounts"])
    assert "change them back" not in page.press("publish", prefetch=None)
    assert "Agents that skip a read" not in words(admin.get("/admin/"))


def test_the_list_names_the_first_few_who_have_each_tool_in_one_statement(world, admin):
    users = [world.add_user(f"user{number}") for number in range(7)]
    tool("refund").users.add(*users)
    tool("wipe_accounts").users.add(users[6])
    with statements_made() as made:
        said = words(admin.get("/admin/tools_admin/tool/"))
    assert "customers, user0, user1, user2, user3…" in said
    assert (said.count("user6"), said.count("user4")) == (1, 0)
    assert sum("tools_admin_tool_users" in statement for statement in made) == 1
