"""The sockets of the pages that show a user their outside agents' calls."""

from chat.live.consumers import REFRESH_IN_DOUBT_SECONDS, HomePage
from chat.rendering.patches import Fragments, Patcher
from chat.runtime import events
from chat.runtime.events import Event
from chat.views import outside_calls
from tools_admin.models import User


class ListPage(HomePage):
    """No event names a user's new call, which would cost every read. It looks at each ping."""

    def __init__(self) -> None:
        super().__init__()
        self.patcher = Patcher()

    @property
    def refresh_seconds(self) -> float:
        return REFRESH_IN_DOUBT_SECONDS

    def parts(self, user: User) -> Fragments:
        return {"outside-calls": outside_calls.rows(user)}

    def refresh(self, user: User) -> str:
        return self.patcher.update(self.parts(user)) + self.list_for(user)


class CallPage(ListPage):
    def admit(self, user: User) -> str:
        self.id = self.scope["url_route"]["kwargs"]["id"]
        return events.topic_of_call(outside_calls.own(user, self.id).pk)

    def parts(self, user: User) -> Fragments:
        return {f"call-{self.id}": outside_calls.card(outside_calls.own(user, self.id))}

    async def apply(self, batch: list[Event]) -> None:
        await self.bring_up_to_date()
