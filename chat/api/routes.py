"""The API's operations: a thin door onto the same actions as the pages."""

from typing import Annotated, Any
from uuid import UUID

from django.db.models import OuterRef, Subquery
from django.http import StreamingHttpResponse
from django.utils.translation import gettext as _
from ninja import Header, Query, Router, Status

from audit.lib.text import storable
from chat.actions import answers, approvals, conversations, fetching, handoffs, messaging
from chat.api import content, paging
from chat.api.shapes import (
    Accepted,
    Agents,
    Approval,
    Approvals,
    Approved,
    Body,
    Conversations,
    ConversationView,
    Created,
    NewAnswer,
    NewConversation,
    NewMessage,
    NewStaffQuestion,
    Rejection,
)
from chat.api.stream import Stream
from chat.calls import display, listing, repeats, restored
from chat.engine import staff_questions
from chat.exceptions import Invalid
from chat.models import Call, Conversation, Turn, approval_queue
from chat.models.conversations import CHATS, SHOWN
from chat.rendering import files
from chat.rendering.timeline import with_authors, with_decisions
from tools_admin import error_texts
from tools_admin.access import rights, runs_as
from tools_admin.models import User
from tools_admin.sources.questions import Answer

router = Router()

EVENT_STREAM = {"description": "OK", "content": {"text/event-stream": {}}}


class ConversationFilter(paging.PageQuery):
    agent: str | None = None


def comes_as_staff(user: User, id: UUID) -> bool:
    return user.is_staff and not user.conversations.filter(pk=id).exists()


def opened_by(user: User, id: UUID) -> Conversation:
    """Their own conversation, or one from their inbox, whose opening is recorded."""
    if not comes_as_staff(user, id):
        return messaging.conversation_of(user, id)
    conversation = handoffs.conversation_for(user, id)
    handoffs.record_opening(user, conversation)
    return conversation


@router.get("/agents", response=Agents, tags=["Conversations"])
def list_agents(request: Any) -> Any:
    """Those that the caller may talk to."""
    return {
        "items": [
            {
                "name": agent.name,
                "title": display.agent_title(agent.live.definition),
                "starters": display.starters(agent.live.definition),
                "handoff": agent.live.has_handoff,
                "attachments": agent.live.definition.attachments,
            }
            for agent in rights.agents_for(request.auth)
        ]
    }


@router.get("/conversations", response=Conversations, exclude_unset=True, tags=["Conversations"])
def list_conversations(request: Any, query: Query[ConversationFilter]) -> Any:
    """The caller's own, newest first."""
    last = Turn.objects.filter(conversation=OuterRef("pk")).order_by("-pk").values("status")[:1]
    own = request.auth.conversations.filter(CHATS).select_related("agent")
    own = own.exclude(is_for_files=True, title="")
    if query.agent is not None:
        own = own.filter(agent__name=storable(query.agent))
    found, following = paging.page(request, query, own.annotate(last=Subquery(last)), "created_at")
    items = [content.of_conversation(one, one.last and Turn(status=one.last)) for one in found]
    return {"items": items, "next": following}


@router.post("/conversations", response={201: Created}, tags=["Conversations"])
def start_conversation(request: Any, body: NewConversation) -> Any:
    return Status(201, messaging.start_conversation(request.auth, body.agent))


@router.get(
    "/conversations/{uuid:id}",
    response=ConversationView,
    exclude_unset=True,
    by_alias=True,
    tags=["Conversations"],
)
def read_conversation(request: Any, id: UUID) -> Any:
    """Messages and calls are oldest first. Staff can read one from their inbox."""
    conversation = opened_by(request.auth, id)
    # Read first, so that the rest is at least as new: "idle" never comes without the answer.
    turn = conversation.last_turn()
    said = conversation.messages.filter(SHOWN, superseded_at=None)
    calls = with_decisions(conversation.calls.select_related("version"))
    messages = with_authors(said.defer("reasoning", "replay", "news"))
    if conversation.has_attachments:
        files.load(conversation.pk, messages, calls)
    is_own = conversation.user_id == request.auth.pk
    reader = content.Reader() if is_own else content.StaffReader(conversation.pk)
    return content.of_conversation(conversation, turn) | {
        "messages": list(map(reader.message, messages)),
        "calls": list(map(reader.call, calls)),
    }


@router.delete("/conversations/{uuid:id}", response={204: None}, tags=["Conversations"])
def delete_conversation(request: Any, id: UUID) -> Any:
    """409 while a turn or a call in it is open."""
    conversations.delete(request.auth, id)
    return Status(204, None)


@router.get(
    "/conversations/{uuid:id}/events",
    tags=["Conversations"],
    openapi_extra={"responses": {200: EVENT_STREAM}},
)
def follow_conversation(
    request: Any, id: UUID, last_event_id: Annotated[str, Header(alias="Last-Event-ID")] = ""
) -> Any:
    """Server-sent events: `text`, `message`, `call`, `status` and `reset`.

    They start at the conversation's beginning, or just after the one that `Last-Event-ID` names.
    """
    stream = Stream(opened_by(request.auth, id), request.auth, request.bearer, last_event_id)
    # The second header keeps nginx from gathering events into larger pieces.
    headers = {"Cache-Control": "no-store, no-transform", "X-Accel-Buffering": "no"}
    return StreamingHttpResponse(stream, content_type="text/event-stream", headers=headers)


@router.post("/conversations/{uuid:id}/messages", response={202: Accepted}, tags=["Conversations"])
def send_message(request: Any, id: UUID, body: NewMessage) -> Any:
    """Starts a turn. 409 while the previous one is running; 429 past the rate limit.

    With a `schema`, the answer has `data`: an object that fits it. No tool is offered.
    `replaces` is the id of one of the caller's messages, which this one edits.
    Staff who have taken the conversation write as themselves, and start no turn.
    """
    if not comes_as_staff(request.auth, id):
        messaging.send_message(
            request.auth,
            id,
            body.text,
            body.answer_schema,
            key=body.key,
            replaces=body.replaces,
            page=body.page,
            to=body.to,
            attachments=body.attachments,
            has_buttons=False,
        )
    elif body.answer_schema is not None or body.page:
        raise Invalid(_("A message from staff has no `schema` or `page`."))
    elif body.replaces is not None:
        raise Invalid(_("A message from staff cannot be edited."))
    elif body.attachments:
        raise Invalid(_("A message from staff has no files."))
    else:
        handoffs.reply(request.auth, id, body.text, body.key)
    return Status(202, Accepted())


@router.post("/conversations/{uuid:id}/seen", response=Accepted, tags=["Conversations"])
def seen(request: Any, id: UUID, body: Body | None = None) -> Any:
    """Its user has it on screen, so what is in it by now needs no mail."""
    conversations.mark_read(request.auth, id)
    return Accepted()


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
    waiting = listing.for_showing(approval_queue.waiting_for(request.auth))
    hidden = runs_as.hidden_for(call.source for call in waiting)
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
            | ({"client": call.client_name} if call.via else {})
            | (answer_in(call) if call.is_asking else {})
            | identity_of(call, hidden)
            | questions_about(call)
            | files_with(call)
            for call in waiting
        ]
    }


def files_with(call: Call) -> dict[str, Any]:
    if not (call.conversation.has_attachments and (shown := fetching.on_card(call))):
        return {}
    return content.of_files(shown) | {"sends": [one.pk for one in fetching.sent_by(call)]}


def identity_of(call: Call, hidden: set[str]) -> dict[str, str]:
    is_told = runs_as.acts_as_user(call.source)
    return {"runs_as": runs_as.in_words(call.source, call.user, hidden)} if is_told else {}


def questions_about(call: Call) -> dict[str, Any]:
    if not call.conversation.has_staff_questions:
        return {}
    asked = [
        {
            "text": question.text,
            "asked_by": question.author_name,
            "asked_at": question.created_at.isoformat(),
            "answer": answer and answer.text,
            "answered_at": answer and answer.created_at.isoformat(),
        }
        for question, answer in staff_questions.of(call)
    ]
    return {"questions": asked} if asked else {}


def answer_in(call: Call) -> dict[str, Any]:
    return {"question": call.question["message"], "answer": call.question["content"]}


def warning_for(call: Call) -> str:
    error = error_texts.translated(call.error)
    return " ".join(filter(None, [error, restored.warning(call), repeats.warning(call)]))


@router.post(
    "/approvals/{uuid:id}/approve", response=Approved, exclude_none=True, tags=["Approvals"]
)
def approve(request: Any, id: UUID, body: Approval) -> Any:
    """`arguments`, if given, replace the model's. 409 if decided already or `digest` is stale.

    The user is shown the comment. `awaiting` is there if the call still waits for someone.
    """
    awaiting = approvals.approve(request.auth, id, body.digest, body.arguments, body.comment or "")
    return {"awaiting": awaiting or None}


@router.post("/approvals/{uuid:id}/ask", response=Accepted, tags=["Approvals"])
def ask(request: Any, id: UUID, body: NewStaffQuestion) -> Any:
    """Asks the user a question, which their next message answers. The request keeps waiting."""
    approvals.ask(request.auth, id, body.text)
    return Accepted()


@router.post("/approvals/{uuid:id}/reject", response=Accepted, tags=["Approvals"])
def reject(request: Any, id: UUID, body: Rejection | None = None) -> Any:
    """The user is shown the comment."""
    approvals.reject(request.auth, id, (body and body.comment) or "")
    return Accepted()


@router.post("/approvals/{uuid:id}/withdraw", response=Accepted, tags=["Approvals"])
def withdraw(request: Any, id: UUID, body: Body | None = None) -> Any:
    """Takes back one of the caller's own requests."""
    approvals.withdraw(request.auth, id)
    return Accepted()


@router.post("/approvals/{uuid:id}/answer", response=Accepted, tags=["Approvals"])
def answer(request: Any, id: UUID, body: NewAnswer) -> Any:
    """Answers the `question` of one of the caller's running calls. 409 if that has closed."""
    answers.answer(request.auth, id, body.question, Answer(body.action, body.content))
    return Accepted()
