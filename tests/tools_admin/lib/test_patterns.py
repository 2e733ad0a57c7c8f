import json

import pytest

from tests.support.documents import taking, tool
from tools_admin.definitions import arguments, schemas, validator
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.exceptions import CatalogError
from tools_admin.lib import patterns

NAME = "Alexandra Catherine Montgomery Fitzgerald O'Brien"
# No engine that can look ahead decides this in a lifetime.
ENDLESS, ENDLESS_TEXT = "^(?=a)(a|a)+$", "a" * 60 + "!"


def refusal(part, value):
    """What the model is told of this argument. Empty if it is taken."""
    parameters = schemas.normalised({"properties": {"x": part}})
    definition = Definition(name="a", description="A.", parameters=parameters)
    try:
        arguments.validated(definition, arguments.parse(json.dumps({"x": value})))
    except arguments.BadArguments as error:
        return str(error)
    return ""


MEANINGS = [
    (r"^\d+$", "12", "١٢"),
    (r"^[\d.]+$", "1.2", "１.2"),
    (r"^[^\D]$", "1", "١"),
    (r"^\w+$", "a_1", "é"),
    (r"^[\W]$", "é", "a"),
    (r"\bcat\b", "écat", "scat"),
    (r"^\s$", "\ufeff", "\x85"),
    (r"^[\S]$", "\x1c", "\xa0"),
    (r"^\p{Lu}\p{Ll}+$", "Ёж", "ёж"),
    (r"^[\p{Script=Greek}\d]+$", "α1", "a1"),
    (r"^a$", "a", "a\n"),
    (r"^a.b$", "a😀b", "a\rb"),
    (r"^[^]$", "\n", ""),
    (r"^a[]?$", "a", "a]"),
    (r"^\u{1F600}\ud83d\ude00\cJ$", "😀😀\n", "😀"),
    (r"^(?<q>['])?a\k<q>$", "a", "'a"),
    (r"^/users/{id}$", "/users/{id}", "/users/"),
    (r"^[$]\$$", "$$", "$"),
    (r"^(?=.*\d)(?!.*x).{3,}(?<!-)$", "ab1", "a1-"),
    # As Python writes them.
    (r"(?i)^inv-\d+\Z", "INV-1", "INV-"),
    (r"(?i)^[\W_]\W$", "--", "k-"),
    (r"(?s)\A(?P<a>.)(?P=a){,2}$", "\n\n", "ab"),
    ("(?x) ^ a{2}  # two (or [more\n b $", "aab", "aa b"),
    (r"^[^]a]++$", "b", "]"),
    (r"^.{1,100000}$", "a" * 5000, ""),
]


@pytest.mark.parametrize(("pattern", "right", "wrong"), MEANINGS, ids=[one[0] for one in MEANINGS])
def test_a_pattern_means_what_json_schema_says(pattern, right, wrong):
    assert not refusal({"pattern": pattern}, right)
    assert "must match the pattern" in refusal({"pattern": pattern}, wrong)
    for closing in "additionalProperties", "unevaluatedProperties":
        named = {"patternProperties": {pattern: {"const": 1}}, closing: False}
        assert not refusal(named, {right: 1})
        assert refusal(named, {right: 2})
        assert refusal(named, {wrong: 1})
    assert refusal({"propertyNames": {"pattern": pattern}}, {wrong: 1})


@pytest.mark.parametrize(
    "pattern", ["^([A-Za-z]+ ?)+$", "^([A-Za-z]{1,20} ?){1,10}$", r"^(\w|[a-z]|\s)+\b$"]
)
def test_a_pattern_that_backtracks_is_still_decided(pattern):
    dialect = {"$schema": "http://json-schema.org/draft-07/schema#"}
    assert "must match the pattern" in refusal(dialect | {"pattern": pattern}, NAME)
    assert not refusal({"pattern": pattern}, NAME.replace("'", ""))
    assert refusal({"patternProperties": {pattern: {}}, "additionalProperties": False}, {NAME: 1})
    assert not refusal({"not": {"pattern": pattern}}, NAME)


@pytest.mark.parametrize(
    "part",
    [
        {"pattern": ENDLESS},
        {"not": {"pattern": ENDLESS}},
        {"if": {"pattern": ENDLESS}, "then": False},
        {"oneOf": [{}, {"pattern": ENDLESS}]},
    ],
)
def test_what_cannot_be_decided_is_not_allowed(part):
    assert refusal(part, ENDLESS_TEXT)
    with pytest.raises(patterns.Undecided):
        schemas.fits(part, ENDLESS_TEXT)


def test_the_matches_of_one_call_share_their_time():
    slow = {"items": {"not": {"pattern": "^(a|a)+$"}}}
    assert not refusal(slow, [ENDLESS_TEXT] * 2)
    assert refusal(slow, [ENDLESS_TEXT] * 2000)


def test_all_the_checks_of_one_call_share_their_time():
    many = {"items": {"allOf": [{"minimum": -number} for number in range(300)]}}
    assert not refusal(many, [1] * 10)
    assert refusal(many, [1] * 60_000)


def test_converting_stops_when_a_calls_time_is_up(monkeypatch):
    monkeypatch.setattr(validator, "ALL_CHECKS", -1)
    with validator.time_limit():
        assert arguments.converted({"items": {"allOf": [{"type": "integer"}]}}, ["5"]) == ["5"]
    assert "took too long" in refusal({"type": "integer"}, "5")


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("(a", "not closed"),
        ("[a", "not complete"),
        (r"\p{Nothing}", "unknown property"),
        (r"\q", "bad escape"),
        ("(?R)", "not known"),
        ("((a{1000}){1000}){1000}", "too large"),
        ("(" * 30 + "a" + ")+" * 30, "too large"),
        ("(" * 5000 + ")" * 5000, "too deep"),
    ],
    ids=lambda value: value[:20],
)
def test_a_pattern_that_cannot_be_used_is_refused_with_the_cause(pattern, cause):
    for part in {"pattern": pattern}, {"patternProperties": {pattern: {}}}:
        with pytest.raises(CatalogError, match=cause):
            refusal(part, "a")


def test_an_imported_pattern_is_kept_and_its_samples_cannot_hold_up_the_import():
    fields = {
        "name": {"type": "string", "pattern": r"^(\p{L}+ ?)+$", "example": NAME, "default": "Ёж"},
        "code": {"type": "string", "pattern": ENDLESS, "example": ENDLESS_TEXT},
    }
    assert tool(taking({"properties": fields})).parameters["properties"] == {
        "name": {"type": "string", "pattern": r"^(\p{L}+ ?)+$", "default": "Ёж"},
        "code": {"type": "string", "pattern": ENDLESS},
    }


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("date-time", "2030-01-01T00:00:00Z", "2030-01-01T00:00:00Z\n"),
        ("time", "10:00:00Z", "10:00:00Z\n"),
        ("uuid", "11111111-1111-1111-1111-111111111111", "١1111111-1111-1111-1111-111111111111"),
    ],
)
def test_a_format_takes_no_final_newline_and_no_other_digits(name, right, wrong):
    assert not refusal({"format": name}, right)
    assert "must be in the format" in refusal({"format": name}, wrong)
