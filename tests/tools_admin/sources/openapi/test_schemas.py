import pytest

from audit.lib.text import to_json
from tests.support.documents import TEXT, TEXTS, proposal, taking, tool
from tools_admin.definitions import schemas
from tools_admin.sources.openapi.schemas import BUDGET

NUMBER = {"type": "number"}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def parameters(body, **named):
    return tool(taking(body), components={"schemas": named}).parameters


@pytest.mark.parametrize(
    ("written", "offered"),
    [
        (TEXT | {"nullable": True}, {"type": ["string", "null"]}),
        ({"enum": ["a"], "nullable": True}, {"type": ["string", "null"], "enum": ["a", None]}),
        ({"anyOf": [TEXT, {"nullable": True}]}, {"type": ["string", "null"]}),
        ({"oneOf": [TEXT, NUMBER]}, {"anyOf": [TEXT, NUMBER]}),
        (NUMBER | {"minimum": 0, "exclusiveMinimum": True}, NUMBER | {"exclusiveMinimum": 0}),
        (NUMBER | {"maximum": 9, "exclusiveMaximum": False}, NUMBER | {"maximum": 9}),
        (TEXT | {"pattern": r"^\Qa\E$"}, TEXT),
        (TEXT | {"pattern": "^a+$", "xml": {}, "x-internal": 1}, TEXT | {"pattern": "^a+$"}),
        (NUMBER | {"maximum": "9.5", "minimum": "n/a"}, NUMBER | {"maximum": 9.5}),
        ({"anyOf": [TEXT, TEXTS]}, {"anyOf": [TEXT, TEXTS]}),
        ({"type": "array"}, {"type": "array", "items": {}}),
        ({"type": "object"}, {"type": "object", "properties": {}}),
        ({"const": "a"}, TEXT | {"enum": ["a"]}),
        (TEXT | {"enum": [1, 2], "default": 3}, TEXT | {"enum": ["1", "2"]}),
        (NUMBER | {"default": "5", "example": 2}, NUMBER | {"default": 5, "examples": [2]}),
        ({"allOf": [NUMBER | {"maximum": 5}, {"maximum": 9}]}, NUMBER | {"maximum": 5}),
    ],
)
def test_what_a_schema_becomes(written, offered):
    assert parameters({"properties": {"x": written}})["properties"]["x"] == offered


def test_all_of_is_merged_and_read_only_fields_are_left_out():
    base = {"properties": {"id": ref("Id"), "name": TEXT}, "required": ["id", "name"]}
    more = {"properties": {"name": {"maxLength": 5}, "age": NUMBER}, "required": ["age", "ghost"]}
    assert parameters({"allOf": [ref("Base"), more]}, Base=base, Id=TEXT | {"readOnly": True}) == {
        "type": "object",
        "properties": {"name": TEXT | {"maxLength": 5}, "age": NUMBER},
        "required": ["name", "age"],
    }


def test_the_variants_of_an_object_become_optional_fields():
    pet = {"properties": {"kind": TEXT}, "required": ["kind"], "oneOf": [ref("Cat")]}
    cat = {"allOf": [ref("Pet"), {"properties": {"lives": NUMBER}, "required": ["lives"]}]}
    schema = parameters(ref("Pet"), Pet=pet, Cat=cat)
    assert (schema["properties"], schema["required"]) == ({"kind": TEXT, "lives": NUMBER}, ["kind"])


def test_a_circular_schema_is_cut_but_still_takes_deep_values():
    node = {"properties": {"name": TEXT, "children": {"type": "array", "items": ref("Node")}}}
    schema = parameters(ref("Node"), Node=node)
    assert "Fields: name, children." in to_json(schema)
    assert not schemas.violations(schema, {"children": [{"children": [{"children": [{}]}]}]})
    assert schemas.violations(schema, {"children": [{"name": 1}]})


def test_a_schema_that_would_explode_stays_within_the_budget():
    levels = {f"L{n}": {"properties": dict.fromkeys("abcdef", ref(f"L{n + 1}"))} for n in range(30)}
    properties = parameters(ref("L0"), L30=TEXT, **levels)["properties"]
    assert len(to_json(properties)) <= BUDGET
    assert all(list(part["properties"]) == list("abcdef") for part in properties.values())


def test_too_many_arguments_are_a_reason():
    body = {"properties": {f"field_{number}": TEXT for number in range(700)}}
    assert "700 arguments do not fit" in proposal(taking(body)).problem
