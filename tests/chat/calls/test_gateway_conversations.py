"""What outlasts the hidden conversation of a client's calls, and what is cleared away."""

import json

from audit import log
from audit.models import Event, Secret
from chat.actions import erasure, gateway, gateway_conversations
from chat.models import Attachment, Call, CallKey, Conversation, ResultPage
from tests.support.attached import parts_of, take_files
from tests.support.outside_calls import (
    CLAUDE,
    OPEN,
    ORDER,
    REFUND,
    SCRIPT,
    approve,
    call,
    gateway_on,  # noqa: F401
    let_pass,
    told,
)
from tests.support.service import Answer


def test_pages_order_and_masking_outlast_a_conversation(world, monkeypatch):
    monkeypatch.setattr(gateway_conversations, "MOST_CALLS", 2)
    after = {"after": {"send_mail": "get_order"}}
    world.set_catalog(support=OPEN | after, get_order={"sensitive": ["order_id"]})
    secret = "A-4111111111"
    world.service.answer = lambda request: [secret, *range(9000)]
    assert "only after get_order" in call(world, "send_mail", {"text": "Hi"}).error
    first = gateway.outcome(call(world, "get_order", {"order_id": secret})).result
    more = call(world, "read_more", {"result_id": first["result_id"], "page": 2})
    assert gateway.outcome(more).result["result"][0] == first["result"][-1] + 1
    assert call(world, "get_order", ORDER).conversation_id == more.conversation_id
    assert call(world, "send_mail", {"text": "Hi"}).status == "waiting"
    assert call(world, "send_mail", {"text": "Hey"}, client=SCRIPT).status == "denied"
    page = {"result_id": first["result_id"], "page": 1}
    assert secret in call(world, "read_more", page, client=SCRIPT).result
    assert call(world, "get_order", {"orderId": "A-5222222222"}).status == "invalid"
    assert Conversation.objects.filter(via="mcp").count() == 3
    logged = json.dumps([one.details for one in Event.objects.exclude(call=None)])
    assert ("4111111111" in logged, "5222222222" in logged) == (False, False)


def test_a_returned_file_has_a_link_goes_to_another_tool_and_is_cleared(world, client):
    take_files(world)
    world.set_agent(**OPEN)
    headers = {"Content-Type": "application/zip", "Content-Disposition": "attachment"}
    content = b"PK\x05\x06" + bytes(18)
    world.service.answer = lambda request: Answer(content, 200, headers)
    given, other = (gateway.outcome(call(world, "get_order", ORDER)).result for _ in range(2))
    client.force_login(world.customer)
    assert b"".join(client.get(other["link"], HTTP_HOST="testserver")) == content
    world.service.reset()
    approve(world, call(world, "add_note", {"file": given["file"]}), world.customer)
    assert parts_of(world.service.changes[0])[-1][-1] == content
    gateway_conversations.clear_old_files()
    assert Attachment.objects.count() == 2
    let_pass(hours=25)
    gateway_conversations.clear_old_files()
    assert [one.ref for one in Attachment.objects.all()] == [given["file"]]


def test_two_results_with_one_id_are_not_mixed(world):
    for start in (0, 1):
        world.service.answer = lambda request, start=start: list(range(start, 9000))
        first = gateway.outcome(call(world, "get_order", ORDER)).result
    ResultPage.objects.update(key=first["result_id"])
    again = call(world, "read_more", {"result_id": first["result_id"], "page": 1})
    assert gateway.outcome(again).result == first


def test_a_file_and_a_retry_with_it_outlast_a_conversation(world, monkeypatch):
    monkeypatch.setattr(gateway_conversations, "MOST_CALLS", 1)
    take_files(world)
    world.set_agent(**OPEN)
    headers = {"Content-Type": "application/zip", "Content-Disposition": "attachment"}
    content = b"PK\x05\x06" + bytes(18)
    world.service.answer = lambda request: Answer(content, 200, headers)
    note = {"file": gateway.outcome(call(world, "get_order", ORDER)).result["file"]}
    world.service.reset()
    assert call(world, "add_note", note, client=SCRIPT).status == "invalid"
    made = call(world, "add_note", note)
    assert call(world, "add_note", note).pk == made.pk
    let_pass(hours=25)
    gateway_conversations.clear_old_files()
    approve(world, made, world.customer)
    assert parts_of(world.service.changes[0])[-1][-1] == content


def test_calls_that_find_a_conversation_full_together_share_the_next(world, monkeypatch):
    monkeypatch.setattr(gateway_conversations, "MOST_CALLS", 1)
    world.set_catalog(support=OPEN, get_order={"sensitive": ["order_id"]})
    call(world, "get_order", {"order_id": "A-4111111111"})
    agent = world.conversation.agent
    [key] = {gateway_conversations.begin(world.customer, CLAUDE, agent) for _ in range(2)}
    assert Secret.objects.get(conversation=key).value == "A-4111111111"


def test_retention_removes_a_busy_clients_old_calls(world, settings):
    settings.AGENTSITE_RETENTION_DAYS = 2
    world.set_catalog(support=OPEN, get_order={"sensitive": ["order_id"]})
    for day in range(4):
        let_pass(hours=25)
        call(world, "get_order", {"order_id": f"A-{day}"}, key=str(day))
    erasure.apply_retention()
    assert sorted(CallKey.objects.values_list("key", flat=True)) == ["2", "3"]
    assert erasure.erase_user(log.SYSTEM, world.customer) == (2, 0)
    assert (Call.objects.count(), Secret.objects.count()) == (0, 0)


def test_retention_leaves_an_outcome_that_took_long(world, settings):
    settings.AGENTSITE_RETENTION_DAYS = 1
    made = call(world, "refund", REFUND)
    let_pass(hours=25)
    approve(world, made)
    erasure.apply_retention()
    assert told(world, made).status == "done"
