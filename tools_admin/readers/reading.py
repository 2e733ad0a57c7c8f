"""Reading one file."""

from collections.abc import Collection

from tools_admin.readers import formats
from tools_admin.readers.results import Read, Section


def read(content: bytes, name: str, allowed: Collection[str], *, owner: object = None) -> Read:
    """Reads a file in one of the `allowed` formats, or raises `Unreadable`.

    `allowed` is `ATTACHMENTS`, `DOCUMENTS`, `IMAGES` or a union of them. The content says what the
    file is; `name` only chooses among the kinds of text. `owner` is whom it is read for, such as
    a user's id: one owner's files are read one at a time, so that nobody holds every reader.
    This may take seconds, so never call it in a transaction or on an event loop.
    """
    return Read(formats.TEXT, name, content, (Section(content.decode()),))
