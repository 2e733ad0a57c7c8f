"""Matching by words: BM25 over stems."""

from __future__ import annotations

import math
from collections.abc import Iterable

from tools_admin.lib import stemming
from tools_admin.search.lazy import np

# BM25's k1 and b, at their usual values.
SATURATION = 1.5
LENGTH_PENALTY = 0.75
ROOT_LETTERS = 3


def terms(text: str) -> list[str]:
    """Stems, and the start of each Russian one: «виза» and «визовый» have different stems."""
    stems = stemming.stems(text)
    return stems + [f"{stem[:ROOT_LETTERS]}-" for stem in stems if stemming.CYRILLIC.match(stem)]


def scores(lengths: np.ndarray, holders: Iterable[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """A score for each text, which is 0 if it has none of the query's terms.

    `lengths` is 0 where there is no text. `holders` has, for each term, the positions of the texts
    that have it, and how often they do. Sums are rounded, so terms must come in a fixed order.
    """
    total, texts = np.zeros(len(lengths)), np.count_nonzero(lengths)
    if not texts:
        return total
    usual_length = lengths.sum() / texts
    damping = SATURATION * (1 - LENGTH_PENALTY + LENGTH_PENALTY * lengths / usual_length)
    for positions, counts in holders:
        rarity = math.log(1 + (texts - len(positions) + 0.5) / (len(positions) + 0.5))
        total[positions] += rarity * counts / (counts + damping[positions])
    return total
