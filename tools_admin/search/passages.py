"""Finding the passages of a source that fit a query."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from django.db.models import Q, QuerySet

from tools_admin.models import Block, Passage, Posting, Source
from tools_admin.search import ranking, words
from tools_admin.search.index import BLOCK_SIZE, unpacked

QUERY_LENGTH = 2000
MOST_TERMS = 64


@dataclass(frozen=True)
class Found:
    """`passages` are best first. Each has `pk`, `document`, `title`, `heading`, `page` and `text`.

    `problem` is for administrators, in their language: why the embedding model went unused.
    """

    passages: list[Passage]
    by_meaning: bool = False
    problem: str = ""


def search(source: Source, query: str, limit: int, user: str = "") -> Found:
    """It may wait a moment for the embedding model, so call it outside any transaction.

    That is charged to the username `user`. If the model fails, words alone decide.
    """
    rows = Block.objects.filter(source=source).order_by("pk").values_list("pk", "lengths")
    blocks = dict(rows)
    keys, lengths = list(blocks), unpacked(b"".join(blocks.values()))
    by_words = words.scores(lengths, holders(keys, lengths, query[:QUERY_LENGTH]))
    order = ranking.best(by_words, limit).tolist()
    found = at(keys, order).defer("vector", "terms")
    by_position = {keys.index(one.block_id) * BLOCK_SIZE + one.place: one for one in found}
    return Found([by_position[position] for position in order if position in by_position])


def holders(
    keys: list[int], lengths: np.ndarray, query: str
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    terms = list(dict.fromkeys(words.terms(query)))[:MOST_TERMS]
    starts = {key: number * BLOCK_SIZE for number, key in enumerate(keys)}
    rows = Posting.objects.filter(block__in=keys, term__in=terms)
    by_term = defaultdict(list)
    for term, key, entries in rows.values_list("term", "block", "entries"):
        by_term[term].append((starts[key], entries))
    for term in sorted(by_term):
        firsts, parts = zip(*by_term[term], strict=True)
        places, counts = unpacked(b"".join(parts)).reshape(-1, 2).T
        positions = places + np.repeat(firsts, [len(part) // 4 for part in parts])
        # A passage may have been added since the lengths were read.
        is_known = lengths[positions] > 0
        yield positions[is_known], counts[is_known]


def at(keys: list[int], positions: list[int]) -> QuerySet[Passage]:
    places = defaultdict(list)
    for position in positions:
        places[keys[position // BLOCK_SIZE]].append(position % BLOCK_SIZE)
    each = [Q(block=key, place__in=some) for key, some in places.items()]
    return Passage.objects.filter(Q(*each, _connector=Q.OR)) if each else Passage.objects.none()
