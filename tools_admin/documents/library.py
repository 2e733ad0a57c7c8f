"""Adding, replacing and removing documents. Reading them is left to `indexing`."""

import hashlib
import time
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from audit import log
from audit.lib import sql
from audit.lib.text import storable
from tools_admin import readers, search, storage
from tools_admin.access.controls import require
from tools_admin.exceptions import CatalogError
from tools_admin.lib import languages
from tools_admin.models import Document, DocumentPart, Source
from tools_admin.models.documents import NAME_LENGTH
from tools_admin.readers import formats
from tools_admin.sources.documents.backend import Documents

Outcome = Literal["added", "replaced", "unchanged"]

LONGEST_PAUSE = 0.1


def holds_documents(source: Source) -> bool:
    return source.config["kind"] == Documents.name


@contextmanager
def locked(source_id: int) -> Iterator[None]:
    """One short transaction on a source's documents.

    On SQLite a pause follows, since another process gets to write only if it looks in a gap.
    """
    with log.locked(f"documents of source {source_id}"):
        began = time.monotonic()
        yield
    if sql.is_sqlite():
        time.sleep(min(time.monotonic() - began, LONGEST_PAUSE))


def record(kind: str, actor: log.Actor, document: Document, status: str = "", **more: Any) -> None:
    facts = {"document": document.name, "sha256": document.sha256, "size": document.size}
    log.record(f"document.{kind}", actor, document.source.name, facts | more, status=status)


def plain_name(given: str) -> str:
    """One line, spelt the same whichever system it came from, and with no invisible marks."""
    words = unicodedata.normalize("NFC", storable(given)).split()
    return "".join(filter(str.isprintable, " ".join(words)))


def picture_refusal() -> str:
    return _("A picture has no text to search.")


def size_refusal() -> str:
    return _("A document can be at most %d MB.") % (readers.MAX_BYTES >> 20)


def check(name: str, size: int) -> None:
    """Refuse what can be refused without reading the file."""
    if not 0 < len(name) <= NAME_LENGTH:
        raise CatalogError(_("A document's name has 1 to %d characters.") % NAME_LENGTH)
    if formats.named_by(name) in readers.IMAGES:
        raise CatalogError(picture_refusal())
    if size > readers.MAX_BYTES:
        raise CatalogError(size_refusal())


def add(
    actor: log.Actor, source: Source, name: str, content: bytes, *, is_uploaded: bool = False
) -> Outcome:
    """Queue the file for indexing, in place of any of its name. One that failed is tried again.

    Raise `CatalogError` with the reason, or `StorageError`. Call it outside any transaction.
    """
    require(actor, "change_source")
    check(name := plain_name(name), len(content))
    sha256, named = hashlib.sha256(content).hexdigest(), source.documents.filter(name=name)
    same = named.filter(sha256=sha256).exclude(status=Document.Status.FAILED)
    if same.exists():
        return "unchanged"
    key = storage.put(content)
    with locked(source.pk):
        if not Source.objects.filter(pk=source.pk).exists():
            raise CatalogError(_("%s has been removed.") % source)
        if same.exists():
            return "unchanged"
        document = named.first() or Document(source=source, name=name)
        before = {"replaces": document.indexed_sha256} if document.indexed_sha256 else {}
        storage.discard(document.key)
        document.sha256, document.size, document.key = sha256, len(content), key
        document.is_uploaded, document.language = is_uploaded, languages.current()
        document.status, document.note, document.percent = Document.Status.QUEUED, "", 0
        document.lease, document.tries = None, 0
        document.given_at = document.due_at = timezone.now()
        document.save()
        outcome: Outcome = "replaced" if before else "added"
        record(outcome, actor, document, **before)
    return outcome


def remove(actor: log.Actor, document: Document) -> None:
    """It is out of the index when this returns. A repeat does nothing."""
    require(actor, "change_source")
    with locked(document.source_id):
        if not (stored := Document.objects.filter(pk=document.pk).first()):
            return
        parts = list(stored.parts.select_related("source"))
        earlier = {"indexed_sha256": stored.indexed_sha256} if stored.has_earlier_version else {}
        record("removed", actor, stored, **earlier)
        stored.delete()
    for part in parts:
        take_out(part)


def take_out(part: DocumentPart) -> None:
    with locked(part.source_id):
        search.remove(part.source, part.pk)
        DocumentPart.objects.filter(pk=part.pk).delete()


def due() -> QuerySet[Document]:
    """Those that are queued, or whose worker has died."""
    return Document.objects.filter(due_at__lte=timezone.now(), source__removed_at=None)


def loose_parts() -> QuerySet[DocumentPart]:
    return DocumentPart.objects.filter(document=None).select_related("source")


def of_removed_sources() -> QuerySet[Document]:
    return Document.objects.filter(source__in=Source.with_removed.exclude(removed_at=None))


def has_work() -> bool:
    return due().exists() or loose_parts().exists() or of_removed_sources().exists()
