import uuid

import pytest

from agentsite.accounts import tokens
from agentsite.accounts.models import Token
from audit import log
from tests.support.caller import Caller
from tests.support.scripted import calls, say

REFUND = {"order_id": "A-1", "amount": 20}


def test_a_refund_through_the_api(world):
    customer, approver = Caller(world.customer), Caller(world.approver)
    world.model.script(calls(("refund", REFUND)), say("Refunded."))
    created = customer.post("/conversations", agent="support")
    path = f"/conversations/{created.json()['id']}"
    assert created.status_code == 201
    assert customer.get(path).json()["status"] == "idle"
    assert customer.post(f"{path}/messages", text="Refund A-1").status_code == 202
    assert customer.get(path).json()["status"] == "running"
    assert customer.post(f"{path}/messages", text="Hurry").status_code == 409
    world.work()
    assert customer.get(path).json()["status"] == "waiting"

    (item,) = approver.get("/approvals").json()["items"]
    assert (item["tool"], item["arguments"]) == ("refund", REFUND)
    approve, digest = f"/approvals/{item['id']}/approve", item["digest"]
    assert customer.post(approve, digest=digest).status_code == 403
    assert approver.post(approve, digest="stale").status_code == 409
    assert approver.post(approve, digest=digest, arguments={"amount": "x"}).status_code == 422
    assert approver.get(approve).status_code == 405
    assert approver.post(approve, digest=digest).status_code == 200
    assert approver.post(approve, digest=digest).status_code == 409
    world.work()

    state = customer.get(path).json()
    assert state["status"] == "idle"
    assert [(one["role"], one["text"]) for one in state["messages"]] == [
        ("user", "Refund A-1"),
        ("assistant", "Refunded."),
    ]
    assert [
        (one["id"], one["tool"], one["arguments"], one["status"]) for one in state["calls"]
    ] == [(item["id"], "refund", REFUND, "done")]


@pytest.mark.parametrize("body", [{}, {"comment": "No"}])
def test_rejecting_needs_no_body(world, body):
    world.turn(calls(("refund", REFUND)))
    response = Caller(world.approver).post(f"/approvals/{world.waiting_call().pk}/reject", **body)
    assert (response.status_code, world.statuses) == (200, ["rejected"])


def test_someone_elses_conversation_is_a_404(world):
    other = Caller(world.approver)
    for key in [world.conversation.pk, uuid.uuid4(), "nonsense"]:
        assert other.get(f"/conversations/{key}").status_code == 404
        assert other.post(f"/conversations/{key}/messages", text="x").status_code == 404
        assert other.post(f"/conversations/{key}/stop").status_code == 404
    assert other.post("/conversations", agent="support").status_code == 404
    assert other.get("/conversations/123").json()["detail"]


def test_a_huge_body_is_refused_in_json(world):
    response = Caller(world.customer).post("/conversations", agent="x" * 3_000_000)
    assert response.status_code in {400, 413}
    assert response.json()["detail"]


def test_past_the_rate_limit_comes_a_429(world, settings):
    settings.AGENTSITE_MESSAGES_PER_MINUTE = 1
    world.turn(say("Hi"))
    path = f"/conversations/{world.conversation.pk}/messages"
    response = Caller(world.customer).post(path, text="Again")
    assert response.status_code == 429
    assert 0 < int(response["Retry-After"]) <= 60


def test_only_a_live_token_gets_in_and_it_is_stored_hashed(world, client):
    caller = Caller(world.customer)
    assert caller.token[4:] not in str(list(Token.objects.values()))
    client.force_login(world.customer)
    assert client.get("/api/approvals").status_code == 401
    assert client.get("/api/approvals", headers={"Authorization": "Bearer x"}).status_code == 401

    revoked = Caller(world.approver)
    tokens.revoke_all(log.COMMAND_LINE, world.approver)
    assert (caller.get("/approvals").status_code, revoked.get("/approvals").status_code) == (
        200,
        401,
    )
    world.customer.is_active = False
    world.customer.save()
    assert caller.get("/approvals").status_code == 401


def test_the_openapi_page_is_served_from_here(client):
    assert "//" not in client.get("/api/docs").text
    paths = client.get("/api/openapi.json").json()["paths"]
    assert paths["/api/approvals/{id}/approve"]["post"]["operationId"] == "chat_api_approve"
