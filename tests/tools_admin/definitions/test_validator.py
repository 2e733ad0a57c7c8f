"""A long value is decided: a check that took quadratic time would run out of it and refuse."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from tools_admin.definitions import schemas
from tools_admin.exceptions import CatalogError


@pytest.mark.parametrize(
    ("items", "are_unique"),
    [
        ([1, 1.0], False),
        ([0, -0.0], False),
        ([100, 1e2], False),
        ([{"a": 1, "b": [2]}, {"b": [2.0], "a": 1}], False),
        ([[1], [True], [1]], False),
        ([1, True, "1", [1], {"1": 1}, None, 0, False, "", [], {}], True),
        ([10**40, 10**40 + 1], True),
        ([["number", "1"], 1], True),
    ],
)
def test_items_are_compared_as_json(items, are_unique):
    assert schemas.fits({"uniqueItems": True}, items) == are_unique
    assert schemas.fits({"enum": items[:-1]}, items[-1]) != are_unique


def test_long_lists_are_decided():
    objects, codes = [{"a": n} for n in range(20_000)], [f"c{n}" for n in range(10_000)]
    assert schemas.fits({"uniqueItems": True, "minItems": 1}, objects)
    assert not schemas.fits({"uniqueItems": True}, [*objects, {"a": 7}])
    assert schemas.fits({"items": {"enum": codes}}, codes)
    assert schemas.fits({"items": {}, "unevaluatedItems": False, "minItems": 1}, [0] * 30_000)
    with pytest.raises(CatalogError, match="not valid JSON Schema"):
        schemas.check({"type": objects[:5000]}, "schema")


def schemas_of(inner):
    some = st.lists(inner, min_size=1, max_size=2)
    named = st.dictionaries(st.sampled_from("ab"), inner, max_size=2)
    single = ["additionalProperties", "items", "contains", "if", "then", "else", "not"]
    single += ["unevaluatedProperties", "unevaluatedItems"]
    keywords = dict.fromkeys(single, inner)
    keywords |= dict.fromkeys(["allOf", "anyOf", "oneOf", "prefixItems"], some)
    keywords |= dict.fromkeys(["properties", "patternProperties", "dependentSchemas"], named)
    pairs = st.one_of([st.tuples(st.just(name), part) for name, part in keywords.items()])
    return st.lists(pairs, max_size=3).map(dict)


LEAVES = st.sampled_from([{}, {"const": 1}, {"not": {}}])
VALUES = [[], [1], [1, 2], [2, 1, 1], {"a": 1}, {"a": 2, "b": 1}, {"ab": 1, "c": 2}]


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(schemas_of(st.recursive(LEAVES, schemas_of, max_leaves=4)))
def test_our_keywords_agree_with_the_librarys(schema):
    schema |= {"unevaluatedProperties": False, "unevaluatedItems": False}
    for value in VALUES:
        assert schemas.fits(schema, value) == Draft202012Validator(schema).is_valid(value), value
