"""Asking for a person, and staff's side of that: the inbox, taking over and handing back."""

from typing import Any, Literal
from uuid import UUID

from django.utils.translation import gettext as _
from ninja import Query, Router, Status

from audit import log
from chat.actions import handoffs
from chat.api import content, paging
from chat.api.shapes import Accepted, Body, Inbox
from chat.exceptions import Forbidden
from chat.models import HandoffStatus, inbox

router = Router(tags=["Hand-offs"])


class InboxFilter(paging.PageQuery):
    status: Literal["waiting", "taken", "closed"] | None = None
    mine: bool = False


@router.post("/conversations/{uuid:id}/handoff", response=Accepted)
def ask_for_a_person(request: Any, id: UUID, body: Body | None = None) -> Any:
    """It needs no model. 409 if the agent has no `handoff`; 429 if asked too often."""
    handoffs.ask_for_a_person(request.auth, id)
    return Accepted()


@router.delete("/conversations/{uuid:id}/handoff", response={204: None})
def stop_waiting(request: Any, id: UUID) -> Any:
    """409 once a member of staff has taken the conversation."""
    handoffs.stop_waiting(request.auth, id)
    return Status(204, None)


@router.get("/inbox", response=Inbox)
def list_inbox(request: Any, query: Query[InboxFilter]) -> Any:
    """Without `status`, the open ones. Those are oldest first, and closed ones newest first."""
    if not inbox.may_open(request.auth):
        log.record_denial(request.auth, "inbox", "in no agent's handoff")
        raise Forbidden(_("The inbox is for staff in an agent's `handoff`."))
    wanted = [query.status] if query.status else [HandoffStatus.WAITING, HandoffStatus.TAKEN]
    rows = inbox.handoffs_for(request.auth).filter(status__in=wanted)
    if query.mine:
        rows = rows.filter(holder=request.auth).exclude(status=HandoffStatus.WAITING)
    rows, is_open = (
        rows.select_related("conversation__user", "agent", "holder"),
        query.status != "closed",
    )
    time = "opened_at" if is_open else "closed_at"
    found, following = paging.page(request, query, rows, time, oldest_first=is_open)
    return {"items": list(map(content.of_inbox_entry, found)), "next": following}


@router.post("/conversations/{uuid:id}/take", response=Accepted)
def take(request: Any, id: UUID, body: Body | None = None) -> Any:
    """For staff in the agent's `handoff`. 409 if someone else has it."""
    handoffs.take(request.auth, id)
    return Accepted()


@router.post("/conversations/{uuid:id}/release", response=Accepted)
def release(request: Any, id: UUID, body: Body | None = None) -> Any:
    """Hands it back to the assistant. 409 if someone else has it."""
    handoffs.release(request.auth, id)
    return Accepted()
