"""The values in a message that a parameter could take. The model only chooses among them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import Any

from chat.llm.builtin.arguments.dates import dates, months, times
from chat.llm.builtin.arguments.parameters import Parameter
from chat.llm.builtin.words import FILLER, stems

NUMBER_WORDS = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"),
    *("eleven", "twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen"),
    *("nineteen", "twenty"),
)
NUMBER = re.compile(
    r"(?<![\w.:/@-])(?:(-?\d{1,15}(?:,\d{3})*(?:\.\d{1,9})?)(?![\d:/@]|[.,-]\d)"
    rf"|(?<!the )(?<!this )(?<!that )({'|'.join(NUMBER_WORDS)})\b)",
    re.IGNORECASE | re.ASCII,
)
PERIOD = re.compile(r"[ -](minute|hour|week|month|year|day(?=s? ago))s?\b", re.IGNORECASE)
TOKEN = re.compile(r"[#+]?\w(?:[\w@./:+-]{0,78}\w)?")
ADDRESSES = {
    "email": re.compile(r"[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+"),
    "phone": re.compile(r"(?<![\w-])[+(]?\d[\d ()-]{5,18}\d"),
    "uri": re.compile(r"https?://\S*[\w/]"),
}


@dataclass(frozen=True)
class Candidate:
    value: Any
    start: int
    end: int

    def overlaps(self, other: "Candidate") -> bool:
        return self.start < other.end and other.start < self.end


def candidates(parameter: Parameter, text: str, today: date) -> list[Candidate]:
    """The values in the text that fit, in order, each once. Free text and booleans have none."""
    unique: dict[str, Candidate] = {}
    for candidate in find(parameter, text, today):
        unique.setdefault(repr(candidate.value), candidate)
    return list(unique.values())


def looks_like_code(value: str) -> bool:
    """Whether it has a digit or is in capitals. A loose pattern may match ordinary words too."""
    return any(character.isdigit() for character in value) or (value.isupper() and len(value) > 1)


def find(parameter: Parameter, text: str, today: date) -> Iterator[Candidate]:
    match parameter.kind:
        case "date":
            yield from (Candidate(value, *at) for value, at in dates(text, today))
        case "month":
            yield from (Candidate(value, *at) for value, at in months(text, today))
        case "time":
            seconds = ":00" if parameter.schema.get("format") and not parameter.pattern else ""
            yield from (Candidate(value + seconds, *at) for value, at in times(text))
        case "date-time":
            for day, _ in dates(text, today):
                yield from (Candidate(f"{day}T{time}:00", *at) for time, at in times(text))
        case "email" | "phone" | "uri" as kind:
            yield from (Candidate(at[0], *at.span()) for at in ADDRESSES[kind].finditer(text))
        case "integer" | "number":
            yield from numbers(parameter, text, today)
        case "code":
            yield from codes(parameter, text)


def numbers(parameter: Parameter, text: str, today: date) -> Iterator[Candidate]:
    moments = [Candidate(value, *at) for value, at in dates(text, today) + times(text)]
    about = stems(f"{parameter.name} {parameter.description}")
    for at in NUMBER.finditer(text):
        # Neither "3 days ago" nor "two mugs" is a sum of money.
        if (unit := PERIOD.match(text, at.end())) and not stems(unit[1]) & about:
            continue
        if at[2] and parameter.is_money and not parameter.is_required:
            continue
        number = float(at[1].replace(",", "")) if at[1] else NUMBER_WORDS.index(at[2].lower())
        is_whole = number == int(number)
        candidate = Candidate(int(number) if is_whole else number, *at.span())
        if (is_whole or parameter.kind == "number") and not any(map(candidate.overlaps, moments)):
            yield candidate


def codes(parameter: Parameter, text: str) -> Iterator[Candidate]:
    pattern = parameter.pattern
    tokens = list(TOKEN.finditer(text))
    for index, token in enumerate(tokens):
        # Some codes, such as postcodes and telephone numbers, hold spaces.
        for last in reversed(tokens[index : index + 4] if pattern else [token]):
            typed = text[token.start() : last.end()]
            if last is not token and not all(map(looks_like_code, typed.split())):
                continue
            spellings = [typed, typed.lstrip("#")] if pattern else [typed.lstrip("#")]
            is_alone = len(tokens) == 1  # The answer to a question, such as "lis" for "LIS".
            if is_alone or re.search(r"\d", typed):
                spellings += [spellings[-1].upper(), re.sub(r"[\s#]", "", typed).upper()]
            fits = pattern.search if pattern else re.compile("." if is_alone else r"\d").search
            value = next((spelling for spelling in spellings if fits(spelling)), None)
            if value and typed.lower() not in FILLER:
                yield Candidate(value, token.start(), last.end())
                break
