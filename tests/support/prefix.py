from itertools import pairwise
from os.path import commonprefix


def share_repeated(bodies):
    """Of all the bytes after the first request, those that repeat how the one before began."""
    repeated = sum(len(commonprefix(pair)) for pair in pairwise(bodies))  # noqa: RUF071
    return repeated / sum(map(len, bodies[1:]))
