from datetime import date

import pytest

from chat.llm.builtin.arguments.candidates import candidates
from chat.llm.builtin.arguments.choices import named_choices
from chat.llm.builtin.arguments.grammar import quotation_grammar
from chat.llm.builtin.arguments.parameters import Parameter, nest, parameters_of

A_WEDNESDAY = date(2025, 6, 11)
ORDER = {"pattern": "^A-[0-9]+$"}
DATE = {"format": "date"}


@pytest.mark.parametrize(
    ("name", "schema", "text", "values"),
    [
        ("order", ORDER, "Is it a-1, #A-22 or B-3? A-1.", ["A-1", "A-22"]),
        ("order", ORDER, "order 1024", []),
        ("airport", {"pattern": "^[A-Z]{3}$"}, "the way to LIS", ["LIS"]),
        ("post", {"pattern": r"^[A-Z]+\d \d[A-Z]{2}$"}, "at LS1 4AB now", ["LS1 4AB"]),
        ("case_id", {"pattern": "(unclosed"}, "see #x12", ["x12"]),
        ("n", {"type": "number"}, "$1,200.50 for A-7, two of them", [1200.5, 2]),
        ("n", {"type": "integer"}, "4 of us, 1.5 kg, on 3 May at 7pm", [4]),
        ("amount", {"type": "number"}, "it came 3 days ago", []),
        ("day", DATE, "2025-02-30 or 2025-07-01", ["2025-07-01"]),
        ("day", DATE, "tomorrow or Monday", ["2025-06-12", "2025-06-16"]),
        ("day", DATE, "Friday 2nd of January", ["2026-01-02"]),
        ("day", DATE, "2 to 6 August", ["2025-08-02", "2025-08-06"]),
        ("day", DATE, "August 2-6, 2027", ["2027-08-02", "2027-08-06"]),
        ("month", {"description": "As YYYY-MM."}, "for March", ["2025-03"]),
        ("at", {"description": "HH:MM"}, "12am, 7:30 pm, noon", ["00:00", "19:30", "12:00"]),
        ("at", {"format": "date-time"}, "today at 9am", ["2025-06-11T09:00:00"]),
        ("email", {}, "Write to jo.b@example.com.", ["jo.b@example.com"]),
        ("phone", {}, "It is +44 20 7946 0000.", ["+44 20 7946 0000"]),
    ],
)
def test_candidates_are_what_was_typed(name, schema, text, values):
    found = candidates(Parameter(name, schema, True), text, A_WEDNESDAY)
    assert [candidate.value for candidate in found] == values


@pytest.mark.parametrize(
    ("members", "text", "named"),
    [
        (["wrong_item", "damaged"], "You sent the wrong items", ["wrong_item"]),
        (["high", "very_high"], "make it very high", ["very_high"]),
        (["checking", "savings"], "Check my balance", []),
        (["A", "B"], "a seat in B", ["B"]),
        (["USD", "EUR"], "about $5", ["USD"]),
    ],
)
def test_enum_members_that_are_spelled_out(members, text, named):
    assert named_choices(Parameter("x", {"enum": members}, True), text) == named


def test_references_unions_lists_and_objects_are_flattened():
    schema = {
        "$defs": {"Place": {"properties": {"city": {"type": "string"}}, "required": ["city"]}},
        "properties": {
            "size": {"anyOf": [{"type": "null"}, {"type": "integer"}]},
            "to": {"$ref": "#/$defs/Place"},
            "tags": {"type": "array", "items": {"enum": ["a"]}},
            "itself": {"$ref": "#"},
        },
        "required": ["to"],
    }
    assert [(p.name, p.kind, p.is_required, p.is_list) for p in parameters_of(schema)] == [
        ("to/city", "text", True, False),
        ("size", "integer", False, False),
        ("tags", "choice", False, True),
    ]
    assert nest({"to/city": "York", "size": 2}) == {"to": {"city": "York"}, "size": 2}


def test_a_quotation_is_a_run_of_whole_words():
    assert quotation_grammar("to O'Hare now").splitlines() == [
        r'root ::= " \"" (p0 | p1 | p4) "\""',
        'p0 ::= "to" (" " p1)?',
        'p1 ::= "O" ("" p2)',
        'p2 ::= "\'" ("" p3)',
        'p3 ::= "Hare" (" " p4)?',
        'p4 ::= "now"',
    ]
