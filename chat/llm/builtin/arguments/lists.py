"""Given one value, find the others that are listed with it, as in "A-1, A-2 and A-3"."""

import re
from collections.abc import Sequence

from chat.llm.builtin.arguments.candidates import Candidate

_AND = re.compile(r"(?:,|,? and| or| &)(?: (?!not)\w+)? #?", re.IGNORECASE)
_ANOTHER_NAME = re.compile(r"(?:,? and|,(?=.* and ))(?: in| for)? ([A-Z]\w+(?: [A-Z]\w+)*)")


def series(message: str, first: Candidate, others: Sequence[Candidate]) -> list[Candidate]:
    listed = [first]
    for candidate in others:
        if _AND.fullmatch(message[listed[-1].end : candidate.start]):
            listed.append(candidate)
    return listed


def names(message: str, first: Candidate, taken: Sequence[Candidate]) -> list[Candidate]:
    """Free text is taken for a list only where it is capitalised, as in "Paris and Rome"."""
    listed = [first]
    while at := _ANOTHER_NAME.match(message, listed[-1].end):
        name = Candidate(at[1], *at.span(1))
        if any(map(name.overlaps, taken)):
            break
        listed.append(name)
    return listed
