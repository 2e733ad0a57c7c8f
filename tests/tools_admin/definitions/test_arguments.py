import json

import pytest
from django.utils import translation

from tools_admin.definitions import arguments, schemas
from tools_admin.definitions.tool_and_agent import Definition

PROPERTIES = {
    "id": {"type": "string", "pattern": "^A-[0-9]+$"},
    "limit": {"type": "integer", "maximum": 50},
    "price": {"type": "number", "multipleOf": 0.01},
    "tags": {"type": "array", "items": {"enum": ["a", "б"]}},
    "note": {"type": "string"},
    "day": {"type": "string", "format": "date"},
    "urgent": {"type": "boolean"},
}


def check(text, **schema):
    parameters = schemas.normalised({"properties": PROPERTIES, **schema})
    tool = Definition(name="t", description="d", parameters=parameters, bound={"who": "user.id"})
    return arguments.validated(tool, arguments.parse(text))


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("", {}),
        ("null", {}),
        ('"null"', {}),
        (json.dumps('{"limit": 5}'), {"limit": 5}),
        ('{"limit": "5", "tags": "[\\"a\\"]", "note": null}', {"limit": 5, "tags": ["a"]}),
        ('{"limit": 5.0, "urgent": "true"}', {"limit": 5, "urgent": True}),
        ('{"note": "007", "price": "19.99"}', {"note": "007", "price": 19.99}),
    ],
)
def test_arguments_are_read_as_meant(text, meant):
    assert json.dumps(check(text)) == json.dumps(meant)


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ('{"limit":1}{"limit":2}', "not one valid JSON object"),
        ('{"price": NaN}', "not a finite number"),
        ('{"price": 1e999}', "not a finite number"),
        ("[1]", "must be one JSON object"),
        ("[" * 5000, "nested deeper"),
        ('{"limit": 51}', "limit must be at most 50, but was 51."),
        ('{"limit": "5.5"}', 'limit must be of type integer, but was "5.5".'),
        ('{"price": "0.10000000000000000001"}', "price must be a multiple of 0.01"),
        ('{"price": 0.001}', "price must be a multiple of 0.01"),
        ('{"tags": ["c"]}', 'tags.0 must be one of ["a", "б"], but was "c".'),
        ('{"id": "A-1\\n"}', "id must match the pattern ^A-[0-9]+$"),
        ('{"day": "tomorrow"}', "day must be in the format date"),
        ('{"colour": 1}', 'no argument called "colour". Allowed arguments: id, limit,'),
    ],
)
def test_a_bad_argument_says_which_why_and_what_is_allowed(text, error):
    with translation.override("ru"):
        with pytest.raises(arguments.BadArguments) as raised:
            check(text)
        assert error in str(raised.value)
        assert raised.value.translated != str(raised.value)


def test_each_problem_is_told_in_the_readers_language():
    with pytest.raises(arguments.BadArguments) as raised:
        check('{"limit": 51}', required=["id"])
    assert raised.value.translated == str(raised.value)
    with translation.override("ru"):
        assert raised.value.translated == (
            "limit: нужно не больше 50, а указано 51. Не указаны обязательные значения: id."
        )


def test_missing_arguments_are_all_named_once():
    with pytest.raises(arguments.BadArguments) as raised:
        check("{}", required=["id", "day"])
    assert str(raised.value) == "Required but missing: id, day."


def test_an_open_schema_still_keeps_bound_names_out():
    assert check('{"colour": 1}', additionalProperties=True) == {"colour": 1}
    for name in ["who", "WHO", "Price"]:
        with pytest.raises(arguments.BadArguments):
            check(json.dumps({name: 1}), additionalProperties=True)
