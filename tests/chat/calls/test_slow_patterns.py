"""A pattern that is slow on one value stops nobody, and lets nothing through."""

import re
from typing import Annotated

import pytest
from pydantic import Field

from tests.support.scripted import calls, say
from tools_admin.exceptions import TryAgain
from tools_admin.sources.python import backend as python_backend

WORDS, NAME = "^([A-Za-z]+ ?)+$", "Alexandra Catherine Montgomery Fitzgerald O'Brien"
ENDLESS, ENDLESS_TEXT = "^(?=a)(a|a)+$", "a" * 60 + "!"


def note(world, text, **entry):
    world.set_catalog(add_note=entry)
    world.turn(calls(("add_note", {"text": text})), say("Finished."))


@pytest.mark.parametrize(
    ("pattern", "text", "told"),
    [(WORDS, NAME, "must match the pattern"), (ENDLESS, ENDLESS_TEXT, "took too long to check")],
)
def test_the_model_is_told_and_the_turn_ends(world, pattern, text, told):
    note(world, text, parameters={"properties": {"text": {"type": "string", "pattern": pattern}}})
    assert (world.statuses, world.last_text) == (["invalid"], "Finished.")
    assert told in world.told[0]["error"]


@pytest.mark.parametrize("then", ["deny", "two_staff", "run"])
@pytest.mark.parametrize("condition", [{"pattern": ENDLESS}, {"not": {"pattern": ENDLESS}}])
def test_a_rule_that_cannot_be_decided_denies(world, condition, then):
    note(world, ENDLESS_TEXT, rules=[{"when": {"text": condition}, "then": then}, {"then": "run"}])
    assert (world.statuses, world.service.ledger) == (["denied"], [])
    assert "could not be checked in time" in world.told[0]["error"]


def test_a_rule_that_backtracks_is_decided(world):
    note(
        world, NAME, rules=[{"when": {"text": {"pattern": WORDS}}, "then": "deny"}, {"then": "run"}]
    )
    assert world.statuses == ["done"]


@python_backend.tool(effect="read", bound={"name": "user.username"})
def greet(name: Annotated[str, Field(pattern=re.compile(WORDS))]) -> str:
    """Greets."""
    return f"Hello, {name}"


def test_a_compiled_pattern_of_a_python_tool(monkeypatch):
    monkeypatch.setattr(python_backend, "find", lambda path: python_backend.marked(greet))
    definition = python_backend.marked(greet).definition
    assert python_backend.call(definition, {"name": "Ann Lee"}, None) == "Hello, Ann Lee"
    with pytest.raises(TryAgain, match="name: does not match"):
        python_backend.call(definition, {"name": NAME}, None)
