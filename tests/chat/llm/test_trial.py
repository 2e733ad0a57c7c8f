"""What an administrator is told about a model."""

import threading

import pytest

from chat.llm import errors
from chat.llm.client import connect
from chat.llm.protocol import Usage
from chat.providers import probe
from tests.support.scripted import calls, chunk, fail, raw, say

CALL = calls((probe.TOOL.name, {"parcel_id": probe.PARCEL}))
ANSWER = say("It is in ", f"locker {probe.LOCKER}.")


def tried(server, *steps, preset="other"):
    server.script(*steps)
    return probe.run(connect(server.url, "", "m", preset))


def complaints(result):
    return [finding for finding in result.findings if finding.level != "works"]


@pytest.mark.parametrize("preset", ["other", "openai"])
def test_a_good_model(server, preset):
    result = tried(server, CALL, ANSWER, CALL, preset=preset)
    assert [finding.level for finding in result.findings] == ["works"] * 6
    assert [size for size, _, _ in result.steps] == list(map(len, server.bodies))
    assert result.steps[1][1:] == (len("It is in locker 731."), Usage(10, None, 5))
    assert [probe.LOCKER.encode() in body for body in server.bodies[::2]] == [False, False]


@pytest.mark.parametrize(
    ("steps", "level", "words"),
    [
        ([fail(401, "No")], "fails", "“API key”"),
        ([fail(404, "Not Found")], "fails", "“Address”"),
        ([fail(400, "Unsupported value: temperature")], "fails", "“Temperature”"),
        ([fail(422, "Extra input: stream_options")], "fails", "“Ask for token counts”"),
        ([raw(chunk({}, "length"))], "fails", "“Longest reply”"),
        ([say("<tool_call>")], "fails", "tool parser"),
        ([say("No idea."), CALL], "fails", "did not call"),
        ([calls((probe.TOOL.name, "{")), CALL], "fails", "wrong name or arguments"),
        ([CALL, say("No ", "idea."), CALL], "fails", "did not use"),
        ([CALL, say(probe.LOCKER), CALL], "warning", "one piece"),
        ([CALL, ANSWER, say("Morning!")], "warning", "ignored"),
        (
            [CALL, ANSWER, fail(400, "No tool_choice")],
            "warning",
            "“Can be made to call a tool” off",
        ),
        ([CALL, ANSWER, fail(429, "Slow down")], "warning", "not known"),
    ],
)
def test_each_fault_is_one_finding(server, steps, level, words):
    [finding] = complaints(tried(server, *steps))
    assert finding.level == level
    assert words in finding.sentence + finding.advice
    assert len(server.requests) == len(steps)


def test_missing_counts_are_a_warning(server):
    result = tried(server, raw(chunk({"content": "No idea."}, "stop")), CALL)
    assert "“Ask for token counts” on" in complaints(result)[-1].advice


def test_a_call_is_not_forced_on_a_model_that_is_known_not_to_take_it(server):
    result = tried(server, CALL, ANSWER, preset="ollama")
    assert [finding.sentence for finding in complaints(result)] == [errors.CANNOT_FORCE.sentence]
    assert len(result.steps) == len(server.requests) == 2


def test_only_failures_that_cost_something_are_steps(server):
    assert tried(server, fail(500, "Down")).steps == []
    assert [step[1:] for step in tried(server, raw(chunk({"content": "Hal"}))).steps] == [
        (3, Usage())
    ]


def test_what_was_written_is_counted_in_characters_shown_or_not(server):
    half = chunk({"reasoning_content": "Так"}) + chunk({"content": "Да"})
    assert tried(server, raw(half)).steps[0][1] == 5
    assert tried(server, say("Не знаю"), CALL).steps[0][1] == 7


def test_a_silent_model_is_given_up_on(server, monkeypatch):
    monkeypatch.setattr(probe, "TOTAL_SECONDS", 0.1)
    release = threading.Event()
    [finding] = tried(server, say(release)).findings
    release.set()
    assert (finding.level, finding.sentence) == ("fails", errors.TOO_SLOW.sentence)


@pytest.mark.parametrize(
    ("is_said_to_see", "step", "found"),
    [
        (True, say(probe.NUMBER_IN_PICTURE), [("works", "")]),
        (False, say(probe.NUMBER_IN_PICTURE), [("warning", "Turn “Sees pictures” on.")]),
        (True, say("I cannot tell."), [("warning", "Turn “Sees pictures” off.")]),
        (
            True,
            fail(500, "image input is not supported"),
            [("warning", "Turn “Sees pictures” off.")],
        ),
        (True, fail(429, "Slow down"), [("warning", errors.THROTTLED.sentence)]),
        (False, fail(400, "Unknown variant image_url"), []),
    ],
)
def test_it_is_shown_a_picture(server, is_said_to_see, step, found):
    server.script(CALL, ANSWER, CALL, step)
    result = probe.run(connect(server.url, "", "m", "other"), is_said_to_see)
    assert [(one.level, one.advice) for one in result.findings[6:]] == found
    text, picture = server.requests[-1]["messages"][0]["content"]
    assert probe.NUMBER_IN_PICTURE not in text["text"]
    assert picture["image_url"]["url"].startswith("data:image/jpeg;base64,/9j/")
