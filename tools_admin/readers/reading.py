"""Reading one file."""

from collections.abc import Collection, Hashable
from dataclasses import replace

from tools_admin.readers import formats, limits
from tools_admin.readers.messages import Job
from tools_admin.readers.pool import POOL
from tools_admin.readers.refusals import Unreadable
from tools_admin.readers.results import Read


def read(content: bytes, name: str, allowed: Collection[str], *, owner: Hashable = None) -> Read:
    """Reads a file in one of the `allowed` formats, or raises `Unreadable`.

    `allowed` is `ATTACHMENTS`, `DOCUMENTS`, `IMAGES` or a union of them. The content says what the
    file is; `name` only chooses among the kinds of text. `owner` is whom it is read for, such as
    a user's id: one owner's files are read one at a time, so that nobody holds every reader.
    This may take seconds, so never call it in a transaction or on an event loop.
    """
    if not content:
        raise Unreadable("empty")
    if len(content) > limits.MAX_BYTES:
        raise Unreadable("bytes", limit=limits.MAX_BYTES // limits.MB)
    with POOL.reader_for(owner) as reader:
        found = reader.read(Job(content, formats.named_by(name), frozenset(allowed)))
    return replace(
        found,
        name=formats.true_name(name, found.media_type),
        content=found.content if found.is_image else content,
    )
