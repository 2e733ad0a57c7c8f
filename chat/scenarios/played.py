"""The history of a scenario's calls: a list in place of the database."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from django.utils import timezone

from chat.calls.history import Exchange
from chat.models import Attachment, Call, CallStatus, ResultPage
from tools_admin.access import policy
from tools_admin.access.totals import PastCall
from tools_admin.definitions.tool_and_agent import Definition


class Played:
    """A `History` that starts from nothing, whatever real users have done."""

    def __init__(self) -> None:
        self.calls: list[Call] = []
        self.request = 0
        # The number of the first message that came with a page.
        self.first_page: int | None = None
        self.attached: list[Attachment] = []

    def new_call(self, **fields: Any) -> Call:
        # A long result's id comes from its call's, and has to be the same in every run.
        self.calls.append(Call(UUID(int=(len(self.calls) + 1) << 96), **fields))
        return self.calls[-1]

    def lock(self, user: int, tools: Iterable[int] = ()) -> None:
        """Nothing else runs in a scenario."""

    def exchange(self, call: Call) -> Exchange:
        return Exchange(self.request, self.request, timezone.now())

    def related(self, call: Call, exchange: Exchange | None = None) -> Sequence[Call]:
        return [one for one in self.calls if one.tool_id == call.tool_id and one != call]

    def was_asked_before(self, call: Call) -> bool:
        earlier = self.related(call)
        return any(call.fingerprint in (one.fingerprint, one.asked_fingerprint) for one in earlier)

    def has_open_duplicate(self, call: Call, fingerprint: str) -> bool:
        return any(one.is_open and one.fingerprint == fingerprint for one in self.related(call))

    def answered_before(self, call: Call) -> Iterable[Definition]:
        earlier = self.calls[: self.calls.index(call)]
        return (one.definition for one in earlier if one.sends and one.result_status)

    def was_told_a_page(self, call: Call) -> bool:
        return self.first_page is not None and self.first_page < (call.message_id or 0)

    def was_given_a_file(self, call: Call) -> bool:
        return bool(self.attached)

    def files(self, call: Call) -> dict[str, Attachment]:
        return {one.ref: one for one in self.attached}

    def counted(self, call: Call, definition: Definition, now: datetime) -> list[PastCall]:
        counts = (one for one in self.related(call) if one.is_open or one.status == CallStatus.DONE)
        return [PastCall(now, one.user_id, one.arguments, one.pool, True) for one in counts]

    def approvals(self, call: Call) -> dict[int, tuple[str, bool]]:
        roles = policy.CLICKS[call.then] if call.status == CallStatus.APPROVED else []
        return {number: (role, True) for number, role in enumerate(roles)}

    def is_restored(self, call: Call) -> bool:
        return False

    def pages(self, call: Call) -> Sequence[ResultPage]:
        pages = (page for earlier in self.calls for page in earlier.unsaved_pages)
        return [page for page in pages if page.key == call.arguments["result_id"]]
