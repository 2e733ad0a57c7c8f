"""The files that a call's arguments refer to: their names for people, and their bytes to send."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from django.utils.translation import gettext_noop

from chat.calls import for_staff, results
from chat.calls.history import STORED, History
from chat.models import Attachment, Call, Conversation
from tools_admin import storage
from tools_admin.definitions import tool_files
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.execute import Result
from tools_admin.forms import argument_fields
from tools_admin.models import User

UNAVAILABLE = gettext_noop("It was never sent, because its file could not be read from storage.")
CHANGED = gettext_noop("It was never sent, because its file is not the one that was attached.")


class NotSendable(Exception):
    def __init__(self, error: str) -> None:
        super().__init__(error)
        self.result = Result("failed", error=error, advice=results.NOT_DONE)


def known_to(
    call: Call, definition: Definition, history: History = STORED
) -> dict[str, Attachment]:
    """Those that a call of this tool may refer to, by their ids."""
    return history.files(call) if definition.file_arguments else {}


def names_in(conversation: Conversation) -> dict[str, str]:
    """By their ids. Phones give every photo the same name, so namesakes are told apart."""
    files = list(conversation.attachments.shown()) if conversation.has_attachments else []
    times = Counter(one.name for one in files)
    return {
        one.ref: f"{one.name} ({one.ref})" if times[one.name] > 1 else one.name for one in files
    }


def open_to_staff(
    conversation: Conversation, definition: Definition, arguments: dict[str, Any]
) -> dict[str, Attachment]:
    """Not those from the user's own account, unless these arguments have them already."""
    if not (definition.file_arguments and conversation.has_attachments):
        return {}
    given = tool_files.ids_in(arguments, definition.file_arguments)
    return {
        one.ref: one
        for one in conversation.attachments.shown()
        if one.ref in given or not (one.call and for_staff.is_private(one.call))
    }


def for_an_edit(actor: User, call: Call) -> dict[str, Attachment]:
    if actor.pk == call.user_id:
        return known_to(call, call.definition)
    return open_to_staff(call.conversation, call.definition, call.arguments)


def fields_for(
    conversation: Conversation, definition: Definition, arguments: dict[str, Any]
) -> list[argument_fields.Field]:
    """A form for staff. Each file is shown with its id, since that is what is typed into a list."""
    files = open_to_staff(conversation, definition, arguments)
    names = {ref: f"{one.name} ({ref})" for ref, one in files.items()}
    return list(argument_fields.fields(definition, arguments, names))


def with_names(call: Call, arguments: dict[str, Any] | None = None) -> dict[str, Any]:
    """The call's arguments, or else these, with each file's name in place of its id."""
    arguments = call.arguments if arguments is None else arguments
    taking = call.definition.file_arguments if call.version_id else []
    if not tool_files.ids_in(arguments, taking):
        return arguments
    names = names_in(call.conversation)
    return tool_files.replaced(arguments, taking, lambda ref: names.get(ref, ref))


def with_bytes(
    call: Call, definition: Definition, values: dict[str, Any], hashes: Mapping[str, str]
) -> dict[str, Any]:
    """The values with a `File` for each id. Call it in no transaction, just before sending.

    `hashes` are those that were ruled on. Raises `NotSendable` unless the bytes have them.
    """
    if not (wanted := tool_files.ids_in(values, definition.file_arguments)):
        return values
    rows = {one.ref: one for one in Attachment.objects.filter(conversation=call.conversation_id)}
    try:
        files = {
            ref: tool_files.File(rows[ref].name, storage.get(rows[ref].key), rows[ref].media_type)
            for ref in wanted
        }
    except (KeyError, storage.StorageError):
        raise NotSendable(UNAVAILABLE) from None
    if any(file.sha256 != hashes.get(ref) for ref, file in files.items()):
        raise NotSendable(CHANGED)
    return tool_files.replaced(values, definition.file_arguments, files.get)
