"""Find a tool's arguments in a message. A value is typed by the user or listed in the schema."""

import json
import re
from collections.abc import Sequence
from datetime import date
from typing import Any

from ..protocol import ToolSpec
from .candidates import Candidate, candidates, looks_like_code, named_choices
from .engine import Engine, Prompt
from .fill_prompt import fill_prompt
from .grammar import quotable, quotation_grammar
from .parameters import Parameter, parameters_of
from .words import clip, stems, words

LONGEST_MESSAGE = 700
MOST_OPTIONS = 30
# How sure the model must be that a value was given. It leans towards finding one.
SURE_OF_REQUIRED = 0.3
SURE_OF_OPTIONAL = 0.6
_AND = re.compile(r"(?:,|,? and| or| &)(?: \w+)? #?", re.IGNORECASE)
_LEAD_IN = re.compile(r"(?:it['’]?s|it is|(?:the|my) [\w ]{1,30}? is|(?:\w+ it )?to) ", re.I)
_ANOTHER_NAME = re.compile(r"(?:,? and|,(?=.* and ))(?: in| for)? ([A-Z]\w+(?: [A-Z]\w+)*)")


class Form:
    """One tool's parameters, filled from one message."""

    def __init__(self, engine: Engine, tool: ToolSpec, message: str, today: date) -> None:
        self._engine = engine
        self._tool = tool
        self._message = clip(message, LONGEST_MESSAGE)
        self._today = today
        self._parameters = parameters_of(tool.parameters)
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
            for parameter in self._parameters:
                if parameter.name not in self._values and (value := find(parameter)) is not None:
                    self._values[parameter.name] = value
        return self._spread(known or {})

    def _answer(self, asked: Parameter) -> Any:
        if asked.kind == "text":
            start = lead.end() if (lead := _LEAD_IN.match(self._message)) else 0
            text = self._message[start:].strip(' .!"')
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
        found = self._free(parameter)
        rivals = [
            other
            for other in self._parameters
            if other is not parameter
            and other.name not in self._values
            and other.is_required >= parameter.is_required
            and self._strictness(other) >= self._strictness(parameter)
            and any(a.overlaps(b) for a in found for b in self._free(other))
        ]
        if not found or rivals:
            return None
        if parameter.kind in {"integer", "number"} and not parameter.is_required:
            return None
        if parameter.kind == "code" and not all(looks_like_code(c.value) for c in found):
            return None
        if len(found) == 1 or parameter.is_list or len(self._series(found[0], found)) == len(found):
            return self._take(found[0])
        return None

    def _evident_choice(self, parameter: Parameter) -> Any:
        if len(parameter.choices) == 1 and parameter.is_required:
            return parameter.choices[0]
        named = named_choices(parameter, self._message)
        is_shared = any(
            other is not parameter and member in other.choices
            for other in self._parameters
            for member in named
        )
        return (
            named[0] if named and (parameter.is_list or len(named) == 1) and not is_shared else None
        )

    @staticmethod
    def _strictness(parameter: Parameter) -> bool:
        return parameter.kind not in {"integer", "number", "code"} or bool(parameter.pattern)

    def _judged(self, parameter: Parameter) -> Any:
        match parameter.kind:
            case "text":
                return self._quote(parameter)
            case "choice":
                named = named_choices(parameter, self._message)
                unused = [member for member in named if member not in self._values.values()]
                if named and not unused:
                    return None
                return self._choose(parameter, unused or parameter.choices, is_given=bool(unused))
            case "boolean":
                topic = stems(f"{parameter.name} {parameter.description}")
                is_mentioned = (topic - stems(self._tool.name)) & stems(self._message)
                if is_mentioned or parameter.is_required:
                    return self._choose(parameter, [True, False], is_given=parameter.is_required)
                return None
        found = self._free(parameter)
        wanting = [
            other
            for other in self._parameters
            if other.kind == parameter.kind and other.is_required and other.name not in self._values
        ]
        is_given = parameter.is_required and len(found) >= len(wanting)
        if parameter.kind == "code":
            is_given = is_given and all(looks_like_code(c.value) for c in found)
        value = self._choose(parameter, [c.value for c in found], is_given)
        return next((self._take(c) for c in found if c.value == value), None)

    def _choose(self, parameter: Parameter, options: Sequence[Any], is_given: bool) -> Any:
        options = options[:MOST_OPTIONS]
        if len(options) <= int(is_given):
            return next(iter(options), None)
        spelled = [f" {json.dumps(option, ensure_ascii=False)}\n" for option in [*options, None]]
        *chances, absent = self._engine.rank(self._prompt(parameter), spelled)
        if is_given or 1 - absent >= self._needed(parameter):
            return options[chances.index(max(chances))]
        return None

    def _quote(self, parameter: Parameter) -> str | None:
        if not self._says_something(parameter, self._message):
            return None
        prompt = self._prompt(parameter)
        given, _ = self._engine.rank(prompt, [' "', " null"])
        if given < self._needed(parameter):
            return None
        written = "".join(self._engine.write(prompt, grammar=quotation_grammar(self._message)))
        quoted = written.strip().strip('"')
        start = quotable(self._message).find(quoted)
        text = self._message[start : start + len(quoted)].strip(" ,.?!:;'\"")
        if start < 0 or not self._says_something(parameter, text):
            return None
        return self._take(Candidate(text, start, start + len(quoted)))

    def _says_something(self, parameter: Parameter, text: str) -> bool:
        """False of "my new address" as an address, and of what another parameter has taken."""
        spent = " ".join(self._message[c.start : c.end] for c in self._taken)
        chosen = " ".join(str(value) for value in self._values.values())
        names = " ".join([self._tool.name, *(other.name for other in self._parameters)])
        return bool(stems(text) - stems(f"{names} {spent} {chosen} new another different"))

    @staticmethod
    def _needed(parameter: Parameter) -> float:
        return SURE_OF_REQUIRED if parameter.is_required else SURE_OF_OPTIONAL

    def _prompt(self, parameter: Parameter) -> Prompt:
        return fill_prompt(self._tool, self._message, self._values, parameter.name)

    def _free(self, parameter: Parameter) -> list[Candidate]:
        found = candidates(parameter, self._message, self._today)
        return [c for c in found if not any(map(c.overlaps, self._taken))]

    def _take(self, candidate: Candidate) -> Any:
        self._taken.append(candidate)
        return candidate.value

    def _series(self, first: Candidate, found: list[Candidate]) -> list[Candidate]:
        """`first` and those joined to it by commas and "and"."""
        series = [first]
        for candidate in found:
            gap = self._message[series[-1].end : candidate.start]
            if _AND.fullmatch(gap) and "not" not in words(gap):
                series.append(candidate)
        return series

    def _all_values(self, parameter: Parameter) -> list[Any]:
        value = self._values[parameter.name]
        if parameter.kind == "choice" and parameter.is_list:
            return named_choices(parameter, self._message) or [value]
        first = next((c for c in self._taken if c.value == value), None)
        if first is None:
            return [value]
        if parameter.kind != "text":
            others = self._free(parameter)
            if parameter.kind == "code" and self._tool.is_read:
                return [value, *(c.value for c in others if looks_like_code(c.value))]
            return [c.value for c in self._series(first, others)]
        if parameter.is_list:
            return re.split(r",? and |, ", value)
        names, end = [value], first.end
        while self._tool.is_read and (at := _ANOTHER_NAME.match(self._message, end)):
            if any(Candidate(at[1], *at.span(1)).overlaps(c) for c in self._taken):
                break
            names.append(at[1])
            end = at.end()
        return names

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
