"""What erasing a member of staff does to the conversations that they took part in."""

from contextlib import suppress

from django.utils import translation
from django.utils.translation import gettext as _

from chat.engine import rewind, turn_state
from chat.exceptions import NotFound
from chat.models import Message, StaffNote
from chat.runtime import events
from tools_admin.models import User


def remove_name(staff: User) -> None:
    """From our notices. Their own messages take the name from their account."""
    notices = Message.objects.filter(author=staff, role="notice")
    for language in set(notices.values_list("turn__language", flat=True)):
        with translation.override(language):
            nameless = _("A member of staff has joined the conversation.")
        notices.filter(turn__language=language).update(text=nameless)


def redraw_pages(staff: User) -> None:
    """Call it once the account is empty, since an open page still shows the name."""
    written = [model.objects.filter(author=staff) for model in (Message, StaffNote)]
    for key in {key for rows in written for key in rows.values_list("conversation", flat=True)}:
        with suppress(NotFound), turn_state.locked(key) as conversation:
            rewind.start_afresh(conversation)
    events.inbox_changed()
