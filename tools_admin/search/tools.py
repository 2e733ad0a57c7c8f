"""Which tools fit a request."""

from __future__ import annotations

import weakref
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from tools_admin.definitions import schemas
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.lib import stemming
from tools_admin.models import ToolVector, ToolVersion
from tools_admin.search import embedder, ranking, vectors, words
from tools_admin.search.embedder import Meaning
from tools_admin.search.lazy import np

# Past this many tools, one place goes to the search tool and the rest to the best matches.
MAX_OFFERED = 20


@dataclass(frozen=True)
class Document:
    counts: Counter[str]
    length: int


# By id, since a definition cannot be hashed. An entry goes when its definition does.
DOCUMENTS: dict[int, Document] = {}


def rank(
    definitions: Sequence[Definition], text: str, limit: int, cosines: np.ndarray | None = None
) -> list[int]:
    """The positions of the tools that fit `text`, best first, ties in order."""
    documents = [document_of(definition) for definition in definitions]
    wanted, found = set(words.terms(text)), defaultdict(list)
    for position, document in enumerate(documents):
        for term in wanted & document.counts.keys():
            found[term].append((position, document.counts[term]))
    # Rarity is counted among these tools alone, so a tool that the user lacks has no effect.
    lengths = np.array([document.length for document in documents])
    holders = (np.array(found[term]).T for term in sorted(found))
    scores = words.scores(lengths, ((positions, counts) for positions, counts in holders))
    return ranking.best(scores if cosines is None else ranking.fused(scores, cosines), limit)


def best(
    versions: Sequence[ToolVersion], text: str, limit: int, meaning: Meaning | None = None
) -> list[ToolVersion]:
    """It needs no network. `meaning` is the text's, from `meaning_of`."""
    cosines = None
    if meaning:
        rows = ToolVector.objects.filter(space=meaning.space, version__in=[v.pk for v in versions])
        stored = dict(rows.values_list("version", "vector"))
        cosines = vectors.cosines(meaning.vector, [stored.get(one.pk) for one in versions])
    positions = rank([one.definition for one in versions], text, limit, cosines)
    return [versions[position] for position in positions]


def meaning_of(text: str, user: str = "") -> Meaning | None:
    """It may wait a moment for the embedding model, so call it outside any transaction."""
    endpoint = embedder.current()
    if endpoint and ToolVector.objects.filter(space=endpoint.space).exists():
        return embedder.meaning_of(endpoint, text, user)
    return None


def text_of(definition: Definition) -> str:
    """What is embedded. Parameters are left out, since they blur what the tool is for."""
    name = " ".join(stemming.split(definition.name))
    return "\n".join(filter(None, [name, definition.description, *definition.examples]))


def document_of(definition: Definition) -> Document:
    key = id(definition)
    if not (document := DOCUMENTS.get(key)):
        texts = [definition.name, definition.description, *definition.examples]
        found = words.terms(" ".join([*texts, *texts_of(definition.offered_parameters)]))
        document = DOCUMENTS[key] = Document(Counter(found), max(len(found), 1))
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
