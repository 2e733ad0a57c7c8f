"""Finding known values in text, however they are spaced, cased or escaped.

It takes time in proportion to the text: long values are found with `str.find`, not with a pattern.
"""

import json
import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator
from urllib.parse import quote, quote_plus

from audit.lib.text import to_json

# Shorter values turn up by chance: inside other words, or (shorter still) as other words.
UNMISTAKABLE_LENGTH = 6
RECOGNISABLE_LENGTH = 3
# What people put between the groups of a number, also as JSON and addresses escape it.
SEPARATORS = re.compile(
    r'(?:\\[nrt]|\\u(?:00a[0d]|20[0-6][0-9a-f]|2212|3000|feff)|%20|%c2%a0|[^\w"]|_)+'
)
OTHER_DIGITS = re.compile(r"[^\D0-9]")
PHONE_NUMBER = re.compile(r"[0-9]{10,15}")
LONGEST_DIALLING_CODE = 3

Span = tuple[int, int]


def folded(text: str) -> str:
    """In lower case and with ASCII digits. Every character keeps its position."""
    if text.isascii():
        return text.lower()
    lower = text.replace("İ", "i").lower().replace("ς", "σ")
    return OTHER_DIGITS.sub(lambda digit: str(int(digit[0])), lower)


def spellings(value: str) -> set[str]:
    """The value as people type it, in an address, and inside JSON that is itself a string."""
    escaped = [to_json(value)[1:-1], json.dumps(value)[1:-1], quote(value, ""), quote_plus(value)]
    return set(map(folded, [value, *escaped]))


def codes_of(value: str) -> list[str]:
    """The value without separators. A phone number is also typed without its country's code."""
    code = SEPARATORS.sub("", folded(value))
    if PHONE_NUMBER.fullmatch(code):
        return [code[start:] for start in range(LONGEST_DIALLING_CODE + 1)]
    return [code] if len(code) >= UNMISTAKABLE_LENGTH else []


def patterns_of_short(name: str, value: str) -> list[str]:
    pattern = "|".join(map(re.escape, sorted(spellings(value), key=len, reverse=True)))
    if len(value) >= RECOGNISABLE_LENGTH:
        return [rf"(?<![^\W_])(?:{pattern})(?![^\W_])"]
    key = re.escape(folded(name))
    return [rf'(?<="{key}":{gap})(?:{pattern})(?!\w)' for gap in ["", " ", '"', ' "']]


def occurrences(needles: Iterable[str], text: str) -> Iterator[Span]:
    for needle in needles:
        end = 0
        while (start := text.find(needle, end)) >= 0:
            yield start, (end := start + len(needle))


def across_separators(codes: set[str], text: str) -> list[Span]:
    if not (codes and (found := list(occurrences(codes, SEPARATORS.sub("", text))))):
        return []
    # Where each run of separators was taken out, and how many characters had gone by then.
    places, gone = [], [0]
    for run in SEPARATORS.finditer(text):
        places.append(run.start() - gone[-1])
        gone.append(gone[-1] + len(run[0]))
    return [
        (start + gone[bisect_right(places, start)], end + gone[bisect_right(places, end - 1)])
        for start, end in found
    ]


class Finder:
    """Made from pairs of a name and a value. The name helps to find the very shortest values."""

    def __init__(self, values: Iterable[tuple[str, str]]) -> None:
        self.exact: set[str] = set()
        self.codes: set[str] = set()
        patterns = []
        for name, value in sorted(values, key=lambda pair: -len(pair[1])):
            if len(value) >= UNMISTAKABLE_LENGTH:
                self.exact |= spellings(value)
                self.codes.update(codes_of(value))
            else:
                patterns += patterns_of_short(name, value)
        self.short = re.compile("|".join(patterns)) if patterns else None

    def spans(self, text: str) -> list[Span]:
        text = folded(text)
        found = [one.span() for one in self.short.finditer(text)] if self.short else []
        if len(text) >= UNMISTAKABLE_LENGTH:
            found += [*occurrences(self.exact, text), *across_separators(self.codes, text)]
        return found

    def replace(self, text: str, replacement: str) -> str:
        """Matches that overlap are replaced as one."""
        kept, position = [], 0
        for start, end in sorted(self.spans(text)):
            if start >= position:
                kept.append(text[position:start])
            position = max(position, end)
        return replacement.join([*kept, text[position:]])
