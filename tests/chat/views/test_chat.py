import re
import sys
import threading
import traceback
from datetime import UTC, datetime

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone, translation

from chat.actions import messaging
from chat.calls import display
from chat.llm import sse
from chat.models import Message
from chat.rendering.timeline import Timeline
from tests.support.caller import Caller
from tests.support.forms import Page, signed_in, words
from tests.support.scripted import calls, say
from tests.support.waiting import until
from tools_admin.models import Tool

LOOK = calls(("get_order", {"order_id": "A-1"}))
REFUND = calls(("refund", {"order_id": "A-1", "amount": 20}))


@pytest.fixture
def user(world, client):
    client.force_login(world.customer)
    client.url = f"/chat/{world.conversation.pk}/"
    return client


def test_a_long_conversation_opens_with_the_same_queries_and_pages_back_to_its_start(world, user):
    world.turn(say("Hi"))
    turn, counts = world.conversation.last_turn(), []
    for more in [40, 2000]:
        Message.objects.bulk_create(
            Message(conversation=world.conversation, turn=turn, role="assistant", text="x")
            for _ in range(more)
        )
        with CaptureQueriesContext(connection) as queries:
            page = user.get(user.url)
        counts.append((len(queries), page.text.count("<article")))
    assert counts[0] == counts[1]
    oldest = Message.objects.order_by("pk")[35].pk
    page = user.get(f"{user.url}before/{oldest}/")
    last = user.get(re.search(r'hx-get="([^"]+)"', page.text)[1])
    assert (page.text.count("<article"), last.text.count("<article")) == (30, 5)
    assert ("Hello" in last.text, "hx-get" in last.text) == (True, False)


def test_a_request_further_up_is_pointed_out_and_its_card_caught_up(world, user):
    world.turn(REFUND)
    world.turn(say("Ok"), say("Refunded."))
    first = world.conversation.messages.last().pk
    assert "Further up: Refund: A-1, 20" in Timeline(first).refresh(world.conversation)
    world.approve()
    world.work()
    caught_up = Timeline(first).refresh(world.conversation)
    assert ("Refunded A-1, 20" in caught_up, "Further up" in caught_up) == (True, False)


def test_search_ignores_case_in_any_alphabet_and_finds_only_ones_own(world, user):
    world.turn(say("Ваша ЁЛКА (1+1) уже в пути"), text="Где заказ?")
    world.new_conversation(world.add_user("other", "customers", customer_id="C-2"))
    world.turn(say("Чужая ёлка"), text="Чужое")
    for query in ["елка", "ПУТИ ваша", "гДе", "(1+1)"]:
        found = words(user.get("/chat/list/", {"q": query}))
        assert (found.startswith("Где заказ?"), "Чуж" in found) == (True, False), query
    for query in ["ёлки", ".*", "%", "\\", "[", "\0", "ß²ǅ"]:
        assert words(user.get("/chat/list/", {"q": query})) == "Nothing was found."


def test_rename_export_and_delete(world, user):
    world.turn(REFUND, say("**Done**"))
    assert "still open" in words(user.post(f"{user.url}delete/"))
    world.approve()
    world.work()
    user.post(f"{user.url}rename/", {"title": ' Мой "возврат"\n'})
    markdown = user.get(f"{user.url}export.md")
    assert markdown["Content-Disposition"].startswith("attachment; filename*=utf-8''%D0%BC")
    assert re.fullmatch(
        r'# Мой "возврат"\n.*Hello\n\n> Refund \(A-1, 20\): Done\n.*\*\*Done\*\*\n',
        markdown.text,
        re.S,
    )
    assert user.get(f"{user.url}export.json").json()["messages"][1]["calls"][0]["status"] == "done"
    assert signed_in(world).get(f"{user.url}export.md").status_code == 404

    assert user.post(f"{user.url}delete/")["HX-Redirect"] == "/"
    assert user.get(user.url)["Location"] == "/"
    assert Caller(world.customer).get(f"/conversations/{world.conversation.pk}").status_code == 404
    assert "возврат" not in user.get("/").text
    assert world.conversation.calls.count() == len(world.events("conversation.deleted")) == 1


def test_staff_see_a_rating_beside_the_trace(world, user):
    world.turn(say("Wrong"))
    answer = world.conversation.messages.last()
    user.post(f"{user.url}rate/", {"message": answer.pk, "rating": "down", "comment": "<b>No"})
    admin = signed_in(world)
    assert "&lt;b&gt;No" in admin.get(f"/admin/audit/turn/{answer.turn_id}/").text
    assert "no such conversation" in words(
        admin.post(f"{user.url}rate/", {"message": answer.pk, "rating": "up"})
    )


def test_cards_speak_the_users_language_and_use_the_past_only_for_what_was_done(world):
    labels = {
        "ru": {
            "title": "Вернуть деньги",
            "done": "Возвращено {amount} {0.x}",
            "words": {"amount": "Сумма"},
        }
    }
    world.set_catalog(refund={"labels": labels})
    world.turn(LOOK, REFUND, say("Ok"))
    look, refund = world.conversation.calls.all()
    assert display.phrase(look) == "Looked up order A-1"
    with translation.override("ru"):
        assert display.phrase(refund) == "Вернуть деньги: A-1, 20"
        assert [(row.label, row.value) for row in display.argument_rows(refund)][1] == (
            "Сумма",
            "20",
        )
        refund.status = "done"
        assert display.phrase(refund) == "Возвращено 20 …"
    assert b"labels" not in world.model.bodies[0]


def test_an_editor_writes_labels_in_the_console(world):
    page = Page(
        signed_in(world, "Catalog editors"),
        f"/admin/catalog/tool/{Tool.objects.get(name='refund').pk}/",
    )
    assert "like order_id: Order" in page.press("publish", {"ru-words": "Сумма"})
    page.press("publish", {"ru-title": "Возврат", "ru-words": "amount: Сумма: всего"})
    labels = Tool.objects.get(name="refund").live.definition.labels
    assert (list(labels), labels["ru"].words) == (["ru"], {"amount": "Сумма: всего"})


def test_a_confirmation_shows_every_nested_value_as_a_field(world, user):
    world.set_catalog(add_note={"parameters": {"properties": {"lines": {"type": "array"}}}})
    world.turn(calls(("add_note", {"lines": [{"is_gift": True, "n": n} for n in range(150)]})))
    said = words(user.get(user.url))
    assert ("Is giftYesN149" in said, "{" in said) == (True, False)


def test_what_can_you_do_lists_only_this_users_tools(world, user):
    said = words(user.get("/chat/abilities/?agent=support"))
    assert "Refund Staff approve" in said
    assert ("Add note You confirm" in said, "Wipe" in said) == (True, False)


def test_times_and_todays_date_are_in_the_users_zone(world, user, monkeypatch):
    monkeypatch.setattr(timezone, "now", lambda: datetime(2030, 1, 1, 20, 0, tzinfo=UTC))
    user.logout()
    user.force_login(world.customer)
    user.cookies["agentsite_zone"] = "Asia/Tokyo"
    world.model.script(say("Hi"))
    url = user.post("/", {"agent": "support", "text": "Hello"})["Location"]
    world.work()
    assert "2030-01-02" in world.model.requests[0]["messages"][0]["content"]
    stamp = "\n\n[Sent Wednesday 2030-01-02 05:00, time zone Asia/Tokyo, app language English]"
    assert world.model.requests[0]["messages"][1]["content"] == f"Hello{stamp}"
    assert "2 January, 05:00" in words(user.get(url))
    user.cookies["agentsite_zone"] = "../etc"
    assert "1 January, 20:00" in words(user.get(url))


def test_stop_hangs_up_on_a_silent_model(world):
    hold = threading.Event()
    world.model.script(say("So far", hold))
    world.send()
    working = world.work_in_background()
    until(lambda: world.conversation.last_turn().draft)

    def is_reading():
        stacks = (traceback.extract_stack(frame) for frame in sys._current_frames().values())
        return any(step.filename == sse.__file__ for stack in stacks for step in stack)

    until(is_reading)  # Or the last check could pass without ever seeing the reader.
    messaging.stop(world.customer, world.conversation.pk)
    working.result()
    until(lambda: not is_reading(), 10)
    hold.set()
