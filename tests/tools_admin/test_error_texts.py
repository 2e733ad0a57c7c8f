import ast
from pathlib import Path

import pytest
from django.utils import translation

from tests.support.caller import Caller
from tests.support.scripted import calls, say
from tests.support.service import Answer
from tools_admin import error_texts

ERRORS = {"TryAgain", "Unavailable", "InDoubt", "NotConnected", "NotStarted"}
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
