"""Matching by meaning: vectors as they are stored, and sketches that find the near ones quickly."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from tools_admin.search.lazy import np

# Of one byte order, so that a backup can move to any machine.
HALF, FLOAT, PLACE, WORD = "<f2", "<f4", "<u2", "<u8"
Packed = bytes | memoryview


def packed(vector: np.ndarray) -> bytes:
    return vector.astype(HALF).tobytes()


def matrix(stored: Sequence[Packed]) -> np.ndarray:
    return np.frombuffer(b"".join(stored), HALF).reshape(len(stored), -1).astype(FLOAT)


def cosines(query: np.ndarray, stored: Sequence[Packed | None]) -> np.ndarray:
    """It is NaN where there is no vector."""
    found, size = np.full(len(stored), np.nan), len(query) * np.dtype(HALF).itemsize
    if known := {at: one for at, one in enumerate(stored) if one and len(one) == size}:
        # Unlike a matrix product, this gives equal vectors equal results, and starts no threads.
        found[list(known)] = (matrix(list(known.values())) * query).sum(axis=1)
    return found


def signs(rows: np.ndarray) -> np.ndarray:
    """One bit for each number. Each row becomes a column of 64-bit words."""
    padded = np.pad(rows > 0, [(0, 0), (0, -rows.shape[1] % 64)])
    return np.packbits(padded, axis=1).view(WORD).T


@dataclass(frozen=True)
class Sketch:
    """A block's vectors at a sixteenth of their size: how far each is from their centre, and on
    which side of it in each dimension.

    The share of sides on which two vectors differ estimates the angle between them. Sides are taken
    from the centre because many models put all their vectors in one narrow cone.
    """

    centre: np.ndarray
    radii: np.ndarray
    places: np.ndarray
    sides: np.ndarray

    @classmethod
    def of(cls, stored: dict[int, Packed]) -> Self:
        rows = matrix(list(stored.values()))
        centre = rows.mean(axis=0)
        radii = np.linalg.norm(rows - centre, axis=1)
        return cls(centre, radii, np.array(list(stored), PLACE), signs(rows - centre))

    def packed(self) -> bytes:
        sizes = np.array([len(self.centre), len(self.places)], WORD)
        floats = np.concatenate([self.centre, self.radii]).astype(FLOAT)
        return b"".join(part.tobytes() for part in [sizes, self.sides, floats, self.places])

    @classmethod
    def unpacked(cls, stored: bytes) -> Self:
        dimensions, count = np.frombuffer(stored, WORD, 2).tolist()
        words = -(-dimensions // 64)
        layout = [
            ("sizes", WORD, (2,)),
            ("sides", WORD, (words, count)),
            ("centre", FLOAT, (dimensions,)),
            ("radii", FLOAT, (count,)),
            ("places", PLACE, (count,)),
        ]
        [parts] = np.frombuffer(stored, layout)
        return cls(parts["centre"], parts["radii"], parts["places"], parts["sides"])

    def distances(self, query: np.ndarray) -> np.ndarray:
        """An estimate of the squared distance to each of `places`, by the law of cosines."""
        offset = query - self.centre
        radius = np.linalg.norm(offset)
        differing = np.bitwise_count(self.sides ^ signs(offset[None])).sum(axis=0, dtype=np.uint16)
        angles = differing * np.float32(np.pi / len(query))
        return self.radii**2 + radius**2 - 2 * radius * self.radii * np.cos(angles)
