"""`/mcp/{agent}`, message by message."""

import asyncio
from base64 import b64decode
from io import BytesIO

import pytest
from PIL import Image

from agentsite.accounts import tokens
from agentsite.gateway import visits
from agentsite.server import shutdown
from audit import log
from chat.actions import approvals, gateway
from chat.exceptions import TooFast
from chat.models import Call
from tests.support import catalogs
from tests.support.outside_agent import CURRENT, LINKS, TASKS, Outside, told
from tests.support.service import Answer
from tests.support.waiting import until

ORDER, NOTE = {"order_id": "A-1"}, {"text": "Call back"}
REFUND = ORDER | {"amount": 49}
ACCEPTED = {"link": {"action": "accept"}}


def approve(world, actor):
    call = Call.objects.get(status="waiting")
    approvals.approve(actor, call.pk, call.digest)
    world.work()


def begin_waiting(outside, call_id):
    waiting = outside.begin_message(
        "tools/call", name="agentsite_wait", arguments={"call_id": str(call_id)}
    )
    until(lambda: visits.waits)
    return waiting


def test_who_is_let_in(world, outside, settings):
    assert outside.message("tools/list", headers={"Origin": "http://testserver"}).is_success
    for origin in ["http://testserver:81", "null"]:
        assert outside.message("tools/list", headers={"Origin": origin}).status_code == 403
    assert outside.message("tools/list", headers={"Host": "other.test"}).status_code == 400
    assert outside.begin("GET", outside.address).result().status_code == 405
    settings.DATA_UPLOAD_MAX_MEMORY_SIZE = 1000
    too_long = outside.message("tools/call", name="add_note", arguments={"text": "a" * 1000})
    assert too_long.status_code == 413

    for token in ["wrong", tokens.issue(log.COMMAND_LINE, world.customer)]:
        outside.token = token
        refusal = outside.message("tools/call", name="get_order", arguments=ORDER)
        assert refusal.status_code == 401
        assert "/oauth-protected-resource/mcp/support" in refusal.headers["WWW-Authenticate"]
    assert len(world.events("access.denied")) == 4
    assert not Call.objects.exists()


def test_an_agent_that_is_not_open_looks_like_none(world, outside):
    stranger = Outside(world.server, world.approver)
    refusals = [
        one.message("tools/list") for one in [stranger, Outside(world.server, world.customer, "x")]
    ]
    world.set_agent(gateway=False)
    refusals.append(outside.message("server/discover"))
    assert {(one.status_code, one.json()["detail"]) for one in refusals} == {
        (404, "You have no assistant of that name.")
    }
    assert (
        "no assistant" in outside.error("tools/call", name="get_order", arguments=ORDER)["message"]
    )
    assert world.service.ledger == []


def test_the_list_has_the_users_tools_with_true_hints_and_nothing_bound(world, outside):
    in_header = {"properties": {"order_id": catalogs.ORDER_ID | {"x-mcp-header": "Order"}}}
    in_header["required"] = ["order_id"]
    world.set_catalog(
        support={"gateway": True},
        get_order={"untrusted": True, "parameters": in_header},
        add_note={"idempotent": True, "labels": {"en": {"title": "Leave a note"}}},
        send_mail={"sends_out": True},
    )
    listed = outside.ask("tools/list")
    assert (listed["cacheScope"], listed["ttlMs"]) == ("private", 0)
    tools = {tool["name"]: tool for tool in listed["tools"]}
    hints = {
        name: sorted(
            key.removesuffix("Hint") for key, holds in tool["annotations"].items() if holds
        )
        for name, tool in tools.items()
    }
    assert hints == {
        "get_order": ["idempotent", "openWorld", "readOnly"],
        "add_note": [],
        "refund": ["destructive"],
        "send_mail": ["destructive", "openWorld"],
        "read_more": ["idempotent", "readOnly"],
        "agentsite_wait": ["idempotent", "readOnly"],
    }
    assert tools["add_note"]["title"] == "Leave a note"
    assert tools["get_order"]["inputSchema"]["properties"] == {"order_id": catalogs.ORDER_ID}


def test_each_revision_reads_with_no_session(world, outside):
    world.service.answer = lambda request: Answer(b'{"total": 90071992547409.930}')
    for outside.revision in [CURRENT, "2025-11-25", "2025-06-18", "2025-03-26"]:
        response = outside.message("tools/call", name="get_order", arguments=ORDER)
        assert "Mcp-Session-Id" not in response.headers
        result = response.json()["result"]
        assert "90071992547409.930" in result["content"][0]["text"]
        assert not result["isError"]
    assert {(one.via, one.client_name) for one in Call.objects.all()} == {("mcp", "Laptop")}


def test_arguments_keep_their_digits(world, outside):
    written = '{"order_id": "A-1", "amount": 90071992547409.930}'
    outside.call("refund", "WRITTEN", written=written)
    approve(world, world.approver)
    assert b"90071992547409.930" in world.service.changes[0].raw_body

    not_json = '{"order_id": "A-1", "amount": NaN}'
    error = outside.error("tools/call", name="refund", arguments="WRITTEN", written=not_json)
    assert error["message"] == "The request is not standard JSON."


def test_a_models_mistakes_are_results_that_it_can_read(outside):
    for tool, arguments, sign in [
        ("get_order", {"order_id": 7}, "order_id"),
        ("get_order", None, "order_id"),
        ("wipe_accounts", {}, "wipe_accounts"),
        ("agentsite_wait", {"call_id": "7"}, "no such call"),
        ("agentsite_wait", {"call_id": "7", "seconds": 51}, "seconds"),
    ]:
        result = outside.call(tool, arguments)
        assert result["isError"]
        assert sign in told(result)["error"]


def test_a_refusal_says_why_and_a_fault_does_not(outside, monkeypatch):
    def fail(*arguments):
        raise problem

    monkeypatch.setattr(gateway, "call", fail)
    for outside.revision in [CURRENT, "2025-11-25"]:
        problem = TooFast("Too many calls.", 5)
        assert told(outside.call("get_order", ORDER))["error"] == "Too many calls."
        problem = RuntimeError("A secret")
        assert "secret" not in outside.error("tools/call", name="get_order")["message"]


def test_a_tool_waits_for_the_outcome(world, outside):
    result = outside.call("add_note", NOTE)
    call = Call.objects.get()
    about = {"id": str(call.pk), "status": "waiting", "link": gateway.link_to(call)}
    assert result["_meta"]["agentsite/call"] == about
    assert (told(result)["call_id"], told(result)["link"]) == (about["id"], about["link"])
    assert "agentsite_wait" in told(result)["next"]
    assert not result["isError"]

    waiting = begin_waiting(outside, call.pk)
    approve(world, world.customer)
    assert told(waiting.result(30).json()["result"]) == {"ok": True}
    assert not visits.waits


def test_a_call_sent_again_is_the_same_until_it_ends_and_then_names_the_first(world, outside):
    first = told(outside.call("refund", REFUND))
    assert told(outside.call("refund", REFUND)) == first
    approve(world, world.approver)
    second = told(outside.call("refund", REFUND))
    assert (second["status"], len(world.service.changes)) == ("waiting", 1)
    assert first["call_id"] in second["warning"]
    assert outside.get(f"/calls/{second['call_id']}").json()["warning"] == second["warning"]


@pytest.mark.parametrize("able", [LINKS, LINKS | TASKS])
def test_no_link_or_task_hides_that_a_call_may_be_a_repeat(world, outside, able):
    outside.able = able
    outside.call("add_note", NOTE)
    first = Call.objects.get()
    approve(world, world.customer)
    second = told(outside.call("add_note", NOTE))
    assert f"{first.pk}, whose status is done" in second["warning"]
    assert second["link"]


def test_text_is_not_quoted(world, outside):
    world.service.answer = lambda request: 'It has "shipped".'
    assert outside.call("get_order", ORDER)["content"][0]["text"] == 'It has "shipped".'


def test_a_client_that_leaves_cancels_nothing(world, outside):
    world.service.hang()
    leaving = outside.begin_message("tools/call", name="get_order", arguments=ORDER)
    until(lambda: world.service.ledger)
    leaving.cancel()
    world.service.released.set()
    until(lambda: Call.objects.get().status == "done")


@pytest.mark.parametrize("revision", [CURRENT, "2025-11-25"])
def test_a_client_that_leaves_while_it_waits_leaves_no_task_behind(world, outside, revision):
    outside.revision = revision
    call_id = told(outside.call("refund", REFUND))["call_id"]
    before = asyncio.all_tasks(outside.loop)
    begin_waiting(outside, call_id).cancel()
    until(lambda: not visits.waits and asyncio.all_tasks(outside.loop) <= before, 5)
    assert not outside.call("get_order", ORDER)["isError"]


def test_a_call_is_only_its_users_and_its_agents(world, outside):
    other = catalogs.shop("")["agents"][0] | {"name": "other", "gateway": True}
    world.import_catalog({"agents": [other]})
    outside.call("get_order", ORDER)
    asked = {"call_id": str(Call.objects.get().pk)}
    for stranger in [
        Outside(world.server, world.add_user("other", "customers")),
        Outside(world.server, world.customer, "other"),
    ]:
        assert told(stranger.call("agentsite_wait", asked))["error"] == "There is no such call."


def test_a_token_that_is_revoked_while_it_waits_gets_nothing(world, outside):
    outside.call("refund", REFUND)
    waiting = begin_waiting(outside, Call.objects.get().pk)
    tokens.revoke_all(log.COMMAND_LINE, world.customer)
    approve(world, world.approver)
    assert "stopped working" in waiting.result(30).json()["error"]["message"]


def test_a_token_that_is_refreshed_while_it_waits_gets_the_outcome(world, outside):
    outside.call("refund", REFUND)
    waiting = begin_waiting(outside, Call.objects.get().pk)
    world.customer.tokens.update(hash=tokens.hashed(tokens.new()))
    approve(world, world.approver)
    assert told(waiting.result(30).json()["result"]) == {"ok": True}


@pytest.mark.parametrize("cause", ["too many", "stopping"])
def test_waiting_ends_early(outside, monkeypatch, cause):
    outside.call("refund", REFUND)
    if cause == "stopping":
        monkeypatch.setattr(shutdown.refusing_requests, "is_set", lambda: True)
    else:
        monkeypatch.setattr(visits, "MOST_WAITS", 0)
    asked = {"call_id": str(Call.objects.get().pk), "seconds": 50}  # Longer than `call` allows.
    assert told(outside.call("agentsite_wait", asked))["status"] == "waiting"


def test_the_clients_own_yes_confirms_nothing(world, outside, monkeypatch):
    outside.able = LINKS
    asked = outside.call("add_note", NOTE)
    question = asked["inputRequests"]["link"]["params"]
    assert (question["mode"], question["url"]) == ("url", gateway.link_to(Call.objects.get()))
    back = {"requestState": asked["requestState"], "inputResponses": ACCEPTED}
    with monkeypatch.context() as patch:
        patch.setattr(visits, "USUAL_WAIT_SECONDS", 0.01)
        assert told(outside.call("add_note", NOTE, **back))["status"] == "waiting"
    assert "another tool" in outside.error("tools/call", name="refund", **back)["message"]
    assert world.service.ledger == []

    approve(world, world.customer)
    assert told(outside.call("add_note", NOTE, **back)) == {"ok": True}
    assert Call.objects.count() == 1


def test_a_link_that_is_declined_is_told_to_the_model(outside):
    outside.able = LINKS
    state = outside.call("add_note", NOTE)["requestState"]
    declined = {"link": {"action": "decline"}}
    result = outside.call("add_note", NOTE, requestState=state, inputResponses=declined)
    assert told(result)["link"] == gateway.link_to(Call.objects.get())


def test_a_task_follows_a_call_through_its_user_and_staff(world, outside):
    world.set_catalog(support={"gateway": True}, refund={"rules": [{"then": "user_then_staff"}]})
    outside.able = LINKS | TASKS
    task = outside.call("refund", REFUND)
    assert (task["resultType"], task["status"], task["ttlMs"]) == ("task", "input_required", None)
    own = {"taskId": task["taskId"]}
    [(key, question)] = outside.ask("tasks/get", **own)["inputRequests"].items()
    assert question["params"]["url"] == gateway.link_to(Call.objects.get())
    outside.ask("tasks/update", inputResponses={key: {"action": "accept"}}, **own)
    assert Call.objects.get().awaiting == "user"

    approve(world, world.customer)
    assert outside.ask("tasks/get", **own)["status"] == "working"
    approve(world, world.approver)
    outside.ask("tasks/cancel", **own)
    task = outside.ask("tasks/get", **own)
    assert (task["status"], told(task["result"])) == ("completed", {"ok": True})


def test_cancelling_a_task_withdraws_its_request(outside):
    outside.able = TASKS
    own = {"taskId": outside.call("refund", REFUND)["taskId"]}
    outside.ask("tasks/cancel", **own)
    assert outside.ask("tasks/get", **own)["status"] == Call.objects.get().status == "cancelled"
    assert outside.error("tasks/get", taskId="none")["code"] == -32602
    outside.able = {}
    assert outside.error("tasks/get", **own)["code"] == -32021


def test_no_task_hides_a_link_from_the_user(outside):
    outside.able = TASKS
    assert told(outside.call("add_note", NOTE))["link"] == gateway.link_to(Call.objects.get())


def test_pictures_and_files_come_with_a_result(world, outside, files_folder):
    Image.new("RGB", (8, 8)).save(picture := BytesIO(), "PNG")
    small, large = b"\0\1" * 10, b"\0\2" * 10_000
    for content, kind, expected in [
        (picture.getvalue(), "image/png", ["text", "image", "resource_link"]),
        (small, "application/zip", ["text", "resource", "resource_link"]),
        (large, "application/zip", ["text", "resource_link"]),
    ]:
        answer = Answer(content, headers={"Content-Type": kind})
        world.service.answer = lambda request, answer=answer: answer
        blocks = outside.call("get_order", ORDER)["content"]
        assert [block["type"] for block in blocks] == expected

    address = blocks[-1]["uri"]
    assert b64decode(outside.ask("resources/read", uri=address)["contents"][0]["blob"]) == large
    assert outside.get(address.partition("/api")[2]).content == large
    stranger = Outside(world.server, world.add_user("other", "customers"))
    assert stranger.error("resources/read", uri=address)["code"] == -32602
    assert stranger.get(address.partition("/api")[2]).status_code == 404
    outside.revision = "2025-03-26"
    assert [block["type"] for block in outside.call("get_order", ORDER)["content"]] == ["text"]
