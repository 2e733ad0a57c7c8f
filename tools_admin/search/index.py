"""Putting a document's passages into a source's index, and taking them out.

A change rewrites only the rows of its own terms in its own blocks, so it costs the same in an index
of any size.
"""

from __future__ import annotations

import struct
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

from django.db import connection, transaction

from audit.lib import sql
from tools_admin.models import Block, Passage, Source
from tools_admin.search import words
from tools_admin.search.lazy import np

T = TypeVar("T")

BLOCK_SIZE = 2048
# Of one byte order, so that a backup can move to any machine.
NUMBER = "<u2"
LARGEST = 2**16 - 1
IN_ONE_STATEMENT = 500

SAVE_POSTINGS = """INSERT INTO tools_admin_posting (block_id, term, entries) VALUES {}
ON CONFLICT (block_id, term) DO UPDATE SET entries = excluded.entries"""
READ_POSTINGS = "SELECT term, entries FROM tools_admin_posting WHERE block_id = %s AND term IN ({})"
DELETE_POSTING = "DELETE FROM tools_admin_posting WHERE block_id = %s AND term = %s"
MOVE_PASSAGE = "UPDATE tools_admin_passage SET position = %s WHERE id = %s"


@dataclass(frozen=True)
class Piece:
    """A passage to be. About 1,000 characters suit it; only the first 2,000 are embedded."""

    text: str
    heading: str = ""
    page: int | None = None


@dataclass(frozen=True)
class Prepared:
    title: str
    pieces: list[Piece]
    counts: list[Counter[str]]


def prepare(title: str, pieces: Iterable[Piece]) -> Prepared:
    """Find the terms: the slow part, so call it outside any transaction.

    The words of the document's title and of a piece's heading count as the piece's own.
    """
    listed = list(pieces)
    texts = (whole_text(title, one.heading, one.text) for one in listed)
    return Prepared(title, listed, [Counter(words.terms(text)) for text in texts])


def whole_text(title: str, heading: str, text: str) -> str:
    return "\n".join(filter(None, dict.fromkeys([title, heading, text])))


@contextmanager
def locked(source_id: int) -> Iterator[None]:
    """A source's index has one writer at a time. Searches wait for nobody."""
    with transaction.atomic():
        list(Source.with_removed.select_for_update(no_key=True).filter(pk=source_id).values("pk"))
        yield


def put(source: Source, document: int, prepared: Prepared) -> None:
    """Make these the document's passages, all at once, in the caller's transaction if it has one.

    A passage that is as it was keeps its id and its vector. It locks the source's row.
    """
    with locked(source.pk):
        old: defaultdict[tuple[str, Piece], list[Passage]] = defaultdict(list)
        present = Passage.objects.filter(block__source=source, document=document)
        for one in present.defer("vector").order_by("-position"):
            old[one.title, Piece(one.text, one.heading, one.page)].append(one)
        new, moves = [], []
        for position, piece in enumerate(prepared.pieces):
            if not (same := old[prepared.title, piece]):
                new.append(position)
            elif (kept := same.pop()).position != position:
                moves.append((position, kept.pk))
        run_for_each(MOVE_PASSAGE, moves)
        gone = defaultdict(list)
        for same in old.values():
            for one in same:
                gone[one.block_id].append(one)
        for key, passages in gone.items():
            take_out(Block.objects.defer("sketch").get(pk=key), passages)
        while new:
            block = block_with_room(source)
            room = BLOCK_SIZE - block.used
            append(block, document, prepared, new[:room])
            new = new[room:]


def remove(source: Source, document: int) -> None:
    """Take the document's passages out, if it has any, in the caller's transaction or its own."""
    put(source, document, Prepared("", [], []))


def block_with_room(source: Source) -> Block:
    last = Block.objects.filter(source=source).defer("sketch").order_by("pk").last()
    if last and last.used < BLOCK_SIZE:
        return last
    return Block.objects.create(source=source, lengths=packed([0] * BLOCK_SIZE))


def append(block: Block, document: int, prepared: Prepared, positions: list[int]) -> None:
    lengths, passages = unpacked(block.lengths).copy(), []
    added: defaultdict[str, list[int]] = defaultdict(list)
    for place, position in enumerate(positions, block.used):
        counts = prepared.counts[position]
        lengths[place] = min(max(counts.total(), 1), LARGEST)
        for term, count in counts.items():
            added[term] += place, min(count, LARGEST)
        where = {"block": block, "place": place, "document": document, "position": position}
        said = vars(prepared.pieces[position])
        passages.append(Passage(title=prepared.title, terms=" ".join(counts), **where, **said))
    Passage.objects.bulk_create(passages, IN_ONE_STATEMENT)
    before = dict(postings(block, added))
    save_postings(block, {term: before.get(term, b"") + packed(added[term]) for term in added})
    save(block, lengths, block.used + len(positions))


def take_out(block: Block, passages: list[Passage]) -> None:
    lengths = unpacked(block.lengths).copy()
    lengths[[one.place for one in passages]] = 0
    if not lengths.any():
        block.delete()
        return
    for keys in batches([one.pk for one in passages]):
        Passage.objects.filter(pk__in=keys).delete()
    terms = {term for one in passages for term in one.terms.split()}
    left = of_present_passages(dict(postings(block, terms)), lengths)
    save_postings(block, {term: rest for term, rest in left.items() if rest})
    run_for_each(DELETE_POSTING, [(block.pk, term) for term, rest in left.items() if not rest])
    save(block, lengths, block.used)


def of_present_passages(entries: dict[str, bytes], lengths: np.ndarray) -> dict[str, bytes]:
    """All terms are filtered at once, since a call of NumPy costs more than one term's work."""
    pairs = unpacked(b"".join(entries.values())).reshape(-1, 2)
    is_kept = lengths[pairs[:, 0]] > 0
    kept, size = pairs[is_kept].tobytes(), 2 * pairs.itemsize
    last_pairs = np.cumsum([len(one) // size for one in entries.values()], dtype=int) - 1
    ends = (is_kept.cumsum()[last_pairs] * size).tolist()
    spans = zip(entries, pairwise([0, *ends]), strict=True)
    return {term: kept[start:end] for term, (start, end) in spans}


def save(block: Block, lengths: np.ndarray, used: int) -> None:
    Block.objects.filter(pk=block.pk).update(lengths=lengths.tobytes(), used=used, complete_in="")


def postings(block: Block, terms: Collection[str]) -> Iterator[tuple[str, bytes]]:
    for some in batches(sorted(terms)):
        found = sql.rows(READ_POSTINGS.format(", ".join(["%s"] * len(some))), block.pk, *some)
        yield from ((term, bytes(entries)) for term, entries in found)


def save_postings(block: Block, entries: dict[str, bytes]) -> None:
    """In SQL, since the ORM takes several times as long to prepare a row as to write it."""
    for terms in batches(sorted(entries)):
        values = [value for term in terms for value in (block.pk, term, entries[term])]
        sql.run(SAVE_POSTINGS.format(", ".join(["(%s, %s, %s)"] * len(terms))), *values)


def batches(items: list[T]) -> list[list[T]]:
    return [items[at : at + IN_ONE_STATEMENT] for at in range(0, len(items), IN_ONE_STATEMENT)]


def run_for_each(statement: str, rows: list[tuple]) -> None:
    if rows:
        with connection.cursor() as cursor:
            cursor.executemany(statement, rows)


def packed(numbers: list[int]) -> bytes:
    return struct.pack(f"<{len(numbers)}H", *numbers)


def unpacked(stored: bytes | memoryview) -> np.ndarray:
    return np.frombuffer(stored, NUMBER)
