"""The sockets of the inbox: its list, a conversation's page, and the count in the menu."""

from chat.actions import handoffs
from chat.exceptions import Forbidden
from chat.live.base_consumer import LivePage
from chat.models import inbox
from chat.rendering.patches import Patcher
from chat.runtime import events
from chat.runtime.events import Event
from chat.views.buttons import message_in
from chat.views.inbox import listing, pages, transcript
from tools_admin.models import User

# No event says that a right was taken away, and an open page has to keep saying that it is there.
LOOK_SECONDS = 15
# Of no interest to staff: a half-written answer, and the list of their own chats.
IGNORED = {"text_written", "list_changed"}


class StaffPage(LivePage):
    """It reads the database at every change, and so the reader's rights too."""

    def __init__(self) -> None:
        super().__init__()
        self.items, self.regions = Patcher(), Patcher()

    @property
    def refresh_seconds(self) -> float:
        return LOOK_SECONDS

    def notice(self, event: Event) -> None:
        if event["type"] not in IGNORED:
            super().notice(event)

    async def apply(self, batch: list[Event]) -> None:
        await self.bring_up_to_date()


class InboxPage(StaffPage):
    # Every conversation of every agent can change it.
    gather_seconds = 0.4

    def admit(self, user: User) -> str:
        if not inbox.may_open(user):
            raise Forbidden
        return events.INBOX_TOPIC

    def refresh(self, user: User) -> str:
        self.admit(user)
        inbox.note_presence(user)
        rows, regions = listing.read(user, listing.Place.named_in(self.request.GET))
        return self.items.follow("rows", rows) + self.regions.update(regions)


class Count(InboxPage):
    """For the menu of any page of the console, which does not count as being there."""

    def refresh(self, user: User) -> str:
        self.admit(user)
        return str(inbox.count_needing(user))


class ConversationPage(StaffPage):
    def admit(self, user: User) -> str:
        self.id = self.scope["url_route"]["kwargs"]["id"]
        handoffs.record_opening(user, handoffs.conversation_for(user, self.id))
        return events.topic_of(self.id)

    def refresh(self, user: User) -> str:
        conversation = handoffs.conversation_for(user, self.id)
        inbox.note_presence(user)
        handoffs.stay(user, conversation)
        items = transcript.between(user, conversation, message_in(self.request.GET))
        regions = pages.regions(user, conversation)
        return self.items.follow("items", items) + self.regions.update(regions)
