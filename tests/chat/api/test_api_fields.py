"""The API refuses what it would otherwise drop."""

import pytest

from tests.support.caller import Caller
from tests.support.scripted import calls

REFUND = {"order_id": "A-1", "amount": 20}


@pytest.fixture
def waiting(world):
    world.turn(calls(("refund", REFUND)))
    return world.waiting_call()


def fields_refused(response):
    assert response.status_code == 422
    return [problem["loc"][-1] for problem in response.json()["detail"]]


def test_every_operation_refuses_an_unknown_field_and_does_nothing(world, waiting, client):
    known = {"conversations": {"agent": "support"}, "messages": {"text": "Hi"}}
    known["approve"] = {"digest": waiting.digest}
    known["ask"] = {"text": "Why?"}
    known["answer"] = {"question": "any"}
    paths = client.get("/api/openapi.json").json()["paths"]
    posts = [path.removeprefix("/api") for path in paths if "post" in paths[path]]
    posts = [path for path in posts if path.startswith(("/conversations", "/approvals"))]
    posts.remove("/conversations/{id}/attachments")  # It takes a file, and no JSON.
    assert len(posts) >= 7
    for path in posts:
        action = path.rpartition("/")[2]
        caller = Caller(world.approver if action in {"approve", "reject"} else world.customer)
        address = path.format(id=waiting.pk if "approvals" in path else world.conversation.pk)
        body = known.get(action, {})
        assert fields_refused(caller.post(address, **body, colour="red")) == ["colour"]
        assert fields_refused(caller.post(f"{address}?colour=red", **body)) == ["colour"]
    assert world.waiting_call() == waiting
    assert world.customer.conversations.count() == 1


def test_a_misspelt_edit_does_not_approve_the_original(world, waiting):
    approve, edit = f"/approvals/{waiting.pk}/approve", REFUND | {"amount": 5}
    response = Caller(world.approver).post(approve, digest=waiting.digest, args=edit)
    assert fields_refused(response) == ["args"]
    assert world.waiting_call() == waiting


def test_an_unknown_argument_in_an_edit_is_named(world, waiting):
    approve, edit = f"/approvals/{waiting.pk}/approve", REFUND | {"currency": "EUR"}
    response = Caller(world.approver).post(approve, digest=waiting.digest, arguments=edit)
    assert response.status_code == 422
    assert "currency" in response.json()["detail"]
    assert world.waiting_call() == waiting


def test_a_schema_has_only_its_documented_name(world):
    path = f"/conversations/{world.conversation.pk}/messages"
    response = Caller(world.customer).post(path, text="Hi", answer_schema={"type": "object"})
    assert fields_refused(response) == ["answer_schema"]


def test_a_mistyped_keyword_in_a_schema_is_named(world):
    path = f"/conversations/{world.conversation.pk}/messages"
    schema = {"type": "object", "properties": {"sum": {"type": "number", "maximun": 5}}}
    response = Caller(world.customer).post(path, text="Hi", schema=schema)
    assert response.status_code == 422
    assert "maximun" in response.json()["detail"]


def test_a_filter_that_does_not_exist_is_refused(world, waiting):
    assert fields_refused(Caller(world.approver).get("/approvals?tool=other")) == ["tool"]


@pytest.mark.parametrize("body", ['"Too dear"', '["Too dear"]'])
def test_a_body_that_is_not_an_object_is_refused(world, waiting, body):
    path = f"/api/approvals/{waiting.pk}/reject"
    response = Caller(world.approver).client.post(path, body, content_type="application/json")
    assert response.status_code == 422
    assert world.waiting_call() == waiting


@pytest.mark.parametrize("body", ["", "{}"])
def test_an_empty_body_is_fine_where_none_is_needed(world, waiting, body):
    path = f"/api/approvals/{waiting.pk}/withdraw"
    response = Caller(world.customer).client.post(path, body, content_type="application/json")
    assert response.status_code == 200
