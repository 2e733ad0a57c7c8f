"""Masking, erasure and retention, none of which may break the chain."""

from datetime import timedelta

import pytest
from django.utils import timezone

from audit import chain, log, model_requests, sealer
from audit.models import Event, Payload, Secret
from chat.actions import approvals, erasure
from chat.models import Conversation, Message
from tests.support.scripted import calls, say
from tests.support.waiting import until


def logged():
    return "\n".join(Payload.objects.values_list("body", flat=True))


def with_a_secret(world, schema):
    parameters = {"properties": {"secret": schema, "note": {"type": "string"}}}
    world.set_catalog(send_mail={"parameters": parameters, "sensitive": ["secret"]})


@pytest.mark.parametrize(
    ("kind", "value", "typed", "traces"),
    [
        ("string", "4111111111111111", "4111 1111 1111 1111", ["4111 1", "411111"]),
        ("integer", 987654321, "987654321", ["987654321"]),
        ("string", 'па"роль\\xyz', 'па"роль\\xyz', ["роль", "u0440"]),
        ("string", "DE89370400440532", "DE89 3704 0044 0532", ["3704"]),
        ("string", "jo@example.com", "jo%40example.com", ["jo@", "jo%"]),
        ("string", "zq7", "zq7", ["zq7"]),
        ("object", {"pin": "Ω"}, "the usual", ["Ω", "u03a9"]),
    ],
)
def test_a_sensitive_value_is_masked_wherever_it_is_logged(world, kind, value, typed, traces):
    with_a_secret(world, {"type": kind})
    world.service.answer = lambda request: {
        "echo": request.body,
        "keys": {typed: 1} if "4" in typed else {},
    }
    wish = ("send_mail", {"secret": value, "note": "in the open"})
    world.turn(calls(wish), say(f"I used {typed}."), text=f"Use {typed}, please")
    world.approve()
    world.work()
    assert world.service.ledger[0].body["secret"] == value
    assert [trace for trace in traces if trace in logged()] == []
    assert world.events("call.ended")[0].details["arguments"]["note"] == "in the open"
    assert all(map(model_requests.body_of, world.events("model.asked")))
    chain.verify()


@pytest.mark.parametrize("arguments", [{"secret": "hunter-two " * 20}, '{"secret": "hunter-two'])
def test_it_is_masked_in_a_call_that_never_ran(world, arguments):
    with_a_secret(world, {"type": "string", "maxLength": 20})
    typed = "hunter-two" if isinstance(arguments, str) else "Go"
    world.turn(calls(("send_mail", arguments)), say("Sorry."), text=typed)
    assert world.statuses == ["invalid"]
    assert "hunter" not in logged()


def test_it_is_masked_when_staff_typed_it_or_the_server_bound_it(world):
    world.set_catalog(send_mail={"sensitive": ["text", "customer"]})
    world.turn(calls(("send_mail", {"text": "first-secret"})), say("Sent."))
    world.approve(edited={"text": "second-secret"})
    world.work()
    assert "-secret" not in logged()
    assert world.events("call.ended")[0].details["bound"] == {"customer": "[masked]"}


def test_masking_cannot_hide_what_was_approved_and_executed(world):
    secret = {"properties": {"secret": {}}}
    world.set_catalog(wipe_accounts={"parameters": secret, "sensitive": ["secret"]})
    refund = {"order_id": "A-1024", "amount": 4999.99}
    world.turn(calls(("refund", refund)), say("Refunded."), text="Refund A-1024")
    call = world.waiting_call()
    approvals.approve(world.approver, call.pk, call.digest, comment="Agreed by phone")
    world.work()
    before = [event.details for event in Event.objects.filter(call=call.pk)]

    sealer.seal()
    values = ["A-1024", 4999.99, "C-1", "Agreed by phone", {"ranges": 0}]
    world.turn(calls(("wipe_accounts", {"secret": values})), calls(("refund", refund)))
    assert [event.details for event in Event.objects.filter(call=call.pk)] == before
    assert world.events("approval.requested")[-1].details["arguments"] == refund
    assert (
        world.events("message.sent")[0].number in world.events("audit.masked")[0].details["events"]
    )
    assert all(map(model_requests.body_of, world.events("model.asked")))
    chain.verify()


def test_an_answer_that_comes_after_erasure_is_still_recorded(world):
    world.set_catalog(send_mail={"timeout": 0.2})
    world.service.hang()
    world.turn(calls(("send_mail", {"text": "Private."})), say("Checking."), say("Not sent."))
    world.approve()
    world.work()
    call = world.conversation.calls.get()
    approvals.settle(world.approver, call.pk, call.case, happened=False)
    world.work()
    erasure.erase_user(log.COMMAND_LINE, world.customer)
    world.service.released.set()
    (event,) = until(lambda: world.events("call.answered_late"))
    assert (event.details, "Private." in logged()) == ({"answer": {"status": "done"}}, False)


def test_erasing_a_user_leaves_the_chain_and_everyone_else_whole(world):
    world.set_catalog(get_order={"sensitive": ["order_id"]})
    world.turn(calls(("get_order", {"order_id": "A-12345"})), say("Private."), text="Same words")
    world.new_conversation()
    world.turn(calls(("refund", {"order_id": "A-1", "amount": 5})), text="Still waiting")
    world.new_conversation(world.add_user("other", "customers"))
    world.turn(say("Public."), text="Same words")
    noted = chain.verify()

    assert erasure.erase_user(log.COMMAND_LINE, world.customer) == (1, 1)
    chain.verify(noted)
    assert "Private." not in logged() + str(list(Message.objects.values()))
    assert not Secret.objects.filter(value="A-12345").exists()
    assert [(event.actor, event.details) for event in world.events("message.sent")] == [
        ("customer", {"erased": True}),
        ("customer", {"text": "Still waiting"}),
        ("other", {"text": "Same words"}),
    ]


def test_retention_erases_only_old_conversations_and_only_if_asked_to(world, settings):
    world.turn(say("Old."))
    Conversation.objects.update(active_at=timezone.now() - timedelta(days=31))
    world.new_conversation()
    world.turn(say("New."))
    erasure.apply_retention()
    assert "Old." in logged()

    settings.AGENTSITE_RETENTION_DAYS = 30
    erasure.apply_retention()
    assert ("Old." in logged(), "New." in logged()) == (False, True)
    assert chain.verify()[0] == Event.objects.count()


def test_erasing_makes_no_statement_for_each_event(world, django_assert_max_num_queries):
    world.turn(say("Old."))
    for number in range(200):
        said = {"text": f"Private {number}"}
        log.record("message.sent", world.customer, "", said, conversation=world.conversation.pk)
    with django_assert_max_num_queries(60):
        assert erasure.erase_user(log.SYSTEM, world.customer) == (1, 0)
    assert "Private" not in logged()
    assert chain.verify()[0] == Event.objects.count()


def test_events_outlive_the_users_they_name(world):
    gone = world.add_user("gone")
    log.record("sign_in.done", gone, "gone")
    gone.delete()
    assert world.events("sign_in.done")[0].actor == "gone"
    chain.verify()


def test_masking_does_not_vouch_for_details_that_were_tampered_with(world):
    with_a_secret(world, {"type": "string"})
    world.turn(say("Go on."), text="It is hunter22")
    Payload.objects.filter(event__kind="message.sent").update(body='{"text": "Not hunter22"}')
    world.turn(calls(("send_mail", {"secret": "hunter22"})))
    with pytest.raises(chain.Altered):
        chain.verify()


def test_a_request_that_outlived_its_turn_is_not_erased(world):
    world.turn(calls(("refund", {"order_id": "A-1", "amount": 5})))
    world.turn(say("We open at nine."))
    assert erasure.erase_user(log.COMMAND_LINE, world.customer) == (0, 1)
