"""Reading a queued document and putting its passages into the index, under a lease.

A long document is written a part at a time, beside its earlier version. The last transaction
writes the first part, and only then gives up the earlier version's.
"""

import logging
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from datetime import datetime, timedelta
from itertools import islice
from typing import Any

from django.conf import settings
from django.db import DatabaseError, InterfaceError, connections, transaction
from django.db.models import QuerySet
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from audit import log
from tools_admin import readers, search, storage
from tools_admin.documents import cutting, library
from tools_admin.lib import threads
from tools_admin.models import Document, DocumentPart, Source

logger = logging.getLogger(__name__)

Status = Document.Status

PASSAGES_A_PART = 100
MOST_TRIES = 3
SECONDS_BETWEEN_TRIES = 5


class LeaseLost(Exception):
    """The document was replaced, removed, or given to another worker."""


class NoText(Exception):
    """The file was read, and has only pictures. The message is for people."""


class Stopped(Exception):
    """This process is ending."""


def do_next(source: Source | None = None, is_stopping: Callable[[], bool] = bool) -> bool:
    """Do one piece of the work that is due, for this source or any. False if there is none."""
    own = {"source": source} if source else {}
    if part := library.loose_parts().filter(**own).first():
        library.take_out(part)
    elif due := library.due().filter(**own).order_by("due_at").first():
        if document := claim(due):
            with suppress(LeaseLost), translation.override(document.language):
                attempt(document, is_stopping)
    elif left := library.of_removed_sources().filter(**own).first():
        library.remove(log.SYSTEM, left)
    else:
        return False
    return True


def in_seconds(seconds: float) -> datetime:
    return timezone.now() + timedelta(seconds=seconds)


def claim(seen: Document) -> Document | None:
    with library.locked(seen.source_id):
        if document := library.due().filter(pk=seen.pk).select_related("source").first():
            document.status, document.lease = Status.RUNNING, uuid.uuid4()
            document.due_at = in_seconds(settings.AGENTSITE_LEASE_SECONDS)
            document.tries, document.percent = document.tries + 1, 0
            document.save()
            document.parts.filter(is_pending=True).update(document=None)
    return document


def held(document: Document) -> QuerySet[Document]:
    return Document.objects.filter(pk=document.pk, lease=document.lease)


@contextmanager
def changing(document: Document, **fields: Any) -> Iterator[None]:
    """A transaction that begins by setting these fields, or else raises `LeaseLost`."""
    with library.locked(document.source_id):
        if not held(document).update(**fields):
            raise LeaseLost
        yield


@contextmanager
def renewing(document: Document) -> Iterator[None]:
    """Keep the lease from another thread, since reading one file can outlast it."""
    is_over, seconds = threading.Event(), settings.AGENTSITE_LEASE_SECONDS

    def renew() -> None:
        while not is_over.wait(seconds / 3):
            with suppress(DatabaseError, InterfaceError), transaction.atomic():
                held(document).update(due_at=in_seconds(seconds))
            connections.close_all()

    threading.Thread(target=renew, daemon=True).start()
    try:
        yield
    finally:
        is_over.set()


def attempt(document: Document, is_stopping: Callable[[], bool]) -> None:
    if document.tries > MOST_TRIES:  # This file may be the very thing that kills its workers.
        return fail(document, _("Indexing was interrupted too many times."))
    try:
        with renewing(document):
            index(document, read(document), is_stopping)
    except Stopped:
        hand_back(document, tries=document.tries - 1)
    except KeyboardInterrupt:
        with suppress(LeaseLost):
            hand_back(document, tries=document.tries - 1)
        raise
    except readers.Unreadable as error:
        (try_later if error.is_busy else fail)(document, str(error))
    except NoText as error:
        fail(document, str(error))
    except storage.StorageError as error:
        try_later(document, str(error))
    except LeaseLost:
        raise
    except Exception:
        logger.exception("Document %s could not be indexed", document.pk)
        try_later(
            document, _("Something went wrong on our side. The cause is in the server's log.")
        )


def read(document: Document) -> readers.Read:
    content = storage.get(document.key)
    threads.release_connection()
    found = readers.read(content, document.name, readers.DOCUMENTS, owner=__name__)
    if found.is_scan:
        raise NoText(_("It is a scan or holds only pictures, so it has no text."))
    if not found.sections:
        raise readers.Unreadable("no_text")
    return found


def index(document: Document, found: readers.Read, is_stopping: Callable[[], bool]) -> None:
    source, pieces = document.source, cutting.pieces_of(found)
    first = list(islice(pieces, PASSAGES_A_PART))
    length, written = sum(len(one.text) for one in found.sections), 0
    count = len(first)
    for number, batch in enumerate(iter(lambda: list(islice(pieces, PASSAGES_A_PART)), []), 1):
        if is_stopping():
            raise Stopped
        prepared = search.prepare(document.name, batch)
        count, written = count + len(batch), written + sum(len(one.text) for one in batch)
        with changing(document, percent=min(100 * written // length, 99)):
            part = document.parts.create(source=source, number=number, is_pending=True)
            search.put(source, part.pk, prepared)

    prepared, note = search.prepare(document.name, first), ""
    if found.scanned_pages:
        note = _("Pages left out, as scans with no text: %d.") % len(found.scanned_pages)
    with ending(document, Status.DONE, note, indexed_sha256=document.sha256, passages=count):
        # It keeps its id, so that passages which have not changed keep their vectors.
        part = DocumentPart.objects.get_or_create(source=source, document=document, number=0)[0]
        search.put(source, part.pk, prepared)
        document.parts.filter(is_pending=False, number__gt=0).update(document=None)
        document.parts.update(is_pending=False)
        library.record("indexed", log.SYSTEM, document, "done", passages=count)


def ending(
    document: Document, status: str, note: str, **fields: Any
) -> AbstractContextManager[None]:
    return changing(document, status=status, note=note, lease=None, due_at=None, **fields)


def fail(document: Document, why: str) -> None:
    """Its earlier version, if it has one, stays searchable."""
    with ending(document, Status.FAILED, why):
        document.parts.filter(is_pending=True).update(document=None)
        library.record("failed", log.SYSTEM, document, "failed", why=why)


def try_later(document: Document, why: str) -> None:
    if document.tries >= MOST_TRIES:
        return fail(document, why)
    hand_back(document, SECONDS_BETWEEN_TRIES, note=why)


def hand_back(document: Document, seconds: float = 0, **fields: Any) -> None:
    with changing(document, status=Status.QUEUED, lease=None, due_at=in_seconds(seconds), **fields):
        document.parts.filter(is_pending=True).update(document=None)
