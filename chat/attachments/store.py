"""From bytes to an `Attachment`, in two steps: the slow one first, and then the row under a lock.

For a file that a tool has returned:

    file = store.prepare_returned(call.user, name, content)  # Outside any transaction.
    store.save_returned(call, file)                          # With the conversation locked.

Either can raise `Refused`, with the reason. What is prepared and never saved is swept away.
"""

import hashlib
import unicodedata
from dataclasses import replace
from pathlib import PurePosixPath

from django.db.models import Max

from audit import log
from audit.lib.text import storable
from chat.attachments import limits
from chat.exceptions import Refused, TooBig, TooFast, Unavailable, Unsupported
from chat.models import Attachment, Call, Conversation
from chat.models.attachments import NAME_LENGTH
from tools_admin import readers, storage
from tools_admin.models import User
from tools_admin.readers import formats

UNKNOWN_TYPE = "application/octet-stream"
LONGEST_ENDING = 12
SECONDS_WHEN_BUSY = 5


def plain_name(given: str) -> str:
    """One line with no folder, and without the invisible marks that could disguise its ending."""
    last = unicodedata.normalize("NFC", storable(given)).replace("\\", "/").rpartition("/")[2]
    name = "".join(filter(str.isprintable, " ".join(last.split()))).strip(". ") or "file"
    if len(name) <= NAME_LENGTH:
        return name
    ending = PurePosixPath(name).suffix[:LONGEST_ENDING]
    return name[: NAME_LENGTH - len(ending)] + ending


def read(user: User, name: str, content: bytes) -> readers.Read:
    owner = user.network if user.is_visitor else user.pk
    try:
        return readers.read(content, plain_name(name), readers.ATTACHMENTS, owner=owner)
    except readers.Unreadable as error:
        if error.is_busy:
            raise TooFast(str(error), SECONDS_WHEN_BUSY) from None
        raise (TooBig if error.is_too_big else Unsupported)(str(error)) from None


def prepare(file: readers.Read) -> Attachment:
    """Write the bytes, and return the row that is to name them, unsaved."""
    try:
        key = storage.put(file.content)
        preview_key = storage.put(file.preview) if file.preview else ""
    except storage.StorageError as error:
        raise Unavailable(str(error)) from None
    return Attachment(
        name=plain_name(file.name),
        media_type=file.media_type,
        size=len(file.content),
        sha256=hashlib.sha256(file.content).hexdigest(),
        key=key,
        text=file.text,
        pages=file.pages,
        is_scan=file.is_scan,
        preview_key=preview_key,
        preview_type=file.preview_type,
        preview_sha256=hashlib.sha256(file.preview).hexdigest() if file.preview else "",
        width=file.width,
        height=file.height,
    )


def save(conversation: Conversation, file: Attachment) -> None:
    """The conversation must be locked. A client's old id must not come to mean a new file."""
    earlier = Attachment.objects.filter(conversation__in=conversation.with_forerunners())
    last = earlier.aggregate(last=Max("number", default=0))["last"]
    file.conversation, file.number = conversation, last + 1
    file.save(force_insert=True)


def prepare_returned(user: User, name: str, content: bytes) -> Attachment:
    """One that cannot be read is kept as it came, as `UNKNOWN_TYPE`, to be downloaded only."""
    limits.check_size(len(content))
    try:
        file = read(user, name, content)
    except Refused:
        file = readers.Read(UNKNOWN_TYPE, name, content)
    # A calendar's entry or JSON is read as plain text, but opens only under its own ending.
    if file.media_type == formats.TEXT and PurePosixPath(plain_name(name)).suffix:
        file = replace(file, name=name)
    return prepare(file)


def save_returned(call: Call, file: Attachment) -> None:
    """`call.conversation` must be the locked one. A refusal leaves the transaction usable."""
    conversation = call.conversation
    limits.check_room(call.user, conversation, file.size)
    file.call = call
    save(conversation, file)
    conversation.change(has_attachments=True)
    record("file.returned", log.SYSTEM, call.user, file)


def record(kind: str, actor: log.Actor, user: User, file: Attachment) -> None:
    log.record(
        kind,
        actor,
        file.ref,
        file.for_the_log(),
        user=user.username,
        conversation=file.conversation_id,
        call=file.call_id,
    )
