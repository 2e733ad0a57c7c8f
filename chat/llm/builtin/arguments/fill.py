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
NUMERIC = {"integer", "number"}
CURRENCY = re.compile(r" ?(?:dollars?|euros?|pounds?|bucks|usd|eur|gbp)\b", re.IGNORECASE)
RANKING = re.compile(r"\b(?:last|latest|recent|first|top) $", re.IGNORECASE)
LEAD_IN = re.compile(r"(?:it['’]?s|it is|(?:the|my) [\w ]{1,30}? is|(?:\w+ it )?to) ", re.I)


class ArgumentFinder:
    """Fills one tool's parameters from one message: by rules first, then by asking the model."""

    def __init__(self, engine: Engine, tool: ToolSpec, message: str, today: date) -> None:
        self.engine = engine
        self.tool = tool
        self.message = clip(message, LONGEST_MESSAGE)
        self.today = today
        declared = parameters_of(tool.parameters)
        self.parameters = declared[: sum(p.is_required for p in declared) + MOST_OPTIONAL]
        self.values: dict[str, Any] = {}
        self.taken: list[Candidate] = []

    def fill(
        self, known: dict[str, Any] | None = None, asked: Parameter | None = None
    ) -> list[dict[str, Any]]:
        """One set of values for each call: "A-1 and A-2" is two.

        When the message answers our question about `asked`, `known` is what we had before.
        """
        self.values = dict(known or {})
        if asked and (value := self.answer(asked)) is not None:
            self.values[asked.name] = value
        # What needs no judgement goes first, so that nothing else takes its words.
        for find in (self.by_rule, self.by_model):
            for parameter in self.unfilled():
                if (value := find(parameter)) is not None:
                    self.values[parameter.name] = value
        return self.one_set_per_call(known or {})

    def answer(self, asked: Parameter) -> Any:
        if asked.kind == "text":
            start = lead.end() if (lead := LEAD_IN.match(self.message)) else 0
            text = self.message[start:].removesuffix("please").strip(' ,.!"')
            return self.take(Candidate(text, 0, len(self.message))) if text else None
        if asked.kind == "boolean" and (said := {"yes", "no"} & set(words(self.message)[:1])):
            return "yes" in said
        if asked.kind == "choice":
            return next(iter(named_choices(asked, self.message)), None)
        found = self.unused_candidates(asked)
        return self.take(found[0]) if len(found) == 1 else None

    def by_rule(self, parameter: Parameter) -> Any:
        if parameter.kind == "choice":
            return self.choice_by_rule(parameter)
        if parameter.kind == "boolean":
            return mentioned_flag(self.engine, self.tool, parameter, self.message)
        found, rivals = self.unused_candidates(parameter), self.rivals(parameter)
        if not found:
            return None
        if parameter.kind in NUMERIC:
            labelled = [c for c in found if self.is_labelled(parameter, c)]
            if len(labelled) == 1 and not any(self.is_labelled(p, labelled[0]) for p in rivals):
                return self.take(labelled[0])
            if not parameter.is_required:
                return None
        if parameter.kind == "code" and not all(looks_like_code(c.value) for c in found):
            return None
        if parameter.kind in {"date", "time", "date-time"} and len(found) > len(rivals):
            return self.take(found[0])  # A start is typed, and declared, before its end.
        if not rivals and (parameter.is_list or series(self.message, found[0], found) == found):
            return self.take(found[0])
        return None

    def choice_by_rule(self, parameter: Parameter) -> Any:
        if len(parameter.choices) == 1 and parameter.is_required:
            return parameter.choices[0]
        named = named_choices(parameter, self.message)
        others = [other for other in self.parameters if other is not parameter]
        if any(member in other.choices for other in others for member in named):
            return None
        return named[0] if len(named) == 1 or (named and self.takes_several(parameter)) else None

    def by_model(self, parameter: Parameter) -> Any:
        engine, tool, prompt = self.engine, self.tool, self.prompt(parameter)
        if parameter.kind == "text":
            chosen = [Candidate(value, 0, 0) for value in self.values.values()]
            text = quote(engine, prompt, tool, parameter, self.message, self.taken + chosen)
            return text and self.take(text)
        if parameter.kind == "choice":
            if not (named := named_choices(parameter, self.message)):
                return hinted_choice(engine, prompt, tool, parameter, self.message)
            unused = [member for member in named if member not in self.values.values()]
            peers = [other for other in self.unfilled() if other.choices == parameter.choices]
            return self.choose(parameter, unused, is_given=len(unused) >= len(peers))
        found = self.unused_candidates(parameter)
        is_given = parameter.is_required and len(found) > len(self.rivals(parameter))
        if parameter.kind == "code" and (codes := [c for c in found if looks_like_code(c.value)]):
            found = codes
        elif parameter.kind == "code":
            found = [c for c in found if stems(c.value) - stems(f"{tool.name} {parameter.name}")]
            is_given = False
        value = self.choose(parameter, [c.value for c in found], is_given)
        return next((self.take(c) for c in found if c.value == value), None)

    def choose(self, parameter: Parameter, options: Sequence[Any], is_given: bool) -> Any:
        options = options[:MOST_OPTIONS]
        if len(options) <= int(is_given):
            return next(iter(options), None)
        answers = [*map(spelled, options), NOT_SAID]
        *chances, absent = self.engine.rank(self.prompt(parameter), answers)
        # What was typed is mostly meant for something, but a wrong sum of money is costly.
        doubt = 0.5 if parameter.is_money else 0.85 if parameter.is_required else 0.75
        return options[chances.index(max(chances))] if is_given or absent < doubt else None

    def rivals(self, parameter: Parameter) -> list[Parameter]:
        """The other unfilled parameters that could as well take the same words."""

        def claim(one: Parameter) -> tuple[bool, bool]:
            is_loose = one.kind in NUMERIC or (one.kind == "code" and not one.pattern)
            return not is_loose, one.is_required

        found = self.unused_candidates(parameter)
        return [
            other
            for other in self.unfilled()
            if other is not parameter
            and claim(other) >= claim(parameter)
            and any(
                mine.overlaps(theirs) for mine in found for theirs in self.unused_candidates(other)
            )
        ]

    def is_labelled(self, parameter: Parameter, number: Candidate) -> bool:
        """Whether nearby words tie the number to the parameter: "room 12", "3 nights", "$5"."""
        before, after = self.message[: number.start], self.message[number.end :]
        own = stems(parameter.name)
        if before.endswith(("$", "€", "£")) or CURRENCY.match(after):
            return parameter.is_money
        if own & stems("limit count") and RANKING.search(before):
            return True
        return bool(own & stems(" ".join(before.split()[-1:] + after.split(" ")[:2])))

    def unfilled(self) -> list[Parameter]:
        return [parameter for parameter in self.parameters if parameter.name not in self.values]

    def prompt(self, parameter: Parameter) -> Prompt:
        # Only values that could be mistaken for this one: any other sways it to "not said".
        alike = [p for p in self.parameters if p.kind == parameter.kind]
        answered = [(p, self.values[p.name]) for p in alike if p.name in self.values]
        return fill_prompt(self.tool.name, self.message, answered, parameter)

    def unused_candidates(self, parameter: Parameter) -> list[Candidate]:
        found = candidates(parameter, self.message, self.today)
        return [c for c in found if not any(map(c.overlaps, self.taken))]

    def take(self, candidate: Candidate) -> Any:
        self.taken.append(candidate)
        return candidate.value

    def takes_several(self, parameter: Parameter) -> bool:
        return parameter.is_list or (self.tool.is_read and "and" in words(self.message))

    def all_values(self, parameter: Parameter) -> list[Any]:
        value = self.values[parameter.name]
        if parameter.kind == "choice" and self.takes_several(parameter):
            named = named_choices(parameter, self.message)
            return [value, *(member for member in named if member not in self.values.values())]
        first = next((c for c in self.taken if c.value == value), None)
        if first is None:
            return [value]
        if parameter.kind == "text" and parameter.is_list:
            return re.split(r",? and |, ", value)
        if parameter.kind == "text":
            listed = names(self.message, first, self.taken) if self.tool.is_read else [first]
        elif parameter.kind == "code" and self.tool.is_read:
            listed = [
                first,
                *(c for c in self.unused_candidates(parameter) if looks_like_code(c.value)),
            ]
        else:
            listed = series(self.message, first, self.unused_candidates(parameter))
        return [candidate.value for candidate in listed]

    def one_set_per_call(self, known: dict[str, Any]) -> list[dict[str, Any]]:
        calls = [dict(self.values)]
        for parameter in self.parameters:
            if parameter.name not in self.values or parameter.name in known:
                continue
            values = self.all_values(parameter)
            if parameter.is_list:
                calls = [call | {parameter.name: values} for call in calls]
            elif len(calls) == 1:
                calls = [calls[0] | {parameter.name: value} for value in values]
        return calls
