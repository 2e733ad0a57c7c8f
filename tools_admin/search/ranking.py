"""From scores by words and by meaning to one order, for passages and tools alike."""

from __future__ import annotations

from tools_admin.search.lazy import np

MEANING_SHARE = 0.5
# A model's cosines have no natural zero, so they are measured from that of the text at this rank.
BASELINE_RANK = 100


def best(scores: np.ndarray, limit: int) -> list[int]:
    """The positions of the highest scores above 0, best first, ties in order."""
    floor = np.partition(scores, -limit)[-limit] if 0 < limit < len(scores) else 0
    kept = np.flatnonzero((scores >= floor) & (scores > 0))
    return kept[np.argsort(-scores[kept], kind="stable")][:limit].tolist()


def fused(by_words: np.ndarray, cosines: np.ndarray) -> np.ndarray:
    """A weighted sum of both, each scaled so that its best is 1.

    Where a cosine is NaN the text has no vector yet, and its words count for both.
    """
    words = by_words / (by_words.max(initial=0) or 1)
    nearest = np.sort(cosines[~np.isnan(cosines)])[-BASELINE_RANK:]
    if not len(nearest):
        return words
    spread = nearest[-1] - nearest[0]
    meaning = np.maximum(cosines - nearest[0], 0) / spread if spread else cosines * 0 + 1
    meaning = np.where(np.isnan(cosines), words, meaning)
    return MEANING_SHARE * meaning + (1 - MEANING_SHARE) * words
