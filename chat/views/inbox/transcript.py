"""A conversation as staff read it: with their notes, and with none of its user's buttons."""

from datetime import datetime

from django.db.models import Q
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from audit import masking
from audit.lib.text import from_json, to_json
from chat.calls import display, for_staff
from chat.models import Call, CallStatus, Conversation, Message, StaffNote, approval_queue
from chat.notifications.staff import deciders
from chat.rendering import files, markdown, sources, timeline
from chat.rendering.fragments import django_template, fragment
from chat.rendering.patches import Fragments
from tools_admin import error_texts
from tools_admin.definitions import arguments
from tools_admin.lib import languages
from tools_admin.models import User


def between(
    staff: User, conversation: Conversation, first: int, end: int = timeline.NO_END
) -> Fragments:
    """From the message `first` up to the message `end`. Each note follows what it came after."""
    messages = timeline.messages_between(conversation.pk, first, end)
    made = conversation.calls.filter(message__gte=first, message__lt=end)
    calls = list(made.select_related("version__source", "made_by"))
    if conversation.has_attachments:
        files.load(conversation.pk, messages, calls)
    notes = notes_between(conversation, first, end)
    to_decide: set[object] = set()
    if any(call.is_open for call in calls):
        theirs = approval_queue.open_to(staff).filter(conversation=conversation)
        to_decide.update(theirs.values_list("pk", flat=True))
    mask = masking.mask_for(conversation.pk)

    items: Fragments = {}

    def add_notes(before: datetime | None) -> None:
        while notes and not (before and notes[0].created_at >= before):
            note = notes.pop(0)
            items[f"note-{note.pk}"] = django_template("inbox/note.html", note=note)

    for message in messages:
        add_notes(message.created_at)
        if message.is_shown:
            items[f"message-{message.pk}"] = said(message, mask)
        for call in calls:
            if call.message_id == message.pk:
                items[f"call-{call.pk}"] = card(staff, call, mask, call.pk in to_decide)
    add_notes(None)
    return items


def notes_between(conversation: Conversation, first: int, end: int) -> list[StaffNote]:
    times = dict(conversation.messages.filter(pk__in=[first, end]).values_list("pk", "created_at"))
    wanted = Q(created_at__gte=times[first]) if first in times else Q()
    wanted &= Q(created_at__lt=times[end]) if end in times else Q()
    return list(conversation.staff_notes.filter(wanted).select_related("author"))


def said(message: Message, mask: masking.Mask) -> SafeString:
    text = for_staff.text_of(message, mask)
    if message.role == "assistant":
        text = sources.with_buttons(markdown.render(text), message)
    elif message.role in {"user", "staff"}:
        text = markdown.with_links(text)
    cited = fragment("sources", message=message) if message.citations else ""
    return django_template("inbox/message.html", message=message, text=text, sources=cited)


def card(staff: User, call: Call, mask: masking.Mask, may_decide: bool) -> SafeString:
    shown, is_hidden = for_staff.masked(call, mask), for_staff.is_private(call)
    has_result = call.status == CallStatus.DONE and not is_hidden
    if has_result:
        shown.later_result = to_json(mask(from_json(call.later_result or call.result)))
    return django_template(
        "inbox/call.html",
        call=shown,
        arguments=display.argument_rows(shown),
        result=display.result_rows(shown) if has_result else (),
        is_hidden=is_hidden and call.version and call.status in {"done", "failed"},
        status=status_of(call),
        why="" if is_hidden else mask(why_not(call)),
        may_decide=may_decide,
        may_withdraw=call.status == CallStatus.WAITING and call.made_by_id == staff.pk,
    )


def status_of(call: Call) -> str:
    if call.awaiting == "staff":
        return _("Waiting for staff")
    if call.awaits_connection:
        return _("Waiting for the customer to connect")
    return _("Waiting for the customer") if call.awaiting or call.is_asking else call.status_label


def why_not(call: Call) -> str:
    if call.awaiting == "staff" and call.made_by_id and not deciders(call).exists():
        return _("Its maker cannot approve this, and the tool has no other approver.")
    if call.status == CallStatus.REJECTED:
        last = call.decisions.filter(approved=False).select_related("actor").last()
        if not last or last.role == "user":
            return _("The customer declined this.")
        declined = _("%s declined this.") % last.actor
        return f"{declined} {last.comment}".strip()
    if call.status == CallStatus.INVALID:
        return why_invalid(call)
    is_refused = call.status in {CallStatus.FAILED, CallStatus.DENIED}
    return error_texts.translated(call.error) if is_refused else ""


def why_invalid(call: Call) -> str:
    """The stored words are English. Checking again gives the same ones in the reader's language."""
    shown = error_texts.translated(call.error)
    if call.version and shown == call.error and languages.current() != "en":
        try:
            arguments.validated(call.version.definition, call.asked)
        except arguments.BadArguments as error:
            if str(error) == call.error:
                return error.translated
    return shown
