"""What staff who have a conversation open are told about its user."""

from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from audit import masking
from audit.lib.text import as_text
from chat.calls import for_staff
from chat.models import Call, Conversation
from chat.models.conversations import CHATS
from chat.rendering.fragments import django_template
from tools_admin.access import rights, sensitive_attributes
from tools_admin.models import User

EARLIER_CALLS_SHOWN = 10


def name_of(user: User, hidden: set[str]) -> str:
    if user.is_visitor:
        return _("A visitor")
    own = user.attributes.get("name") if user.website_id and "name" not in hidden else ""
    return user.get_full_name() or as_text(own or user.username)


def panel(staff: User, conversation: Conversation) -> SafeString:
    user, hidden = conversation.user, sensitive_attributes.names()
    facts = {**user.attributes, **({"email": user.email} if user.email else {})}
    earlier = earlier_calls(staff, conversation)
    masks = {key: masking.mask_for(key) for key in {one.conversation_id for one in earlier}}
    return django_template(
        "inbox/customer.html",
        customer=user,
        name=name_of(user, hidden),
        facts=masking.by_name(facts, list(hidden)),
        earlier=[for_staff.masked(one, masks[one.conversation_id]) for one in earlier],
    )


def earlier_calls(staff: User, conversation: Conversation) -> list[Call]:
    """In the user's other conversations, with the agents that this person takes over from."""
    others = conversation.user.conversations.exclude(pk=conversation.pk).filter(
        CHATS, agent__in=rights.agents_taken_over_by(staff)
    )
    made = Call.objects.filter(conversation__in=others).exclude(version=None)
    made = made.select_related("version").defer("result", "later_result", "late_answer")
    return list(made.order_by("-created_at")[:EARLIER_CALLS_SHOWN])
