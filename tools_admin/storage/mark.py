"""Whether this process has the storage that holds the site's files.

The first file is preceded by a mark, which the database names. A storage without that mark is
another one, and nothing is written to it or deleted from it. A site with no files needs no mark.
"""

import logging
import secrets

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.utils.translation import gettext as _

from audit import log
from tools_admin.models import StorageMark
from tools_admin.storage.errors import Missing, NotShared, reaching

logger = logging.getLogger(__name__)

CONTENT = b"Agentsite knows the storage of its files by this one. Keep it with them.\n"


def check() -> bool:
    """Return whether the site has a mark. Raises `NotShared`, or another `StorageError`."""
    if not (mark := StorageMark.objects.first()):
        return False
    try:
        with reaching():
            default_storage.size(mark.key)
    except Missing:
        logger.error("The site's files are not in this process's storage: it lacks %s.", mark.key)
        raise NotShared(_("This server does not have the site's files. Try later.")) from None
    return True


def ensure() -> None:
    """Of machines that store their first files together, one wins, and the others are checked."""
    if not check():
        StorageMark.objects.get_or_create(pk=1, defaults={"key": written()})
        check()


def renew(actor: log.Actor) -> None:
    """Make this process's storage the site's. Any other, even a copy of it, stops being that."""
    if StorageMark.objects.exists():
        key = written()
        with log.exclusive():
            StorageMark.objects.update(key=key)
            log.record("storage.accepted", actor, "")


def written() -> str:
    with reaching():
        return default_storage.save(f"marks/{secrets.token_hex(16)}", ContentFile(CONTENT))
