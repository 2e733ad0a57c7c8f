"""Schemas as the TypeScript SDK and Pydantic write them."""

from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, Field

from tools_admin.definitions import arguments
from tools_admin.sources.mcp.proposals import proposals

TEXT, WHOLE, NULL = {"type": "string"}, {"type": "integer"}, {"type": "null"}
BOX = {"type": "object", "properties": {"width": WHOLE, "note": TEXT}, "required": ["width"]}


def proposed(schema):
    (found,) = proposals([{"name": "t", "inputSchema": schema}], [])
    return found


def taking(part, **top):
    siblings = {"box": BOX, "a/b": {"type": "array", "items": [WHOLE]}}
    found = proposed({"type": "object", "properties": siblings | {"a": part}, **top})
    assert found.problem == ""
    return found.definition


@pytest.mark.parametrize(
    ("part", "right", "wrong"),
    [
        ({"$ref": "#/properties/box"}, {"width": 1}, {}),
        ({"$ref": "#/properties/box/properties/width", "description": "Wide"}, 1, "x"),
        ({"$ref": "#/properties/a~1b/items/0"}, 1, "x"),
        ({"allOf": [{"$ref": "#/definitions/__schema0"}]}, 1, 0),
        ({"type": "array", "items": [WHOLE, TEXT], "maxItems": 2}, [1, "x"], ["x", 1]),
        ({"type": "array", "items": [WHOLE], "additionalItems": TEXT}, [1, "x"], [1, 2]),
        ({"type": "array", "items": [WHOLE], "additionalItems": False}, [1], [1, 2]),
        ({"type": "number", "maximum": 5, "exclusiveMaximum": True}, 4.5, 5),
        ({"type": "number", "maximum": 5, "exclusiveMaximum": False}, 5, 6),
        ({"dependencies": {"card": ["cvc"]}}, {"card": 1, "cvc": 2}, {"card": 1}),
        ({"dependencies": {"card": {"required": ["cvc"]}}}, {"cvc": 2}, {"card": 1}),
        (TEXT | {"pattern": r"^\p{Lu}\p{Letter}+$"}, "Ёж", "ёж"),
        (TEXT | {"pattern": r"^[\p{Script=Cyrillic}\p{sc=Han}]+$"}, "я金", "z"),
        (TEXT | {"pattern": r"^(\p{Extended_Pictographic}|\p{Emoji_Component})+$"}, "👍🏽", "a"),
    ],
)
def test_a_schema_is_taken_with_its_meaning(part, right, wrong):
    positive = {"type": "number", "minimum": 0, "exclusiveMinimum": True}
    tool = taking(part, definitions={"__schema0": positive})
    assert arguments.validated(tool, {"a": right}) == {"a": right}
    with pytest.raises(arguments.BadArguments):
        arguments.validated(tool, {"a": wrong})


@pytest.mark.parametrize(
    ("reference", "problem"),
    [
        ("#", "circular"),
        ("#/properties/b", "is not in this schema"),
        ("#/required/x", "is not in this schema"),
        ("#/required/0", "is not in this schema"),
        ("#anchor", "is not in this schema"),
        ("#/x-parts", "not valid JSON Schema"),
    ],
)
def test_a_reference_that_cannot_be_written_out_is_named(reference, problem):
    schema = {"properties": {"a": {"$ref": reference}}, "required": ["a"], "x-parts": {"type": 1}}
    assert problem in proposed(schema).problem


@pytest.mark.parametrize(
    ("part", "given", "meant"),
    [
        ({"anyOf": [BOX, NULL]}, {"width": "5", "note": None}, {"width": 5}),
        ({"anyOf": [BOX, NULL]}, '{"width": "5"}', {"width": 5}),
        ({"anyOf": [BOX, NULL]}, None, None),
        ({"anyOf": [{"not": {}}, BOX]}, {"width": "5"}, {"width": 5}),
        ({"oneOf": [{"type": "array", "items": WHOLE}, NULL]}, ["5"], [5]),
        ({"allOf": [BOX]}, {"width": "5"}, {"width": 5}),
        ({"anyOf": [WHOLE, TEXT, NULL]}, "5", "5"),
        ({"type": "array", "items": [WHOLE, TEXT]}, ["5", "5"], [5, "5"]),
        ({"type": "object", "additionalProperties": WHOLE}, {"x": "5"}, {"x": 5}),
    ],
)
def test_values_are_converted_at_any_depth(part, given, meant):
    assert arguments.validated(taking(part), {"a": given}) == {"a": meant}


def test_a_value_with_two_readings_is_not_guessed():
    choices = [{"properties": {"x": WHOLE, "y": TEXT}}, {"properties": {"x": TEXT, "y": WHOLE}}]
    with pytest.raises(arguments.BadArguments):
        arguments.validated(taking({"anyOf": choices}), {"a": {"x": "1", "y": "2"}})


def test_a_pydantic_model_with_a_tagged_union():
    class Crate(BaseModel):
        kind: Literal["crate"]
        size: tuple[int, int]

    class Bag(BaseModel):
        kind: Literal["bag"]
        size: str

    class Order(BaseModel):
        packing: Annotated[Crate | Bag, Field(discriminator="kind")] | None = None

    tool = proposed(Order.model_json_schema()).definition
    given = {"packing": {"kind": "crate", "size": ["1", 2]}}
    assert arguments.validated(tool, given) == {"packing": {"kind": "crate", "size": [1, 2]}}
