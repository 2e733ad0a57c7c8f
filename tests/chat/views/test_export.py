"""An export holds what came of each call."""

import json

from chat.rendering import markdown
from chat.views import export
from tests.support.scripted import calls, say
from tests.support.service import Answer


def exported(world, answer):
    """The call in the JSON export, and the whole Markdown one."""
    world.service.answer = lambda request: answer
    world.turn(calls(("get_order", {"order_id": "A-1"})), say("Ok"))
    text = export.as_json(world.conversation)
    [call] = [call for message in json.loads(text)["messages"] for call in message["calls"]]
    assert "C-1" not in text
    return call, export.as_markdown(world.conversation)


def test_a_result_is_exported_and_stays_text(world):
    result = {"items": [{"name": "Kettle", "count": 2}], "note": "a\n```\n[b](https://a.example)"}
    call, text = exported(world, result)
    assert call["result"] == result
    assert "> Items:\n>   - Name: Kettle\n>     Count: 2\n" in text
    assert "<a" not in markdown.render(text)


def test_an_error_is_exported_without_the_advice_for_the_model(world):
    call, text = exported(world, Answer({"error": "Lost parcel"}, 404))
    assert call.keys() == {"tool", "arguments", "status", "error"}
    assert ("Lost parcel" in call["error"], "Lost parcel" in text) == (True, True)


def test_a_long_result_is_exported_whole(world):
    rows = [f"Row {number}" for number in range(5000)]
    call, text = exported(world, rows)
    assert [row for page in call["result_pages"] for row in page] == rows
    assert (text.count("> - Row "), "read_more" in text) == (5000, False)
