"""Given one value, find the others that are listed with it, as in "A-1, A-2 and A-3"."""

import re
from collections.abc import Sequence

from chat.llm.builtin.arguments.candidates import Candidate

AND = re.compile(r"(?:,|,? and| or| &)(?: (?!not)\w+)? #?", re.IGNORECASE)
ANOTHER_NAME = re.compile(r"(?:,? and|,(?=.* and ))(?: in| for)? ([A-Z]\w+(?: [A-Z]\w+)*)")


def series(message: str, first: Candidate, others: Sequence[Candidate]) -> list[Candidate]:
    listed = [first]
    for candidate in others:
        if AND.fullmatch(message[listed[-1].end : candidate.start]):
            listed.append(candidate)
    return listed


def names(message: str, first: Candidate, taken: Sequence[Candidate]) -> list[Candidate]:
    """The capitalised names listed with `first`, as in "Paris and Rome". Other text is no list."""
    listed = [first]
    while at := ANOTHER_NAME.match(message, listed[-1].end):
        name = Candidate(at[1], *at.span(1))
        if any(map(name.overlaps, taken)):
            break
        listed.append(name)
    return listed
