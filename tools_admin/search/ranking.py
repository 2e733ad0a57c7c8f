"""From scores to an order."""

import numpy as np


def best(scores: np.ndarray, limit: int) -> np.ndarray:
    """The positions of the highest scores above 0, best first, ties in order."""
    floor = np.partition(scores, -limit)[-limit] if 0 < limit < len(scores) else 0
    kept = np.flatnonzero((scores >= floor) & (scores > 0))
    return kept[np.argsort(-scores[kept], kind="stable")][:limit]
