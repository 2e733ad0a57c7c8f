"""The gateway's operations in the HTTP API."""

import re

from agentsite.accounts import tokens
from agentsite.gateway import visits
from audit import log
from chat.actions import approvals, gateway
from chat.models import Call
from tests.support import catalogs
from tests.support.outside_agent import Outside
from tests.support.service import Answer
from tests.support.waiting import until

ORDER = {"order_id": "A-1"}


def test_the_list_is_what_a_model_would_see(world, outside):
    items = outside.get("/agents/support/tools").json()["items"]
    assert [one["name"] for one in items] == ["add_note", "get_order", "refund", "send_mail"]
    assert items[1]["description"] == "Does get_order."
    assert items[1]["parameters"]["properties"] == {"order_id": catalogs.ORDER_ID}


def test_a_read_returns_its_result_and_a_key_the_same_call(world, outside):
    world.service.answer = lambda request: Answer(b'{"total": 4.10}')
    made = outside.post_call("get_order", ORDER, key="k")
    assert (made.status_code, made.json()["status"]) == (202, "done")
    assert "4.10" in made.text
    assert outside.get(f"/calls/{made.json()['id']}").text == made.text
    assert outside.post_call("get_order", ORDER, key="k").text == made.text
    assert outside.post_call("get_order", {"order_id": "A-2"}, key="k").status_code == 409
    assert len(world.service.ledger) == 1


def test_a_slow_read_is_waited_for(world, outside, monkeypatch):
    monkeypatch.setattr(gateway, "PROMPT_SECONDS", 0)
    world.service.hang()
    body = {"agent": "support", "tool": "get_order", "arguments": ORDER}
    answering = outside.begin("POST", "/api/calls", json=body)
    until(lambda: visits.waits)
    world.service.released.set()
    assert answering.result(30).json()["result"] == {"ok": True}


def test_a_call_that_needs_a_person_can_be_waited_for(world, outside):
    made = outside.post_call("add_note", {"text": "Call back"}).json()
    call = Call.objects.get()
    assert (made["status"], made["awaiting"]) == ("waiting", "user")
    assert made["link"] == gateway.link_to(call)
    waiting = outside.begin("GET", f"/api/calls/{call.pk}?wait=20")
    until(lambda: visits.waits)
    approvals.approve(world.customer, call.pk, call.digest)
    world.work()
    assert waiting.result(30).json()["result"] == {"ok": True}


def test_a_mistake_is_a_call_that_says_what_is_wrong(outside):
    made = outside.post_call("get_order", ORDER | {"customer": "C-2"}).json()
    assert made["status"] == "invalid"
    assert "customer" in made["error"]
    assert "result" not in made
    assert outside.post_call("get_order", ORDER, colour="red").status_code == 422


def test_they_take_only_their_own_scope_user_and_agents(world, outside):
    own = f"/calls/{outside.post_call('get_order', ORDER).json()['id']}"

    def statuses(caller):
        answers = [caller.get("/agents/support/tools"), caller.post_call("get_order", ORDER)]
        return [one.status_code for one in [*answers, caller.get(own)]]

    other = Outside(world.server, world.add_user("other", "customers"))
    assert statuses(other) == [200, 202, 404]
    other.token = tokens.issue(log.COMMAND_LINE, world.customer)
    assert statuses(other) == [401, 401, 401]
    assert 'scope="tools"' in other.get(own).headers["WWW-Authenticate"]
    assert outside.get("/approvals").status_code == 401
    world.set_agent(gateway=False)
    assert statuses(outside) == [404, 404, 404]


def test_a_connected_client_has_only_the_agent_that_its_user_agreed_to(world, outside):
    own = f"/calls/{outside.post_call('get_order', ORDER).json()['id']}"
    world.set_agent(name="other", gateway=True)
    world.customer.tokens.update(agent=gateway.agent_for(world.customer, "other"))
    assert outside.get("/agents/other/tools").status_code == 200
    assert outside.get("/agents/support/tools").status_code == 404
    assert outside.post_call("get_order", ORDER).status_code == 404
    assert outside.get(own).status_code == 404
    assert outside.message("tools/list").status_code == 401


def test_no_other_operation_takes_their_token(world, outside, client):
    outside.post_call("add_note", {"text": "Call back"})
    call = Call.objects.get()
    bearer = {"Authorization": f"Bearer {outside.token}"}
    paths = client.get("/api/openapi.json").json()["paths"]
    others = [
        (method, re.sub(r"{.*?}", "1" if "/users/" in path else str(call.pk), path))
        for path, operations in paths.items()
        for method, operation in operations.items()
        if operation.get("security") not in (None, [{"ToolsToken": []}])
    ]
    assert ("post", f"/api/approvals/{call.pk}/approve") in others
    for method, path in others:
        assert client.generic(method.upper(), path, headers=bearer).status_code == 401, path
    client.post(f"/calls/{call.pk}/approve/", {"digest": call.digest}, headers=bearer)
    assert Call.objects.get().awaiting == "user"


def test_the_reference_shows_them_with_their_token(client):
    paths = client.get("/api/openapi.json").json()["paths"]
    for method, path in [("get", "agents/{name}/tools"), ("post", "calls"), ("get", "calls/{id}")]:
        assert paths[f"/api/{path}"][method]["security"] == [{"ToolsToken": []}]
