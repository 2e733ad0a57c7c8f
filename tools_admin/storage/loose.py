"""Deleting the bytes that no row names. What is to go is in the database, so a crash loses none."""

import logging
from collections.abc import Collection, Iterator
from concurrent.futures import Future
from datetime import timedelta
from functools import cache

from django.apps import apps
from django.core.files.storage import default_storage
from django.db.models import QuerySet
from django.utils import timezone

from audit.lib import sql
from tools_admin.lib import threads
from tools_admin.models import FileKey, LooseFile
from tools_admin.storage import mark
from tools_admin.storage.errors import StorageError, reaching

logger = logging.getLogger(__name__)

BATCH = 200
PAUSE_AFTER_FAILURE = timedelta(minutes=1)
sweeping: Future[None] | None = None
paused_until = timezone.now()


@cache
def columns() -> list[FileKey]:
    fields = (field for model in apps.get_models() for field in model._meta.local_concrete_fields)
    return [field for field in fields if isinstance(field, FileKey)]


def keys_in(column: FileKey) -> QuerySet:
    rows = column.model._base_manager.order_by().exclude(**{column.name: ""})
    return rows.values_list(column.name, flat=True).distinct()


def named_keys() -> Iterator[str]:
    """Every key that a row names."""
    for column in columns():
        yield from keys_in(column).iterator(BATCH)


def named_among(keys: Collection[str]) -> set[str]:
    return {key for one in columns() for key in keys_in(one).filter(**{f"{one.name}__in": keys})}


def discard(*keys: str) -> None:
    """Have these bytes deleted once this transaction commits, unless a row still names them."""
    LooseFile.objects.bulk_create(LooseFile(key=key) for key in keys if key)


def delete_due() -> None:
    """What fails is put off, so that one file that cannot be deleted holds up no other."""
    while due := list(
        LooseFile.objects.filter(due_at__lte=timezone.now()).order_by("due_at")[:BATCH]
    ):
        mark.check()
        named = named_among([note.key for note in due])
        LooseFile.objects.filter(pk__in=[one.pk for one in due if one.key in named]).delete()
        for note in (one for one in due if one.key not in named):
            try:
                with reaching():
                    default_storage.delete(note.key)
            except StorageError:
                later = timezone.now() + PAUSE_AFTER_FAILURE
                LooseFile.objects.filter(pk=note.pk).update(due_at=later)
                raise
            note.delete()


def sweep() -> None:
    """A job of the sweeper. It works in another thread, so a slow storage holds up no lease."""
    global sweeping
    if (sweeping and not sweeping.done()) or timezone.now() < paused_until:
        return
    if sql.exists("tools_admin_loosefile", "due_at <= %(now)s"):
        sweeping = threads.in_background(delete_or_pause)


def delete_or_pause() -> None:
    global paused_until
    try:
        delete_due()
    except Exception as error:
        paused_until = timezone.now() + PAUSE_AFTER_FAILURE
        if not isinstance(error, StorageError):  # That has been logged.
            logger.exception("Files could not be deleted")
