"""Which tools fit a request: BM25 over stemmed words."""

import heapq
import math
import weakref
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from tools_admin.definitions import schemas
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.lib import stemming

# Past this many tools, one place goes to the search tool and the rest to the best matches.
MAX_OFFERED = 20
# BM25's k1 and b, at their usual values.
SATURATION = 1.5
LENGTH_PENALTY = 0.75
ROOT_LETTERS = 3


@dataclass(frozen=True)
class Document:
    counts: Counter[str]
    length: int


# By id, since a definition cannot be hashed. An entry goes when its definition does.
DOCUMENTS: dict[int, Document] = {}


def rank(definitions: Sequence[Definition], text: str, limit: int) -> list[int]:
    """The positions of the tools that share a term with `text`, best first, ties in order."""
    documents = [document_of(definition) for definition in definitions]
    wanted = set(terms(text))
    shared = [wanted & document.counts.keys() for document in documents]
    # Rarity is counted among these tools alone, so a tool that the user lacks has no effect.
    holders = Counter(term for found in shared for term in found)
    if not holders:
        return []
    rarity = {
        term: math.log(1 + (len(documents) - count + 0.5) / (count + 0.5))
        for term, count in holders.items()
    }
    usual_length = sum(document.length for document in documents) / len(documents)

    def score(position: int) -> float:
        counts, length = documents[position].counts, documents[position].length
        damping = SATURATION * (1 - LENGTH_PENALTY + LENGTH_PENALTY * length / usual_length)
        # Unlike sum, fsum does not depend on a set's order, which differs between processes.
        return math.fsum(
            rarity[term] * counts[term] / (counts[term] + damping) for term in shared[position]
        )

    matching = [position for position, found in enumerate(shared) if found]
    return heapq.nlargest(limit, matching, key=score)


def terms(text: str) -> list[str]:
    """Stems, and the start of each Russian one: «виза» and «визовый» have different stems."""
    stems = stemming.stems(text)
    return stems + [f"{stem[:ROOT_LETTERS]}-" for stem in stems if stemming.CYRILLIC.match(stem)]


def document_of(definition: Definition) -> Document:
    key = id(definition)
    if not (document := DOCUMENTS.get(key)):
        texts = [definition.name, definition.description, *definition.examples]
        found = terms(" ".join([*texts, *texts_of(definition.offered_parameters)]))
        document = DOCUMENTS[key] = Document(Counter(found), len(found))
        weakref.finalize(definition, DOCUMENTS.pop, key, None)
    return document


def texts_of(schema: Any) -> Iterator[str]:
    """The names, descriptions and listed values in a schema, at any depth."""
    if not isinstance(schema, dict):
        return
    yield from schema.get("properties", {})
    yield schema.get("description", "")
    yield from (value for value in schema.get("enum", []) if isinstance(value, str))
    parts: list[Any] = []
    schemas.map_parts(schema, parts.append)
    for part in parts:
        yield from texts_of(part)
