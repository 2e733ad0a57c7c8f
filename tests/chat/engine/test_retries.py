import json
from dataclasses import replace

import pytest
from django.core.management import CommandError, call_command
from django.urls import reverse
from django.utils import timezone, translation

from chat import sweeper
from chat.actions import messaging
from chat.engine import runner
from chat.llm import errors
from chat.models import Turn
from tests.support.scripted import ScriptedModel, calls, chunk, event, fail, raw, say
from tools_admin.access import roles

DOWN = fail(503, "Down.")
MARKUP = say('<tool_call>{"name": "refund"}</tool_call>')


def throttled(seconds):
    return replace(fail(429, "Slow down."), headers={"Retry-After": str(seconds)})


@pytest.fixture
def spare(world):
    with ScriptedModel() as spare:
        world.add_model("spare", spare.url, "spare-key")
        world.set_agent(fallback="spare")
        yield spare
    assert spare.violations == []


def test_a_throttled_turn_gives_its_worker_back_and_says_that_it_waits(world):
    world.model.script(throttled(20), say("Here."))
    world.send()
    world.do_one_task()
    turn = world.conversation.last_turn()
    assert (turn.status, turn.lease, world.status) == ("queued", None, "running")
    assert turn.progress.startswith("The model is busy. Trying again in 2")

    runner.run_turn(turn.pk)  # A spare task must not cut the wait short.
    sweeper.sweep()
    assert len(world.model.requests) == 1
    world.work()
    assert 20 <= world.delays[0] <= 24
    assert (world.last_text, world.conversation.last_turn().progress) == ("Here.", "")


def test_a_wait_is_capped_survives_a_lost_task_and_can_be_stopped(world):
    world.model.script(throttled(86_400), throttled(5))
    world.send()
    world.do_one_task()
    assert 60 <= world.queue.pop()[2] <= 72
    Turn.objects.update(not_before=timezone.now())
    world.let_leases_lapse()
    world.do_one_task()
    messaging.stop(world.customer, world.conversation.pk)
    world.work()
    assert (len(world.model.requests), world.last_text) == (2, "Stopped.")


def test_retry_after_never_shortens_a_pause(world):
    world.turn(throttled(0), say("Here."))
    assert world.delays[0] >= 2


def test_an_outage_is_tried_with_longer_pauses_and_then_explained(world):
    world.turn(*[DOWN] * 6)
    assert len(world.delays) == 5
    assert world.delays == sorted(world.delays)
    assert world.status == "failed"
    assert "having trouble" in world.last_text
    assert world.events("model.failed")[-1].details["then"] == "give up"


def test_each_step_has_its_own_tries_and_no_call_is_made_again(world):
    world.turn(*[DOWN] * 5, calls(("get_order", {"order_id": "A-1"})), *[DOWN] * 5, say("Shipped."))
    assert (world.last_text, len(world.service.ledger)) == ("Shipped.", 1)


@pytest.mark.parametrize(
    "broken",
    [
        raw(chunk({"content": "Half an"}) + event({"error": {"code": 429}})),
        raw(chunk({"content": "Half an"})),
        raw(chunk({}, "whatever") + b"data: [DONE]\n\n"),
        raw(json.dumps({"error": {"code": "tool_use_failed"}}).encode(), 400, "application/json"),
        MARKUP,
    ],
)
def test_a_broken_reply_is_dropped_and_the_step_is_tried_again(world, broken):
    world.model.script(broken, say("Whole."))
    world.send()
    world.do_one_task()
    assert world.conversation.last_turn().draft == ""
    world.work()
    assert [one.text for one in world.conversation.messages.all()] == ["Hello", "Whole."]
    first, second = world.model.requests
    if "as text" in second["messages"][-1]["content"]:  # It is told, after the same beginning.
        del second["messages"][-2:]
    assert first == second


@pytest.mark.parametrize(
    ("step", "tries", "words"),
    [
        (say(), 3, "empty reply"),
        (MARKUP, 2, "tool parser"),
        (fail(429, "insufficient_quota"), 1, "quota"),
        (fail(401, "No."), 1, "Check OPENAI_API_KEY."),
    ],
)
def test_tries_are_bounded(world, step, tries, words):
    world.model.respond_with(lambda body: step)
    world.turn()
    assert (len(world.model.requests), world.status) == (tries, "failed")
    assert words in world.cause_in_log


@pytest.mark.parametrize(
    ("step", "language", "notice"),
    [
        (fail(401, "No."), "en", errors.OUR_FAULT),
        (fail(402, "Check your billing."), "en", errors.OUR_FAULT),
        (fail(503, "Restart the server."), "en", errors.OUTAGE.sentence),
        (MARKUP, "en", "The model made a mistake in using a tool. Try again."),
        (
            fail(401, "No."),
            "ru",
            "Помощник не смог ответить из-за неполадки у нас. Попробуйте позже.",
        ),
    ],
)
def test_a_customer_gets_no_advice_that_is_for_administrators(world, step, language, notice):
    world.model.respond_with(lambda body: step)
    with translation.override(language):
        world.turn()
    assert world.last_text == notice
    assert world.cause_in_log.startswith("The ")


def test_an_administrator_finds_the_cause_in_the_trace_and_in_their_own_chat(world, client):
    admin = world.add_user("admin", roles.ADMINISTRATORS, "customers", staff=True)
    world.turn(fail(401, "No."))
    client.force_login(admin)
    trace = reverse("audit:trace", args=[world.conversation.last_turn().pk])
    assert "Check OPENAI_API_KEY." in client.get(trace).text
    assert (
        "Провайдер модели не принял API-ключ."
        in client.get(trace, headers={"Accept-Language": "ru"}).text
    )
    translation.deactivate()
    world.new_conversation(admin)
    world.turn(fail(401, "No."))
    assert world.last_text.endswith("Check OPENAI_API_KEY.")


@pytest.mark.parametrize("failures", [[DOWN, DOWN], [throttled(30)], [fail(402, "Pay.")]])
def test_the_fallback_finishes_the_turn_and_the_next_starts_afresh(world, spare, failures):
    spare.script(calls(("get_order", {"order_id": "A-1"})), say("From the spare."))
    world.turn(*failures)
    assert world.last_text == "From the spare."
    assert sum(world.delays) < 1
    assert spare.headers[0]["Authorization"] == "Bearer spare-key"
    world.turn(say("From the first."))
    assert world.last_text == "From the first."
    assert "Authorization" not in world.model.headers[-1]


def test_what_a_filter_stopped_is_not_taken_to_the_fallback(world, spare):
    world.turn(raw(chunk({}, "content_filter")))
    assert (world.status, spare.requests) == ("failed", [])


def test_a_failing_fallback_is_named(world, spare):
    spare.script(fail(401, "No."))
    world.turn(DOWN, DOWN)
    assert "test the model “spare”" in world.cause_in_log


def test_reasoning_goes_back_after_an_approval_and_only_to_its_own_endpoint(world, spare):
    wish = calls(("refund", {"order_id": "A-1", "amount": 5}))
    world.turn(replace(wish, parts=[chunk({"reasoning_content": "Private."}), *wish.parts]))
    world.model.script(fail(402, "Pay."))
    spare.script(say("Done."))
    world.approve()
    world.work()
    assert world.model.requests[-1]["messages"][2]["reasoning_content"] == "Private."
    assert b"Private." not in spare.bodies[0]
    assert world.events("model.replied")[0].details["reasoning"] == "Private."


def test_the_terminal_gets_the_cause_whoever_is_asking(world):
    world.model.script(fail(401, "No."))
    with pytest.raises(CommandError, match=r"on our side.*\n.*Check OPENAI_API_KEY"):
        call_command("ask", "Hello", user="customer")
