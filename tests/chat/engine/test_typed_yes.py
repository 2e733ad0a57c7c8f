import pytest
from django.urls import reverse
from django.utils import translation

from chat.actions import messaging
from chat.calls import display
from chat.engine import typed_yes
from chat.exceptions import Conflict
from chat.rendering import sidebar
from tests.support.caller import Caller
from tests.support.scripted import calls, say

NOTE = calls(("add_note", {"text": "Mill Lane 5"}))
YESES = ["yes", "Yes, please!", "OK go ahead", "👍", "I confirm.", "yes, add the note", "Да", "ок"]
YESES += ["Да, подтверждаю", "Всё верно, спасибо"]
OTHERS = ["no", "not ok", "yes, but Oak Road", "ok?", "yes, 6", "don't do it", "ok, cancel it"]
OTHERS += ["thanks", "нет", "да нет", "не подтверждаю", "да, но позже"]


@pytest.fixture
def waiting(world):
    world.turn(NOTE)
    return world.waiting_call()


def test_only_a_bare_yes_is_taken_for_one(world, waiting):
    last = world.conversation.last_turn()
    assert [text for text in YESES + OTHERS if typed_yes.call_meant_by(text, last)] == YESES


@pytest.mark.parametrize(
    ("language", "text", "advice"),
    [("en", "yes", "Press “Confirm”"), ("ru", "Да", "Нажмите «Подтвердить»")],
)
def test_it_points_to_the_button_and_the_call_waits_on(
    world, waiting, client, language, text, advice
):
    with translation.override(language):
        world.turn(text=text)
    assert (world.status, world.statuses, world.service.changes) == ("waiting", ["waiting"], [])
    client.force_login(world.customer)
    page = client.get(f"/chat/{world.conversation.pk}/").text
    assert advice in page
    assert f'class="message user" dir="auto">{text}<' in page
    exported = client.get(reverse("export", args=[world.conversation.pk, "json"])).json()
    assert [one["role"] for one in exported["messages"][-2:]] == ["user", "notice"]

    world.model.script(say("Noted."))
    world.approve(world.customer)
    world.work()
    assert (world.last_text, len(world.service.changes)) == ("Noted.", 1)
    assert [one["role"] for one in world.model.requests[-1]["messages"][1:]] == [
        "user",
        "assistant",
        "tool",
    ]


def test_the_api_names_no_button_and_takes_a_key_once(world, waiting):
    caller, address = Caller(world.customer), f"/conversations/{world.conversation.pk}"
    assert caller.post(f"{address}/messages", text="yes", key="k").status_code == 202
    world.model.script(say("Noted."))
    world.approve(world.customer)
    world.work()
    assert caller.post(f"{address}/messages", text="yes", key="k").status_code == 202
    assert messaging.has_arrived(world.customer, world.conversation.pk, "k")
    assert [(one["role"], one["text"]) for one in caller.get(address).json()["messages"][1:]] == [
        ("user", "yes"),
        ("notice", "A message cannot confirm a request. “Add note” is still waiting for you."),
        ("assistant", "Noted."),
    ]


def test_any_other_message_cancels_it_and_the_card_says_why(world, waiting):
    world.turn(say("Ok."), text="yes, but Oak Road")
    assert "because you sent a new message" in display.why_not(world.conversation.calls.get())


def test_a_yes_goes_to_the_model_when_nothing_waits_for_the_user(world):
    world.turn(calls(("refund", {"order_id": "A-1", "amount": 20})))
    world.turn(say("Staff have it."), text="yes")
    assert (world.last_text, world.statuses) == ("Staff have it.", ["waiting"])


def test_so_many_are_kept_and_more_are_refused_in_the_same_words(world, waiting):
    for _ in range(typed_yes.MOST_IN_A_TURN):
        world.send("yes")
    with pytest.raises(Conflict, match="Press “Confirm”"):
        world.send("yes")
    assert world.statuses == ["waiting"]


def test_the_search_finds_it_as_any_message_of_the_users(world, waiting):
    world.send("Absolutely")
    assert len(sidebar.listed(world.customer, "absolutely")["past"]) == 1
