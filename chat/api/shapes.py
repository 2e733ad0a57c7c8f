"""What the API takes and gives, for validation and for its OpenAPI page."""

from enum import StrEnum
from typing import Annotated, Any, Literal
from uuid import UUID

from ninja import Field, Schema
from pydantic import BaseModel

from chat.models import Call

PublicStatus = StrEnum("Status", [status.value for status in Call.Status if status != "approved"])  # type: ignore[misc]
ConversationStatus = Literal["idle", "running", "waiting", "failed", "with_staff"]
Time = Annotated[str, Field(json_schema_extra={"format": "date-time"})]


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
    replaces: int | None = None
    page: str = ""
    to: Literal["staff", "assistant"] | None = None
    attachments: list[UUID] = []


class Accepted(Schema):
    ok: bool = True


class AgentView(Schema):
    name: str
    title: str
    starters: list[str]
    handoff: bool
    attachments: bool


class Agents(Schema):
    items: list[AgentView]


class CitationView(Schema):
    number: int
    mark: str
    source: str
    document: str
    heading: str
    page: int | None
    text: str


class AttachmentView(Schema):
    id: UUID
    ref: str
    name: str
    media_type: str
    size: int
    sha256: str
    has_preview: bool
    notice: str | None = None


class MessageView(Schema):
    id: int
    role: Literal["user", "assistant", "staff", "notice"]
    text: str
    created_at: Time
    is_edit: bool | None = None
    author: str | None = None
    page: str | None = None
    about: UUID | None = None
    citations: list[CitationView] | None = None
    data: dict[str, Any] | None = None
    attachments: list[AttachmentView] | None = None


class QuestionView(Schema):
    id: str
    message: str
    form: dict[str, Any] = Field(alias="schema")
    url: str


class HowToConnect(Schema):
    source: str
    type: str
    help: str
    url: str


class ConnectionView(Schema):
    source: str
    connected: bool
    connected_at: Time | None
    connect: HowToConnect | None = None


class Connections(Schema):
    items: list[ConnectionView]


class PersonalToken(Body):
    token: str


class ChangeView(Schema):
    name: str
    before: Any
    after: Any


class CallView(Schema):
    id: UUID
    tool: str
    arguments: dict[str, Any]
    status: PublicStatus
    message: int | None
    title: str
    label: str
    status_label: str
    created_at: Time
    ended_at: Time | None = None
    result: Any = None
    error: str | None = None
    awaiting: Literal["user", "staff", "auth"] | None = None
    connect: HowToConnect | None = None
    digest: str | None = None
    question: QuestionView | None = None
    attachments: list[AttachmentView] | None = None
    changes: list[ChangeView] | None = None
    comment: str | None = None


class HandoffView(Schema):
    status: Literal["waiting", "taken"]
    since: Time
    staff: str | None
    is_anyone_there: bool
    will_be_mailed: bool


class InboxEntry(Schema):
    conversation: UUID
    title: str
    agent: str
    user: str
    status: Literal["waiting", "taken", "closed"]
    reason: str
    holder: str | None
    opened_at: Time
    first_reply_at: Time | None
    closed_at: Time | None


class Inbox(Schema):
    items: list[InboxEntry]
    next: str | None


class ConversationSummary(Schema):
    id: UUID
    title: str
    status: ConversationStatus
    agent: str
    created_at: Time
    active_at: Time
    handoff: HandoffView | None = None


class Conversations(Schema):
    items: list[ConversationSummary]
    next: str | None


class ConversationView(ConversationSummary):
    progress: str
    messages: list[MessageView]
    calls: list[CallView]


class StaffQuestionView(Schema):
    text: str
    asked_by: str
    asked_at: Time
    answer: str | None
    answered_at: Time | None


class NewStaffQuestion(Body):
    text: str


class Approved(Accepted):
    awaiting: Literal["user", "staff", "auth"] | None = None


class ApprovalView(Schema):
    id: UUID
    conversation: UUID
    user: str
    tool: str
    arguments: dict[str, Any]
    digest: str
    warning: str | None = None
    client: str | None = None
    runs_as: str | None = None
    question: str | None = None
    answer: dict[str, Any] | None = None
    questions: list[StaffQuestionView] | None = None
    attachments: list[AttachmentView] | None = None
    sends: list[UUID] | None = None


class Approvals(Schema):
    items: list[ApprovalView]


class Rejection(Body):
    comment: str | None = None


class Approval(Rejection):
    digest: str
    arguments: dict[str, Any] | None = None


class NewAnswer(Body):
    question: str
    action: Literal["accept", "decline"] = "accept"
    content: dict[str, Any] = {}
