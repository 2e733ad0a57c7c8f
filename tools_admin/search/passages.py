"""Finding the passages of a source that fit a query.

Block after block, each place has a position in one long array, which is what gets scored.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from django.db.models import QuerySet
from django.db.models.expressions import RawSQL
from django.utils.translation import gettext as _

from tools_admin.lib import tls
from tools_admin.models import Block, Passage, Posting, Source
from tools_admin.search import embedder, ranking, vectors, words
from tools_admin.search.embedder import Meaning
from tools_admin.search.endpoint import explained
from tools_admin.search.index import BLOCK_SIZE, unpacked
from tools_admin.search.lazy import np
from tools_admin.search.vectors import Sketch

QUERY_LENGTH = 2000
MOST_TERMS = 64
# So many of the best by words, and of the nearest by their sketches, are compared exactly.
BY_WORDS, BY_SKETCH = 100, 300

# A join, since a long OR takes several times as long to build and to plan.
AT_PLACES = """SELECT id FROM (VALUES {}) AS wanted CROSS JOIN tools_admin_passage
WHERE block_id = wanted.column1 AND place = wanted.column2"""

# By source and digest. A source's entry is replaced at each search, so none is ever stale.
SKETCHES: dict[int, dict[str, Sketch]] = {}


@dataclass(frozen=True)
class Found:
    """`passages` are best first. Each has `pk`, `document`, `title`, `heading`, `page` and `text`.

    `problem` is for administrators, in their language: why the embedding model went unused.
    """

    passages: list[Passage]
    by_meaning: bool = False
    problem: str = ""


def search(
    source: Source, query: str, limit: int, user: str = "", hidden: Iterable[int] = ()
) -> Found:
    """It may wait a moment for the embedding model, so call it outside any transaction.

    That is charged to the username `user`. If the model fails, words alone decide.
    The documents in `hidden` count as absent. It is read after the index, so give a lazy query.
    """
    query = query[:QUERY_LENGTH]
    meaning, problem = meaning_for(source, query, user)
    index = Index(source)
    index.hide(list(hidden))
    scores = index.by_words(query)
    if meaning:
        near = index.near(meaning)
        candidates = sorted({*ranking.best(scores, max(limit, BY_WORDS)), *near})
        fused = ranking.fused(scores[candidates], index.cosines(meaning, candidates))
        order = [candidates[one] for one in ranking.best(fused, limit)]
    else:
        order = ranking.best(scores, limit)
    return Found(index.passages(order), bool(meaning), problem)


def warm_up() -> None:
    """Load now what the first search in this process would otherwise wait for."""
    endpoint = embedder.current()
    for source in Source.objects.filter(pk__in=Block.objects.values("source")):
        index = Index(source)
        if endpoint:
            index.sketches(endpoint.space)
    if endpoint:
        tls.context()


def meaning_for(source: Source, query: str, user: str) -> tuple[Meaning | None, str]:
    if not (endpoint := embedder.current()):
        return None, ""
    blocks = Block.objects.filter(source=source)
    if not blocks.filter(sketch_space=endpoint.space).exists():
        waiting = _("The documents have not been embedded yet.") if blocks.exists() else ""
        return None, explained(embedder.state_of(endpoint).batch_problem) or waiting
    meaning = embedder.meaning_of(endpoint, query, user)
    return meaning, "" if meaning else explained(embedder.state_of(endpoint).query_problem)


class Index:
    """A source's blocks as they are now. A passage that is added later is not seen."""

    def __init__(self, source: Source) -> None:
        self.source = source
        blocks = Block.objects.filter(source=source).order_by("pk")
        rows = list(blocks.values_list("pk", "lengths", "sketch_space", "sketch_digest"))
        self.keys = [row[0] for row in rows]
        self.starts = {key: number * BLOCK_SIZE for number, key in enumerate(self.keys)}
        self.lengths = unpacked(b"".join(row[1] for row in rows)).copy()
        self.sketched = [(key, space, digest) for key, _, space, digest in rows]

    def hide(self, documents: list[int]) -> None:
        if documents:
            rows = Passage.objects.filter(document__in=documents).values_list("block", "place")
            self.lengths[[self.starts[key] + at for key, at in rows if key in self.starts]] = 0

    def by_words(self, query: str) -> np.ndarray:
        terms = list(dict.fromkeys(words.terms(query)))[:MOST_TERMS]
        return words.scores(self.lengths, self.holders(terms))

    def holders(self, terms: list[str]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        rows = Posting.objects.filter(block__in=self.keys, term__in=terms)
        by_term = defaultdict(list)
        for term, key, entries in rows.values_list("term", "block", "entries"):
            by_term[term].append((self.starts[key], entries))
        for term in sorted(by_term):
            starts, parts = zip(*by_term[term], strict=True)
            places, counts = unpacked(b"".join(parts)).reshape(-1, 2).T
            positions = places + np.repeat(starts, [len(part) // 4 for part in parts])
            is_known = self.lengths[positions] > 0
            yield positions[is_known], counts[is_known]

    def near(self, meaning: Meaning) -> list[int]:
        closeness = np.zeros(len(self.lengths))
        for key, sketch in self.sketches(meaning.space).items():
            if len(sketch.centre) == len(meaning.vector):
                positions = sketch.places.astype(int) + self.starts[key]
                closeness[positions] = 1 / (1 + sketch.distances(meaning.vector))
        return ranking.best(closeness * (self.lengths > 0), BY_SKETCH)

    def sketches(self, space: str) -> dict[int, Sketch]:
        """Only those that have changed since this process last searched are read."""
        digests = {key: digest for key, its_space, digest in self.sketched if its_space == space}
        before = SKETCHES.get(self.source.pk, {})
        known = {digest: before[digest] for digest in digests.values() if digest in before}
        lacking = [key for key, digest in digests.items() if digest not in known]
        rows = Block.objects.filter(pk__in=lacking, sketch_space=space)
        for key, digest, stored in rows.values_list("pk", "sketch_digest", "sketch"):
            digests[key], known[digest] = digest, Sketch.unpacked(bytes(stored))
        SKETCHES[self.source.pk] = known
        return {key: known[digest] for key, digest in digests.items() if digest in known}

    def cosines(self, meaning: Meaning, positions: list[int]) -> np.ndarray:
        rows = self.at(positions).values_list("block", "place", "space", "vector")
        stored = {
            self.starts[key] + place: vector
            for key, place, space, vector in rows
            if space == meaning.space
        }
        return vectors.cosines(meaning.vector, [stored.get(position) for position in positions])

    def passages(self, positions: list[int]) -> list[Passage]:
        rows = self.at(positions).defer("vector", "terms")
        found = {self.starts[one.block_id] + one.place: one for one in rows}
        return [found[position] for position in positions if position in found]

    def at(self, positions: list[int]) -> QuerySet[Passage]:
        if not positions:
            return Passage.objects.none()
        values = [n for at in positions for n in (self.keys[at // BLOCK_SIZE], at % BLOCK_SIZE)]
        query = AT_PLACES.format(", ".join(["(%s, %s)"] * len(positions)))
        return Passage.objects.filter(pk__in=RawSQL(query, values))
