"""The HTTP API: a thin door onto the same actions as the pages."""

from datetime import timedelta
from enum import StrEnum
from typing import Any, Literal
from uuid import UUID

from django.utils import timezone
from django.utils.translation import gettext as _
from ninja import Field, Router, Schema, Status
from pydantic import BaseModel

from chat.actions import approvals, messaging
from chat.calls import repeats, restored
from chat.models import Call, Turn, approval_queue, status_after

router = Router()

PublicStatus = StrEnum("Status", [status.value for status in Call.Status if status != "approved"])  # type: ignore[misc]
NOTICEABLE_WAIT = timedelta(seconds=2)


class Body(BaseModel, extra="forbid"):
    """A request's body. Any other field is refused."""


class NewConversation(Body):
    agent: str


class Created(Schema):
    id: UUID


class NewMessage(Body):
    text: str
    answer_schema: dict[str, Any] | None = Field(None, alias="schema")
    key: str = ""
    page: str = ""


class Accepted(Schema):
    ok: bool = True


class MessageView(Schema):
    role: Literal["user", "assistant", "notice"]
    text: str
    data: dict[str, Any] | None = None


class CallView(Schema):
    id: UUID
    tool: str
    arguments: dict[str, Any]
    status: PublicStatus


class ConversationView(Schema):
    id: UUID
    title: str
    status: Literal["idle", "running", "waiting", "failed"]
    progress: str
    messages: list[MessageView]
    calls: list[CallView]


class ApprovalView(Schema):
    id: UUID
    conversation: UUID
    user: str
    tool: str
    arguments: dict[str, Any]
    digest: str
    warning: str | None = None


class Approvals(Schema):
    items: list[ApprovalView]


class Rejection(Body):
    comment: str | None = None


class Approval(Rejection):
    digest: str
    arguments: dict[str, Any] | None = None


@router.post("/conversations", response={201: Created}, tags=["Conversations"])
def start_conversation(request: Any, body: NewConversation) -> Any:
    return Status(201, messaging.start_conversation(request.auth, body.agent))


@router.get(
    "/conversations/{uuid:id}",
    response=ConversationView,
    exclude_unset=True,
    tags=["Conversations"],
)
def read_conversation(request: Any, id: UUID) -> Any:
    """Messages and calls are oldest first."""
    conversation = messaging.conversation_of(request.auth, id)
    # Read first, so that the rest is at least as new: "idle" never comes without the answer.
    turn = conversation.last_turn()
    messages = conversation.messages.filter(superseded_at=None).exclude(text="")
    return {
        "id": id,
        "title": conversation.title,
        "status": status_after(turn),
        "progress": progress_of(turn) if turn else "",
        "messages": [
            {"role": "notice" if role == "outcome" else role, "text": text}
            | ({} if data is None else {"data": data})
            for role, text, data in messages.values_list("role", "text", "data")
        ],
        "calls": [
            {
                "id": call.pk,
                "tool": call.name,
                "arguments": call.arguments,
                "status": call.public_status,
            }
            for call in conversation.calls.only("conversation", "name", "arguments", "status")
        ],
    }


def progress_of(turn: Turn) -> str:
    is_held_up = turn.status == "queued" and timezone.now() - turn.not_before > NOTICEABLE_WAIT
    busy = _("It is busy here, so your message is waiting its turn.")
    return turn.progress or (busy if is_held_up else "")


@router.post("/conversations/{uuid:id}/messages", response={202: Accepted}, tags=["Conversations"])
def send_message(request: Any, id: UUID, body: NewMessage) -> Any:
    """Starts a turn. 409 while the previous one is running; 429 past the rate limit.

    With a `schema`, the answer has `data`: an object that fits it. No tool is offered.
    """
    messaging.send_message(
        request.auth, id, body.text, body.answer_schema, key=body.key, page=body.page
    )
    return Status(202, Accepted())


@router.post("/conversations/{uuid:id}/stop", response=Accepted, tags=["Conversations"])
def stop(request: Any, id: UUID, body: Body | None = None) -> Any:
    """Ends the current turn and withdraws what it is waiting for."""
    messaging.stop(request.auth, id)
    return Accepted()


@router.post("/conversations/{uuid:id}/retry", response={202: Accepted}, tags=["Conversations"])
def retry(request: Any, id: UUID, body: Body | None = None) -> Any:
    """Carries on after a failed turn. Calls already made are not made again."""
    messaging.retry(request.auth, id)
    return Status(202, Accepted())


@router.get("/approvals", response=Approvals, exclude_unset=True, tags=["Approvals"])
def list_approvals(request: Any) -> Any:
    """What the caller may decide now, their own confirmations included."""
    return {
        "items": [
            {
                "id": call.pk,
                "conversation": call.conversation_id,
                "user": call.user.username,
                "tool": call.name,
                "arguments": call.arguments,
                "digest": call.digest,
            }
            | ({"warning": warning} if (warning := warning_for(call)) else {})
            for call in approval_queue.waiting_for(request.auth).select_related("user")
        ]
    }


def warning_for(call: Call) -> str:
    return " ".join(filter(None, [call.error, restored.warning(call), repeats.warning(call)]))


@router.post("/approvals/{uuid:id}/approve", response=Accepted, tags=["Approvals"])
def approve(request: Any, id: UUID, body: Approval) -> Any:
    """`arguments`, if given, replace the model's. 409 if decided already or `digest` is stale."""
    approvals.approve(request.auth, id, body.digest, body.arguments, body.comment or "")
    return Accepted()


@router.post("/approvals/{uuid:id}/reject", response=Accepted, tags=["Approvals"])
def reject(request: Any, id: UUID, body: Rejection | None = None) -> Any:
    """The user may be told the comment."""
    approvals.reject(request.auth, id, (body and body.comment) or "")
    return Accepted()


@router.post("/approvals/{uuid:id}/withdraw", response=Accepted, tags=["Approvals"])
def withdraw(request: Any, id: UUID, body: Body | None = None) -> Any:
    """Takes back one of the caller's own requests."""
    approvals.withdraw(request.auth, id)
    return Accepted()
