"""One kind of error, whichever storage holds the bytes."""

import errno
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus

from django.db import connection
from django.utils.translation import gettext as _

from tools_admin.lib import threads

logger = logging.getLogger(__name__)


class StorageError(Exception):
    """The storage is down or full. The message is for any user, and its cause for the log."""


class Missing(StorageError):
    """The storage answers, and has nothing under this key."""


class NotShared(StorageError):
    """This process has another storage than the one that holds the site's files."""


@contextmanager
def reaching() -> Iterator[None]:
    """Around a use of the storage. Each backend has errors of its own, with no common base."""
    if not connection.in_atomic_block:
        threads.release_connection()
    try:
        yield
    except FileNotFoundError as error:
        raise Missing(_("This file is missing from the site's storage.")) from error
    except Exception as error:
        logger.error("The storage of files failed: %s", error)
        if says_full(error):
            raise StorageError(_("The site's storage for files is full.")) from error
        raise StorageError(_("The site's storage for files is not working. Try later.")) from error


def says_full(error: Exception) -> bool:
    if isinstance(error, OSError):
        return error.errno in {errno.ENOSPC, errno.EDQUOT}
    answer = getattr(error, "response", None) or {}
    status = answer.get("ResponseMetadata", {}).get("HTTPStatusCode")
    code = answer.get("Error", {}).get("Code") or ""
    return status == HTTPStatus.INSUFFICIENT_STORAGE or "QuotaExceeded" in code
