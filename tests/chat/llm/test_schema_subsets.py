"""Schemas as Gemini's tools and Anthropic's structured outputs take them."""

import pytest

from chat.llm.apis.schema_subsets import for_anthropic, for_gemini

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}


def holding(**parts):
    return {"type": "object", "properties": parts}


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        (TEXT | {"pattern": "^A", "default": "A"}, TEXT | {"pattern": "^A", "default": "A"}),
        ({"const": "a"}, TEXT | {"enum": ["a"]}),
        ({"type": ["string", "null"]}, TEXT | {"nullable": True}),
        ({"oneOf": [TEXT, {"const": "a"}]}, {"anyOf": [TEXT, TEXT | {"enum": ["a"]}]}),
        (
            {"type": ["integer", "array"], "items": TEXT | {"$comment": "x"}},
            {"anyOf": [NUMBER, {"type": "array", "items": TEXT}]},
        ),
        (NUMBER | {"enum": [1, 2]}, NUMBER | {"description": 'Must also fit {"enum": [1, 2]}'}),
        (TEXT | {"enum": [""]}, TEXT | {"description": 'Must also fit {"enum": [""]}'}),
        (
            NUMBER | {"description": "Sum.", "exclusiveMinimum": 0},
            NUMBER | {"description": 'Sum. Must also fit {"exclusiveMinimum": 0}'},
        ),
        (
            holding(const=TEXT) | {"additionalProperties": False, "required": ["const", "other"]},
            holding(const=TEXT) | {"required": ["const"]},
        ),
    ],
)
def test_gemini(given, sent):
    assert for_gemini(holding(value=given)) == holding(value=sent)


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        (NUMBER | {"minimum": 1}, NUMBER),
        (TEXT | {"const": "a"}, {"enum": ["a"]}),
        ({"oneOf": [TEXT, NUMBER]}, {"anyOf": [TEXT, NUMBER]}),
        ({"type": ["string", "null"], "maxLength": 3}, {"anyOf": [TEXT, {"type": "null"}]}),
        ({"type": "array", "items": TEXT, "minItems": 2}, {"type": "array", "items": TEXT}),
    ],
)
def test_anthropic(given, sent):
    closed = {"required": [], "additionalProperties": False}
    assert for_anthropic(holding(value=given)) == holding(value=sent) | closed


@pytest.mark.parametrize(
    "given",
    [
        {},
        {"type": "object"},
        {"type": "array", "items": {}},
        {"enum": [[1]]},
        {"allOf": [TEXT]},
        holding(a=TEXT) | {"additionalProperties": TEXT},
        holding(a=TEXT) | {"required": ["b"]},
        holding(**{f"p{n}": TEXT for n in range(24)}),
    ],
)
def test_what_anthropic_cannot_hold_an_answer_to(given):
    assert for_anthropic(holding(value=given)) is None
