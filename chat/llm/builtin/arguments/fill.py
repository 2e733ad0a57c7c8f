"""Find a tool's arguments in a message. A value is typed by the user or listed in the schema."""

import re
from collections.abc import Sequence
from datetime import date
from typing import Any

from chat.llm.builtin.arguments.candidates import Candidate, candidates, looks_like_code
from chat.llm.builtin.arguments.choices import (
    MOST_OPTIONS,
    hinted_choice,
    mentioned_flag,
    named_choices,
)
from chat.llm.builtin.arguments.fill_prompt import NOT_SAID, fill_prompt, spelled
from chat.llm.builtin.arguments.free_text import quote
from chat.llm.builtin.arguments.lists import names, series
from chat.llm.builtin.arguments.parameters import Parameter, parameters_of
from chat.llm.builtin.runtime.engine import Engine, Prompt
from chat.llm.builtin.words import clip, stems, words
from chat.llm.protocol import ToolSpec

LONGEST_MESSAGE = 700
MOST_OPTIONAL = 10  # Each may cost a question to the model.
_NUMERIC = {"integer", "number"}
_CURRENCY = re.compile(r" ?(?:dollars?|euros?|pounds?|bucks|usd|eur|gbp)\b", re.IGNORECASE)
_RANKING = re.compile(r"\b(?:last|latest|recent|first|top) $", re.IGNORECASE)
_LEAD_IN = re.compile(r"(?:it['’]?s|it is|(?:the|my) [\w ]{1,30}? is|(?:\w+ it )?to) ", re.I)


class Form:
    """One tool's parameters, filled from one message."""

    def __init__(self, engine: Engine, tool: ToolSpec, message: str, today: date) -> None:
        self._engine = engine
        self._tool = tool
        self._message = clip(message, LONGEST_MESSAGE)
        self._today = today
        declared = parameters_of(tool.parameters)
        self._parameters = declared[: sum(p.is_required for p in declared) + MOST_OPTIONAL]
        self._values: dict[str, Any] = {}
        self._taken: list[Candidate] = []

    def fill(
        self, known: dict[str, Any] | None = None, asked: Parameter | None = None
    ) -> list[dict[str, Any]]:
        """One set of values for each call: "A-1 and A-2" is two.

        When the message answers our question about `asked`, `known` is what we had before.
        """
        self._values = dict(known or {})
        if asked and (value := self._answer(asked)) is not None:
            self._values[asked.name] = value
        # What needs no judgement goes first, so that nothing else takes its words.
        for find in (self._evident, self._judged):
            for parameter in self._open():
                if (value := find(parameter)) is not None:
                    self._values[parameter.name] = value
        return self._spread(known or {})

    def _answer(self, asked: Parameter) -> Any:
        if asked.kind == "text":
            start = lead.end() if (lead := _LEAD_IN.match(self._message)) else 0
            text = self._message[start:].removesuffix("please").strip(' ,.!"')
            return self._take(Candidate(text, 0, len(self._message))) if text else None
        if asked.kind == "boolean" and (said := {"yes", "no"} & set(words(self._message)[:1])):
            return "yes" in said
        if asked.kind == "choice":
            return next(iter(named_choices(asked, self._message)), None)
        found = self._free(asked)
        return self._take(found[0]) if len(found) == 1 else None

    def _evident(self, parameter: Parameter) -> Any:
        if parameter.kind == "choice":
            return self._evident_choice(parameter)
        if parameter.kind == "boolean":
            return mentioned_flag(self._engine, self._tool, parameter, self._message)
        found, rivals = self._free(parameter), self._rivals(parameter)
        if not found:
            return None
        if parameter.kind in _NUMERIC:
            labelled = [c for c in found if self._is_labelled(parameter, c)]
            if len(labelled) == 1 and not any(self._is_labelled(p, labelled[0]) for p in rivals):
                return self._take(labelled[0])
            if not parameter.is_required:
                return None
        if parameter.kind == "code" and not all(looks_like_code(c.value) for c in found):
            return None
        if parameter.kind in {"date", "time", "date-time"} and len(found) > len(rivals):
            return self._take(found[0])  # A start is typed, and declared, before its end.
        if not rivals and (parameter.is_list or series(self._message, found[0], found) == found):
            return self._take(found[0])
        return None

    def _evident_choice(self, parameter: Parameter) -> Any:
        if len(parameter.choices) == 1 and parameter.is_required:
            return parameter.choices[0]
        named = named_choices(parameter, self._message)
        others = [other for other in self._parameters if other is not parameter]
        if any(member in other.choices for other in others for member in named):
            return None
        return named[0] if len(named) == 1 or (named and self._takes_several(parameter)) else None

    def _judged(self, parameter: Parameter) -> Any:
        engine, tool, prompt = self._engine, self._tool, self._prompt(parameter)
        if parameter.kind == "text":
            chosen = [Candidate(value, 0, 0) for value in self._values.values()]
            text = quote(engine, prompt, tool, parameter, self._message, self._taken + chosen)
            return text and self._take(text)
        if parameter.kind == "choice":
            if not (named := named_choices(parameter, self._message)):
                return hinted_choice(engine, prompt, tool, parameter, self._message)
            unused = [member for member in named if member not in self._values.values()]
            peers = [other for other in self._open() if other.choices == parameter.choices]
            return self._choose(parameter, unused, is_given=len(unused) >= len(peers))
        found = self._free(parameter)
        is_given = parameter.is_required and len(found) > len(self._rivals(parameter))
        if parameter.kind == "code" and (codes := [c for c in found if looks_like_code(c.value)]):
            found = codes
        elif parameter.kind == "code":
            found = [c for c in found if stems(c.value) - stems(f"{tool.name} {parameter.name}")]
            is_given = False
        value = self._choose(parameter, [c.value for c in found], is_given)
        return next((self._take(c) for c in found if c.value == value), None)

    def _choose(self, parameter: Parameter, options: Sequence[Any], is_given: bool) -> Any:
        options = options[:MOST_OPTIONS]
        if len(options) <= int(is_given):
            return next(iter(options), None)
        answers = [*map(spelled, options), NOT_SAID]
        *chances, absent = self._engine.rank(self._prompt(parameter), answers)
        # What was typed is mostly meant for something, but a wrong sum of money is costly.
        doubt = 0.5 if parameter.is_money else 0.85 if parameter.is_required else 0.75
        return options[chances.index(max(chances))] if is_given or absent < doubt else None

    def _rivals(self, parameter: Parameter) -> list[Parameter]:
        """Other open parameters with as good a claim on the same words."""

        def claim(one: Parameter) -> tuple[bool, bool]:
            is_loose = one.kind in _NUMERIC or (one.kind == "code" and not one.pattern)
            return not is_loose, one.is_required

        found = self._free(parameter)
        return [
            other
            for other in self._open()
            if other is not parameter
            and claim(other) >= claim(parameter)
            and any(mine.overlaps(theirs) for mine in found for theirs in self._free(other))
        ]

    def _is_labelled(self, parameter: Parameter, number: Candidate) -> bool:
        """As in "room 12", "3 nights", or "$5" for an amount."""
        before, after = self._message[: number.start], self._message[number.end :]
        own = stems(parameter.name)
        if before.endswith(("$", "€", "£")) or _CURRENCY.match(after):
            return parameter.is_money
        if own & stems("limit count") and _RANKING.search(before):
            return True
        return bool(own & stems(" ".join(before.split()[-1:] + after.split(" ")[:2])))

    def _open(self) -> list[Parameter]:
        return [parameter for parameter in self._parameters if parameter.name not in self._values]

    def _prompt(self, parameter: Parameter) -> Prompt:
        # Only values that could be mistaken for this one: any other sways it to "not said".
        alike = [p for p in self._parameters if p.kind == parameter.kind]
        answered = [(p, self._values[p.name]) for p in alike if p.name in self._values]
        return fill_prompt(self._tool.name, self._message, answered, parameter)

    def _free(self, parameter: Parameter) -> list[Candidate]:
        found = candidates(parameter, self._message, self._today)
        return [c for c in found if not any(map(c.overlaps, self._taken))]

    def _take(self, candidate: Candidate) -> Any:
        self._taken.append(candidate)
        return candidate.value

    def _takes_several(self, parameter: Parameter) -> bool:
        return parameter.is_list or (self._tool.is_read and "and" in words(self._message))

    def _all_values(self, parameter: Parameter) -> list[Any]:
        value = self._values[parameter.name]
        if parameter.kind == "choice" and self._takes_several(parameter):
            named = named_choices(parameter, self._message)
            return [value, *(member for member in named if member not in self._values.values())]
        first = next((c for c in self._taken if c.value == value), None)
        if first is None:
            return [value]
        if parameter.kind == "text" and parameter.is_list:
            return re.split(r",? and |, ", value)
        if parameter.kind == "text":
            listed = names(self._message, first, self._taken) if self._tool.is_read else [first]
        elif parameter.kind == "code" and self._tool.is_read:
            listed = [first, *(c for c in self._free(parameter) if looks_like_code(c.value))]
        else:
            listed = series(self._message, first, self._free(parameter))
        return [candidate.value for candidate in listed]

    def _spread(self, known: dict[str, Any]) -> list[dict[str, Any]]:
        calls = [dict(self._values)]
        for parameter in self._parameters:
            if parameter.name not in self._values or parameter.name in known:
                continue
            values = self._all_values(parameter)
            if parameter.is_list:
                calls = [call | {parameter.name: values} for call in calls]
            elif len(calls) == 1:
                calls = [calls[0] | {parameter.name: value} for value in values]
        return calls
