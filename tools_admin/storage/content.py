"""Writing and reading bytes, with one kind of error whichever storage holds them."""

import errno
import logging
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import IO

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection
from django.utils import timezone
from django.utils.translation import gettext as _

from tools_admin.lib import threads
from tools_admin.models import LooseFile

logger = logging.getLogger(__name__)

TIME_TO_NAME = timedelta(hours=1)


class StorageError(Exception):
    """The storage is down or full. The message is for any user, and its cause for the log."""


class Missing(StorageError):
    """The storage answers, and has nothing under this key."""


@contextmanager
def reaching() -> Iterator[None]:
    """Around a use of the storage. Each backend has errors of its own, with no common base."""
    if not connection.in_atomic_block:
        threads.release_connection()
    try:
        yield
    except Exception as error:
        logger.error("The storage of files failed: %s", error)
        if isinstance(error, FileNotFoundError):
            raise Missing(_("This file is missing from the site's storage.")) from error
        if getattr(error, "errno", None) in {errno.ENOSPC, errno.EDQUOT}:
            raise StorageError(_("The site's storage for files is full.")) from error
        raise StorageError(_("The site's storage for files is not working. Try later.")) from error


def put(content: bytes) -> str:
    """Store the bytes under a new key, which says nothing of them."""
    name = secrets.token_hex(16)
    key = f"{name[:2]}/{name}"
    LooseFile.objects.create(key=key, due_at=timezone.now() + TIME_TO_NAME)
    with reaching():
        default_storage.save(key, ContentFile(content))
    return key


def open(key: str) -> IO[bytes]:
    """A file to read in pieces, and to close."""
    with reaching():
        return default_storage.open(key)


def get(key: str) -> bytes:
    with reaching(), default_storage.open(key) as file:
        return file.read()
