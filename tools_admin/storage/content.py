"""Writing and reading bytes."""

import secrets
from contextlib import ExitStack, suppress
from datetime import timedelta
from typing import IO

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import DatabaseError
from django.utils import timezone

from tools_admin.models import LooseFile
from tools_admin.storage import mark
from tools_admin.storage.errors import Missing, StorageError, reaching

TIME_TO_NAME = timedelta(hours=1)


def put(content: bytes) -> str:
    """Store the bytes under a new key, which says nothing of them."""
    mark.ensure()
    name = secrets.token_hex(16)
    key = f"{name[:2]}/{name}"
    note = LooseFile.objects.create(key=key, due_at=timezone.now() + TIME_TO_NAME)
    try:
        with reaching():
            default_storage.save(key, ContentFile(content))
    except StorageError:
        # What was written of it goes now, since it may be what fills the disk.
        with suppress(DatabaseError):
            LooseFile.objects.filter(pk=note.pk).update(due_at=timezone.now())
        raise
    return key


def open(key: str) -> IO[bytes]:
    """A file to read in pieces, and to close. Reading it waits on no network."""
    try:
        with reaching(), ExitStack() as on_failure:
            file = on_failure.enter_context(default_storage.open(key))
            file.seek(0)  # A bucket's file is fetched when it is first used.
            on_failure.pop_all()
    except Missing:
        mark.check()  # It is not lost if this is only the wrong storage.
        raise
    return file


def get(key: str) -> bytes:
    with open(key) as file, reaching():
        return file.read()
