"""Keeping the files that a tool has returned, before its answer is saved."""

import logging
from dataclasses import replace
from typing import Any

from django.urls import reverse
from django.utils import translation
from django.utils.translation import gettext_noop

from chat.attachments import store
from chat.calls import results
from chat.engine import turn_state
from chat.exceptions import Refused
from chat.models import Attachment, Call
from chat.runtime import site_url
from chat.toolset import file_pages
from tools_admin import readers
from tools_admin.definitions.tool_files import File
from tools_admin.execute import Result
from tools_admin.lib import threads
from tools_admin.readers import formats

logger = logging.getLogger(__name__)

PICTURE = "It follows this result, unless you cannot see pictures or there is no room for it."
UNREAD = "Its content cannot be read here."


def kept(sent: Call, result: Result) -> Result:
    """The result, with the facts of each file where it stood. Call it in no transaction."""
    if not (returned := result.returned):
        return result
    told: dict[str, dict[str, Any]] = {}

    def facts_for(part: dict[str, Any]) -> dict[str, Any] | None:
        file = returned.file_for(part)
        if file and file.sha256 not in told:
            told[file.sha256] = keep(sent, file)
        return told[file.sha256] if file else None

    if returned.whole:
        keep(sent, returned.whole, is_the_answer=True)
        return replace(result, returned=None)
    return replace(result, value=results.with_parts_changed(result.value, facts_for), returned=None)


def keep(sent: Call, file: File, *, is_the_answer: bool = False) -> dict[str, Any]:
    """Return what the model is told. Whatever goes wrong, the tool's answer must not be lost."""
    try:
        threads.release_connection()
        with translation.override("en"):  # A refusal is for the model and the log.
            if is_the_answer:  # The model has it already, so it is not read again.
                kind = formats.CSV if file.media_type == formats.CSV else formats.TEXT
                row = store.prepare(readers.Read(kind, file.name, file.content))
            else:
                row = store.prepare_returned(sent.user, file.name, file.content)
            return facts_of(saved(sent, row), is_for_client=bool(sent.via))
    except Refused as refusal:
        why = str(refusal)
    except Exception:
        logger.exception("A file of call %s was not kept", sent.pk)
        why = gettext_noop("Something went wrong on our side.")
    return {"name": store.plain_name(file.name), "note": f"{results.NOT_KEPT} {why}"}


def saved(sent: Call, row: Attachment) -> Attachment:
    with turn_state.locked_call(sent) as call:
        if call.is_read and not call.is_running_as(sent):
            raise Refused(gettext_noop("The call was over by then."))
        # A call can be sent twice.
        if earlier := call.attachments.with_text().filter(sha256=row.sha256).first():
            return earlier
        store.save_returned(call, row)
    return row


def facts_of(file: Attachment, *, is_for_client: bool) -> dict[str, Any]:
    facts = file_pages.named(file) | {results.DOWNLOAD: True}
    if is_for_client:  # Its user has no chat that shows the file.
        facts["link"] = site_url.of_site() + reverse("file", args=[file.conversation_id, file.pk])
    elif file.is_image:
        return facts | {"picture": PICTURE}
    return facts | (file_pages.page(file, file.text) if file.text else {"note": UNREAD})
