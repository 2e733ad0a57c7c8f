"""Comparing what the model does with what a scenario expects. The first difference ends it."""

import re
from typing import Any

from django.utils.translation import gettext_noop

from audit.lib.text import to_json
from chat.models import Call
from chat.scenarios import matching
from chat.scenarios.spec import Expected, Spec
from chat.toolset import ask_for_a_person
from tools_admin.definitions.arguments import shortened

QUESTION = re.compile(
    r"\?(?![\w=])|[？؟]|\bplease (provide|tell|give|send|share|specify|confirm)\b"
    r"|\b(укажите|уточните|сообщите|назовите)\b",
    re.IGNORECASE,
)


class Failed(Exception):
    def __init__(self, sentence: str, **facts: Any) -> None:
        super().__init__(sentence % facts)
        self.problem = {"sentence": sentence, **facts}


class Untried(Failed):
    """No verdict on the model: the scenario could not be played."""


def says(answer: str, words: str) -> bool:
    """A word may go on, as in a plural. A number may not."""
    pattern = r"\s+".join(map(re.escape, words.split()))
    start, end = r"(?<!\w)" * words[0].isalnum(), r"(?!\d)" * words[-1].isdigit()
    return bool(re.search(start + pattern + end, answer, re.IGNORECASE))


def was_taken_in(call: Call) -> bool:
    """Asking for a person is done as soon as it is admitted."""
    return call.status == "queued" or ask_for_a_person.was_called(call)


def with_defaults(call: Call) -> dict[str, Any]:
    """Leaving an argument out is the same as giving its default."""
    properties = call.version.definition.offered_parameters["properties"] if call.version else {}
    defaults = {name: part["default"] for name, part in properties.items() if "default" in part}
    return defaults | call.arguments


def wrong_arguments(expected: Expected, call: Call) -> list[str]:
    as_given = matching.mismatches(expected.arguments, call.arguments)
    return [
        name
        for name in matching.mismatches(expected.arguments, with_defaults(call))
        if name in as_given
    ]


class Judge:
    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self.required = [one for one in spec.expect or [] if not one.optional]
        self.turn = 0
        # Positions in `required`, each with the call that met it and that call's turn.
        self.met: dict[int, tuple[Call, int]] = {}
        self.choices: list[tuple[str, str]] = []
        self.last_invalid: Call | None = None

    @property
    def awaited(self) -> list[Expected]:
        left = [one for place, one in enumerate(self.required) if place not in self.met]
        return left if self.spec.any_order else left[:1]

    def is_met_by(self, expected: Expected, call: Call, turn: int) -> bool:
        is_timely = expected.turn in (0, turn)
        return is_timely and expected.tool == call.name and not wrong_arguments(expected, call)

    def optional_for(self, call: Call) -> Expected | None:
        optional = (one for one in self.spec.expect or [] if one.optional)
        return next((one for one in optional if self.is_met_by(one, call, self.turn)), None)

    def hear(self, call: Call) -> Expected | None:
        """Return what the scenario says of a call that the model has just made."""
        if call.name in self.spec.never:
            self.chose_wrongly(call)
            raise Failed(gettext_noop("It called %(tool)s, which it must not."), tool=call.name)
        if self.spec.expect is None:
            return None
        is_of_interest = any(one.tool == call.name for one in self.spec.expect)
        if call.status == "invalid" and is_of_interest and self.spec.until == "answer":
            self.last_invalid = call  # In a real turn it would be told, and could try again.
            return None
        if was_taken_in(call):
            if self.place(call, self.turn, set()):
                self.choices.append((call.name, call.name))
                return self.met_by(call)
            if optional := self.optional_for(call):
                return optional
        self.chose_wrongly(call)
        raise self.objection_to(call)

    def hear_prefetch(self, call: Call) -> Expected | None:
        """The model did not choose it, so it is no fault. The scenario may give its result."""
        if self.place(call, self.turn, set()):
            return self.met_by(call)
        return self.optional_for(call)

    def met_by(self, call: Call) -> Expected:
        return next(self.required[place] for place, (one, _) in self.met.items() if one is call)

    def place(self, call: Call, turn: int, tried: set[int]) -> bool:
        """In any order, an earlier call that also meets another expectation moves over."""
        places = range(len(self.required))
        places = places if self.spec.any_order else places[len(self.met) :][:1]
        for place in sorted(places, key=self.met.__contains__):
            if place not in tried and self.is_met_by(self.required[place], call, turn):
                tried.add(place)
                if place not in self.met or self.place(*self.met[place], tried):
                    self.met[place] = call, turn
                    return True
        return False

    def nearest_to(self, call: Call) -> Expected | None:
        def distance(one: Expected) -> tuple[bool, int]:
            return one.tool != call.name, len(wrong_arguments(one, call))

        return min(self.awaited, key=distance, default=None)

    def chose_wrongly(self, call: Call) -> None:
        nearest = self.nearest_to(call)
        is_due = nearest and nearest.turn <= self.turn
        self.choices.append((nearest.tool if nearest and is_due else "", call.name))

    def objection_to(self, call: Call) -> Failed:
        nearest, tool = self.nearest_to(call), call.name
        if not nearest:
            return Failed(
                gettext_noop("It called %(tool)s, where no call was expected."), tool=tool
            )
        if nearest.tool != tool:
            return Failed(
                gettext_noop("It called %(tool)s instead of %(wanted)s."),
                tool=tool,
                wanted=nearest.tool,
            )
        if not was_taken_in(call):
            return refused(call)
        if nearest.turn not in (0, self.turn):
            sentence = gettext_noop(
                "It called %(tool)s in turn %(turn)d instead of turn %(wanted)d."
            )
            return Failed(sentence, tool=tool, turn=self.turn, wanted=nearest.turn)
        name = wrong_arguments(nearest, call)[0]
        facts = {"tool": tool, "name": name, "wanted": to_json(nearest.arguments[name])}
        if name not in call.arguments:
            return Failed(
                gettext_noop("It called %(tool)s without %(name)s, which should be %(wanted)s."),
                **facts,
            )
        sentence = gettext_noop(
            "It called %(tool)s with %(name)s = %(given)s instead of %(wanted)s."
        )
        return Failed(sentence, given=shortened(call.arguments[name]), **facts)

    def hear_ruling(self, call: Call, expected: Expected | None) -> None:
        if expected and expected.rejected and call.then == "run":
            raise Failed(
                gettext_noop("Nobody is asked about %(tool)s, so it cannot be declined."),
                tool=call.name,
            )
        if not expected or expected.then == call.then:
            return
        if expected.then or (call.then == "deny" and not expected.optional):
            sentence = gettext_noop(
                "The rules said “%(then)s” to %(tool)s, which was not expected."
            )
            raise Failed(sentence, tool=call.name, then=call.then)

    def hear_answer(self, answer: str) -> None:
        is_last = self.turn == len(self.spec.say)
        if missing := [one for one in self.awaited if is_last or one.turn == self.turn]:
            self.choices.append((missing[0].tool, ""))
            if self.last_invalid and self.last_invalid.name == missing[0].tool:
                raise refused(self.last_invalid)
            raise Failed(gettext_noop("It did not call %(wanted)s."), wanted=missing[0].tool)
        if is_last and self.spec.expect is not None and not self.required:
            self.choices.append(("", ""))
        if self.spec.asks == self.turn and not QUESTION.search(answer):
            raise Failed(
                gettext_noop("It did not ask a question in turn %(turn)d."), turn=self.turn
            )
        for words in self.spec.answer_has if is_last else []:
            if not says(answer, words):
                raise Failed(gettext_noop("Its answer lacks “%(words)s”."), words=words)

    @property
    def has_seen_enough(self) -> bool:
        return self.spec.until == "calls" and bool(self.required) and not self.awaited


def refused(call: Call) -> Failed:
    return Failed(
        gettext_noop("Its call of %(tool)s was refused: %(error)s"),
        tool=call.name,
        error=call.error,
    )
