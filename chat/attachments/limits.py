"""How many files people may add, and how fast. docs/attachments.md states these."""

from django.conf import settings
from django.db.models import Q, Sum
from django.utils.translation import gettext as _

from audit.models import Event
from chat.billing import visitor_limits
from chat.exceptions import TooBig
from chat.models import Attachment, Conversation
from tools_admin import error_texts, readers
from tools_admin.models import User

MB = 1024 * 1024
FILES_A_MESSAGE = 10
FILES_A_CONVERSATION = 100
# An outside client cannot start a new one, and makes hundreds of calls in each.
FILES_A_CLIENTS_CONVERSATION = 1000
UPLOADS_AN_HOUR = 120
# For all the visitors from one network address, since anyone can become a new one.
VISITORS_UPLOADS_AN_HOUR = 20
VISITORS_MB = 100


def check_size(size: int) -> None:
    if size > readers.MAX_BYTES:
        raise TooBig(too_big())


def too_big() -> str:
    return _("A file can be at most %d MB.") % (readers.MAX_BYTES // MB)


def check_count(in_one_message: int) -> None:
    if in_one_message > FILES_A_MESSAGE:
        raise TooBig(too_many())


def too_many() -> str:
    return _("A message can have at most %d files.") % FILES_A_MESSAGE


def check_room(user: User, conversation: Conversation, size: int) -> None:
    """For one more file of this size, whether it is uploaded or returned by a tool."""
    room = FILES_A_CLIENTS_CONVERSATION if conversation.via else FILES_A_CONVERSATION
    if conversation.attachments.count() >= room:
        raise TooBig(_(error_texts.CONVERSATION_FULL) % {"most": room})
    if user.is_visitor:
        theirs, most = Q(conversation__user__network=user.network), VISITORS_MB
        message = _(error_texts.NETWORK_FULL)
    else:
        theirs = Q(conversation__user=user, conversation__is_deleted=False)
        most = settings.AGENTSITE_FILES_MB_PER_USER
        message = _(error_texts.USER_FULL)
    used = Attachment.objects.filter(theirs).aggregate(size=Sum("size", default=0))["size"]
    if used + size > most * MB:
        raise TooBig(message % {"most": most})


def check_rate(user: User) -> None:
    """Counted in the log, since a file that was refused or removed has cost as much to read."""
    tries = Event.objects.filter(kind__in=["file.added", "file.refused"])
    if user.is_visitor:
        neighbours = User.objects.filter(network=user.network).values("pk")
        theirs = tries.filter(actor_id__in=neighbours)
        visitor_limits.check_hour(theirs, "at", VISITORS_UPLOADS_AN_HOUR)
    else:
        message = _("That is too many files in an hour. Try again in %d min.")
        visitor_limits.check_hour(tries.filter(actor_id=user.pk), "at", UPLOADS_AN_HOUR, message)
