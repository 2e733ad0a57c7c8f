"""`user_headers`, and what holds for every way in which a source acts as its user."""

import json
from io import StringIO

import jwt
import pytest
from django.core.management import CommandError, call_command
from django.test import Client

from agentsite.accounts import tokens
from audit import log
from chat.exceptions import Conflict
from tests.support import catalogs
from tests.support.gitea import PRIVATE, gitea  # noqa: F401
from tests.support.mcp_server import McpServer
from tests.support.mcp_server import tool as mcp_tool
from tests.support.scripted import calls, say
from tools_admin import execute
from tools_admin.access import explain, requests, rights
from tools_admin.catalog import export, plans, sync_sources
from tools_admin.definitions.connection import Access, Caller, Connection
from tools_admin.exceptions import CatalogError, Unavailable
from tools_admin.models import Agent, Source, Tool, User, Website
from tools_admin.sources import credentials, openapi

SUDO = {"user_headers": {"Sudo": "user.login"}}
SIGNED = {"auth": {"type": "signed_user", "audience": "shop", "attributes": ["login"]}}
ORDER = ("get_order", {"order_id": "A-1"})
REFUND = ("refund", {"order_id": "A-1", "amount": 5})


def set_source(world, **keys):
    world.import_catalog({"sources": [catalogs.shop(world.service.url)["sources"][0] | keys]})


def set_login(user, login):
    user.attributes = {"customer_id": "C-1", "login": login}
    user.save()


@pytest.fixture
def shop(world):
    set_source(world, **SUDO)
    set_login(world.customer, "bob")
    set_login(world.approver, "boss")
    return world


def card(client, shop):
    client.force_login(shop.approver)
    return client.get(f"/admin/approvals/{shop.waiting_call().pk}/").text


def test_a_kept_connection_holds_nothing_of_a_caller_and_follows_its_variables(shop, monkeypatch):
    for token in ["first-token", "second-token"]:
        monkeypatch.setenv("SHOP_TOKEN", token)
        set_source(shop, **SUDO, auth={"type": "bearer", "token": "${SHOP_TOKEN}"})
        source = Source.objects.get()
        for user, login in [(shop.customer, "bob"), (shop.approver, "boss")]:
            headers, _ = credentials.headers_for(source.access(Caller(source, user)))
            assert (headers["Sudo"], headers["Authorization"]) == (login, f"Bearer {token}")
        shop.turn(calls(ORDER), say("Done."))
        anew = Access.of(Connection.model_validate(source.config), source.read_values())
        assert source.access() == anew


def test_an_approved_call_and_its_preview_run_as_the_asker(shop, client):
    shop.set_catalog(refund={"preview": "get_order"})
    set_source(shop, **SUDO)
    shop.turn(calls(REFUND), say("Done."))
    assert "customer, by the header Sudo: bob" in card(client, shop)
    bearer = {"Authorization": f"Bearer {tokens.issue(log.COMMAND_LINE, shop.approver, 'script')}"}
    (listed,) = Client().get("/api/approvals", headers=bearer).json()["items"]
    assert listed["runs_as"] == "customer, by the header Sudo: bob"
    client.post(f"/admin/approvals/{shop.waiting_call().pk}/preview/")
    shop.approve()
    shop.work()
    sent = [(one.path, one.headers.get_all("Sudo")) for one in shop.service.ledger]
    assert sent == [("/orders/A-1", ["bob"]), ("/refunds", ["bob"])]
    (started,) = shop.events("call.started")
    assert (started.user, started.details["runs_as"]) == ("customer", "the user (Sudo: user.login)")


def test_an_mcp_server_is_told_of_each_user_in_turn(shop):
    set_login(other := shop.add_user("other", "customers"), "alice")
    with McpServer() as server:
        server.tools = [mcp_tool("who")]
        entry = {"name": "desk", "kind": "mcp", "base_url": server.url, **SUDO, **SIGNED}
        who = {"name": "who", "source": "desk", "remote": "who", "description": "Says who."}
        shop.import_catalog({"sources": [entry], "tools": [who]})
        with pytest.raises(CommandError, match="--as"):
            call_command("mcp", "sync", "desk")
        call_command("mcp", "sync", "desk", "--as", "other", stdout=StringIO())
        for number, user in enumerate([shop.customer, other, shop.customer]):
            assert (
                execute.run(Tool.objects.get(name="who").live, user, {}, str(number)).status
                == "done"
            )
    seen = [
        (call.headers["sudo"], call.headers["authorization"].split()[1]) for call in server.ledger
    ]
    claims = [jwt.decode(token, options={"verify_signature": False}) for _, token in seen]
    assert (
        [login for login, _ in seen] == [one["login"] for one in claims] == ["bob", "alice", "bob"]
    )
    assert [one["call"] for one in claims] == ["0", "1", "2"]


def test_the_shared_account_is_named_as_such(world, client):
    world.turn(calls(ORDER), calls(REFUND))
    assert "The shared account of shop" in card(client, world)
    assert world.events("call.started")[0].details["runs_as"] == "the shared account"


def test_a_sensitive_attribute_is_masked_on_the_card(shop, client):
    shop.set_catalog(add_note={"bound": {"who": "user.login"}, "sensitive": ["who"]})
    set_source(shop, **SUDO)
    shop.turn(calls(REFUND))
    assert "by the header Sudo: [masked]" in card(client, shop)


def test_a_value_that_a_header_cannot_carry_exactly_leaves_no_tool_and_sends_nothing(shop):
    tool, user = Tool.objects.get(name="get_order"), shop.customer
    for login in [
        None,
        "",
        " ",
        " bob",
        "bob\t",
        "bob\n",
        "a\r\nSudo: b",
        "боб",
        ["a"],
        "b" * 1001,
    ]:
        set_login(user, login)
        assert rights.tools_for(user, Agent.objects.get().live) == []
        (failed,) = [sentence for holds, sentence in explain.why(user, tool) if not holds]
        assert "user.login" in failed
        assert execute.run(tool.live, user, ORDER[1], "").status == "failed"
    assert shop.service.ledger == []


@pytest.mark.parametrize("keys", [SUDO, SIGNED])
def test_without_the_attribute_or_a_user_nothing_is_offered_or_sent(world, keys):
    set_source(world, **keys)
    world.turn(calls(ORDER), say("Sorry."))
    assert (world.offered, world.service.ledger) == ({}, [])
    with pytest.raises(Unavailable, match="no user was given"):
        credentials.headers_for(Source.objects.get().access())


def test_a_visitor_has_no_tool_of_a_source_that_acts_as_its_user(world):
    world.set_catalog(get_order={"bound": {}})
    website = Website.objects.create(name="shop", config={"origins": []})
    visitor = User.objects.create(username="shop:visitor:1", website=website, password="!")
    visitor.groups.set(world.customer.groups.all())
    assert len(rights.tools_for(visitor, Agent.objects.get().live)) == 1
    for keys in [{"user_headers": {"Sudo": "user.username"}}, {"auth": {"type": "user_token"}}]:
        set_source(world, **keys)
        assert rights.tools_for(visitor, Agent.objects.get().live) == []


def test_no_argument_can_name_another_user(shop):
    set_source(shop, user_headers={"X-Sudo": "user.login"})
    tool = catalogs.tool("act", "write", "POST", "/act", a={"type": ["string", "object"]})

    def status(value, **request):
        shop.import_catalog({"tools": [tool | {"request": tool["request"] | request}]})
        return execute.run(
            Tool.objects.get(name="act").live, shop.customer, {"a": value}, "k"
        ).status

    form, parts = "application/x-www-form-urlencoded", "multipart/form-data"
    for place in [{"query": ["a"]}, {}, {"content_type": form}, {"content_type": parts}]:
        assert status("alice", names={"a": "x_SUDO"}, **place) == "failed"
    assert status({"x-sudo[]": ""}, query=["a"], styles={"a": {"explode": True}}) == "failed"
    assert status({"X-Sudo": "alice"}, whole_body="a") == "failed"
    assert shop.service.ledger == []

    assert status("bob", names={"a": "x-sudo"}, content_type=parts) == "done"
    assert status("alice", names={"a": "x_sudo"}, headers=["a"]) == "done"
    named = [one for one in shop.service.ledger[-1].headers.items() if "sudo" in one[0].lower()]
    assert named == [("X-Sudo", "bob")]


def test_an_approval_is_bound_to_the_identity(shop, monkeypatch):
    def digest(**keys):
        set_source(shop, **keys)
        return requests.checked(
            Tool.objects.get(name="refund").live, shop.customer, REFUND[1]
        ).digest

    client = {
        "type": "oauth2",
        "token_url": shop.service.url,
        "client_id": "a",
        "client_secret": "b",
    }
    ways = [{}, SUDO, SIGNED, SUDO | SIGNED, {"user_headers": {"X-User": "user.login"}}]
    ways += [
        {"auth": client},
        {"auth": client | {"audience": "x"}},
        {"auth": {"type": "user_token"}},
    ]
    digests = [digest(**keys) for keys in ways]
    for audience in "ab":
        monkeypatch.setenv("AUDIENCE", audience)
        digests.append(digest(auth=SIGNED["auth"] | {"audience": "${AUDIENCE}"}))
    assert len(set(digests)) == len(digests)
    assert digest(**SUDO, headers={"Authorization": "Bearer renewed"}) == digests[1]


@pytest.mark.parametrize("change", [set_source, lambda shop: set_login(shop.customer, "alice")])
def test_when_the_identity_changes_staff_are_asked_again(shop, change):
    shop.turn(calls(REFUND))
    shop.approve()
    change(shop)
    shop.work()
    assert (shop.statuses, shop.service.ledger) == (["waiting"], [])


def test_a_card_that_showed_another_identity_approves_nothing(shop):
    shop.turn(calls(REFUND))
    set_source(shop)
    with pytest.raises(Conflict):
        shop.approve()


def test_what_could_not_work_is_refused_with_the_reason(world):
    command = {"name": "git", "kind": "mcp", "command": ["git"], "base_url": "", "headers": {}}
    for keys, reason in [
        ({"headers": {"Sudo": "${user.login}"}}, "put “Sudo: user.login” in user_headers"),
        ({"user_headers": {"Sudo": "${user.login}"}}, "put “Sudo: user.login” in user_headers"),
        ({"auth": {"type": "bearer", "token": "${user.key}"}}, "auth.token: .* user_token"),
        ({"base_url": "https://a.example/${ user.id }"}, "base_url: .* bind it"),
        (command | {"env": {"WHO": "${user.id}"}}, "env.WHO: .* never filled in"),
        (command | SUDO, "user_headers: a command is sent no headers"),
        (command | SIGNED, "auth: a command is sent no headers"),
        ({"user_headers": {"Sudo": "login"}}, "write user.username"),
        ({"user_headers": {"Authorization": "user.key"}}, "cannot name a user"),
        ({"user_headers": {"Mcp-Param-Who": "user.id"}}, "cannot name a user"),
        ({"user_headers": {"X-A": "user.id"}, "headers": {"x_a": "1"}}, "also sets x_a"),
        ({"user_headers": {"X-A": "user.id", "X_A": "user.email"}}, "also sets X-A"),
        (SUDO | {"auth": {"type": "header", "name": "SUDO", "value": "root"}}, "also sets SUDO"),
        ({"user_header": {}}, "user_header: this key is not known"),
        ({"auth": SIGNED["auth"] | {"audience": ""}}, "auth.audience"),
        ({"auth": SIGNED["auth"] | {"attributes": ["sub"]}}, "sub is one of the token's own"),
        ({"auth": SIGNED["auth"] | {"attributes": ["user.login"]}}, "bare name"),
    ]:
        with pytest.raises(CatalogError, match=reason):
            set_source(world, **keys)


def test_the_new_keys_are_exported_and_stored_only_when_set(world):
    assert "user_headers" not in Source.objects.get().config
    keys = SIGNED | {"user_headers": {"X-Forwarded-User": "user.username"}}
    set_source(world, **keys)
    assert export.content()["sources"][0].items() >= keys.items()


def test_in_gitea_bob_cannot_comment_in_alices_repository_with_any_tool(world, gitea):  # noqa: F811
    auth = {"type": "bearer", "token": gitea.token_of("root")}
    entry = {"name": "gitea", "base_url": gitea.api_url, "auth": auth, **SUDO}
    world.import_catalog({"sources": [entry]})
    source, document = Source.objects.get(name="gitea"), gitea.document()
    issue = "/repos/{owner}/{repo}/issues/{index}"
    document["paths"] = {path: document["paths"][path] for path in [issue, f"{issue}/comments"]}
    proposals = openapi.read(json.dumps(document).encode()).proposals

    def take(_):
        sync_sources.remember(log.COMMAND_LINE, source, proposals)
        sync_sources.take(log.COMMAND_LINE, source)

    plans.importing(take)
    alice, bob = (world.add_user(name, "customers", login=name) for name in ["alice", "bob"])
    where = dict(zip(["owner", "repo"], PRIVATE.split("/"), strict=True)) | {"index": 1}

    def enable(operation):
        tool = Tool.objects.get(operation=operation)
        entry = export.tool_entry(tool) | {"enabled": True, "grants": catalogs.CUSTOMERS}
        world.import_catalog({"tools": [entry | {"effect": "irreversible"}]})
        world.set_agent(tools=[tool.name])
        return tool

    def write(user, tool):
        world.new_conversation(user)
        world.turn(calls((tool.name, where | {"body": f"From {user}"})), say("Over."))
        world.approve()
        world.work()
        return world.statuses

    comment = enable(f"POST {issue}/comments")
    assert (write(bob, comment), write(alice, comment)) == (["failed"], ["done"])
    assert write(bob, enable(f"PATCH {issue}")) == ["failed"]
    assert "HTTP 404" in world.told[0]["error"]

    # Gitea would prefer this parameter to the header, and run as root with neither.
    entry = export.tool_entry(Tool.objects.get(pk=comment.pk))
    entry["parameters"]["properties"]["sudo"] = {"type": "string"}
    entry["request"]["query"] = ["sudo"]
    world.import_catalog({"tools": [entry]})
    live, arguments = Tool.objects.get(pk=comment.pk).live, where | {"body": "Sneaked in"}
    assert "cannot set it" in execute.run(live, bob, arguments | {"sudo": "alice"}, "k").error
    assert execute.run(live, world.customer, arguments, "k").status == "failed"

    address = f"/repos/{PRIVATE}/issues/1"
    comments = gitea.api("alice", "GET", f"{address}/comments")
    written = [(one["user"]["login"], one["body"]) for one in comments]
    assert ("alice", "From alice") in written
    assert not {"From bob", "Sneaked in"} & {body for _, body in written}
    assert gitea.api("alice", "GET", address)["body"] == ""
