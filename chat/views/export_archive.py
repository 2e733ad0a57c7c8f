"""A conversation with its files, as a ZIP that is made no faster than it is read."""

import io
import zipfile
from collections.abc import AsyncIterator, Iterator
from typing import Any

from channels.db import database_sync_to_async
from django.http import HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.utils.http import content_disposition_header

from chat.models import Attachment, Conversation
from chat.views import export
from tools_admin import storage
from tools_admin.storage import mark

PIECE = 256 * 1024


class Outflow(io.RawIOBase):
    """What has been written and not yet sent. It cannot seek, so no part is written twice."""

    def __init__(self) -> None:
        self.held = bytearray()

    def write(self, data: Any) -> int:
        self.held += data
        return len(data)

    def take(self) -> bytes:
        taken, self.held = bytes(self.held), bytearray()
        return taken


def response(conversation: Conversation, name: str) -> HttpResponseBase:
    texts = {
        f"conversation.{end}": write(conversation) for end, (write, _) in export.FORMATS.items()
    }
    files = export.files_in(conversation)
    try:
        if files:
            mark.check()  # Once the archive has begun, a failure can only cut it short.
    except storage.StorageError as error:
        return HttpResponse(str(error), "text/plain; charset=utf-8", 503)
    return StreamingHttpResponse(
        one_by_one(pieces(texts, files)),
        content_type="application/zip",
        headers={"Content-Disposition": content_disposition_header(True, name)},
    )


def pieces(texts: dict[str, str], files: list[Attachment]) -> Iterator[bytes]:
    outflow, missing = Outflow(), []
    with zipfile.ZipFile(outflow, "w", zipfile.ZIP_DEFLATED, compresslevel=0) as archive:
        for name, text in texts.items():
            archive.writestr(name, text)
        for file in files:
            try:
                content = storage.open(file.key)
            except storage.Missing as error:
                missing.append(f"{export.path_of(file)}: {error}\n")
                continue
            with content, archive.open(export.path_of(file), "w") as entry:
                while piece := content.read(PIECE):
                    entry.write(piece)
                    yield outflow.take()
        if missing:
            archive.writestr("missing.txt", "".join(missing))
    yield outflow.take()


async def one_by_one(pieces: Iterator[bytes]) -> AsyncIterator[bytes]:
    """Given a plain iterator, Django would read all of it into memory before sending any."""
    while (piece := await database_sync_to_async(next)(pieces, None)) is not None:
        yield piece
