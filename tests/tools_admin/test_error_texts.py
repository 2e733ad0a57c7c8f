import ast
from pathlib import Path

import pytest
from django.urls import reverse
from django.utils import translation

from chat.actions import approvals, handoffs
from tests.support.attached import take_files
from tests.support.caller import Caller
from tests.support.scripted import calls, say
from tests.support.service import Answer
from tools_admin import error_texts
from tools_admin.models import Tool

ERRORS = {"TryAgain", "Unavailable", "InDoubt", "NotConnected", "NotStarted"}
RUSSIAN = {"Accept-Language": "ru"}
VALUES = dict.fromkeys(
    {name for pattern in error_texts.PATTERNS.values() for name in pattern.groupindex}, "50% (x)"
)


def test_each_sentence_with_values_is_recognised_as_itself():
    with translation.override("ru"):
        for wording in error_texts.PATTERNS:
            expected = translation.gettext(wording) % VALUES
            assert error_texts.translated(wording % VALUES) == expected != wording % VALUES


@pytest.mark.parametrize("text", ["", "You cannot set that.", "Only 5% is left: %(name)s"])
def test_a_tools_own_words_stay(text):
    with translation.override("ru"):
        assert error_texts.translated(text) == text


def test_no_source_raises_words_that_are_not_marked():
    assert [
        f"{path}:{node.lineno}"
        for path in Path(error_texts.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") in ERRORS
        if node.args and isinstance(node.args[0], ast.Constant | ast.JoinedStr)
    ] == []


def test_each_reader_gets_their_language_and_the_model_english(world, client):
    world.service.answer = lambda request: Answer("No such order", 404)
    world.turn(calls(("get_order", {"order_id": "A-1"})), say("Sorry."))
    english = "The service refused the request (HTTP 404). It said: No such order"
    russian = "Сервис отклонил запрос (HTTP 404). Подробности: No such order"
    assert world.told[0]["error"] == english
    client.force_login(world.customer)
    for language, error in [("en", english), ("ru", russian)]:
        asked = {"Accept-Language": language}
        assert error in client.get(f"/chat/{world.conversation.pk}/", headers=asked).text
        read = Caller(world.customer).get(f"/conversations/{world.conversation.pk}", **asked)
        assert read.json()["calls"][0]["error"] == error


def test_staff_read_what_is_wrong_with_arguments_in_their_language(world, client):
    world.set_agent(handoff=["user:approver"])
    key = world.conversation.pk
    with translation.override("ru"):
        world.turn(calls(("get_order", {})), say("Sorry."))
    assert world.told[0]["error"] == "Required but missing: order_id."
    handoffs.ask_for_a_person(world.customer, key)
    handoffs.take(world.approver, key)
    client.force_login(world.approver)
    form = {"tool": Tool.objects.get(name="get_order").pk}
    for page in [
        client.get(reverse("inbox_conversation", args=[key]), headers=RUSSIAN),
        client.post(reverse("inbox_call", args=[key]), form, headers=RUSSIAN),
    ]:
        assert "Не указаны обязательные значения: order_id." in page.text


def chat_in_russian(world, client):
    client.force_login(world.customer)
    return client.get(f"/chat/{world.conversation.pk}/", headers=RUSSIAN).text


def test_a_card_says_in_the_readers_language_that_staff_have_checked(world, client):
    world.service.answer = lambda request: Answer({}, 500)
    world.turn(calls(("refund", {"order_id": "A-1", "amount": 20})), say("Staff are checking."))
    world.approve()
    world.work()
    call = world.conversation.calls.get()
    approvals.settle(world.approver, call.pk, call.case, happened=True)
    page = chat_in_russian(world, client)
    assert "Сотрудники проверили: это было выполнено." in page
    assert "Staff checked" not in page


def test_a_card_says_in_the_readers_language_why_a_file_was_not_kept(world, client, settings):
    settings.AGENTSITE_FILES_MB_PER_USER = 0
    take_files(world)
    headers = {"Content-Type": "application/zip", "Content-Disposition": "inline; filename=a.zip"}
    world.service.answer = lambda request: Answer(b"PK\x05\x06" + bytes(18), 200, headers)
    world.turn(calls(("get_order", {"order_id": "A-1"})), say("Sorry."))
    assert world.told[0]["note"] == (
        "The tool returned this file, but it was not kept, so the user cannot have it. "
        "You can keep at most 0 MB of files. Delete a conversation that has some."
    )
    assert "Файл a.zip не сохранён. Можно хранить не больше 0 МБ" in chat_in_russian(world, client)
