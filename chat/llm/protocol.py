"""What the loop needs from a language model, in no provider's format."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

# The origin of calls that the application made before the model was asked.
PREFETCHED = "prefetched"


@dataclass(frozen=True)
class ToolSpec:
    """A tool as it is offered. `parameters` is a JSON Schema of an object."""

    name: str
    description: str
    parameters: dict[str, Any]
    examples: Sequence[str] = ()
    is_read: bool = True


@dataclass(frozen=True)
class ToolCall:
    """A call as the model wrote it. Any field may be empty or nonsense."""

    name: str
    arguments: str
    wire_id: str = ""


@dataclass(frozen=True)
class PastCall:
    """A call together with its one result, so that neither can be sent without the other.

    `result` is JSON. When `status` is "done" it is what the tool returned. Otherwise it is
    {"status", "error", "advice"}: `error` is fit to show a person, `advice` is for the model.
    """

    key: str
    wire_id: str
    name: str
    arguments: dict[str, Any]
    status: str
    result: str


@dataclass(frozen=True)
class UserMessage:
    text: str


@dataclass(frozen=True)
class AssistantMessage:
    """An earlier reply. `origin` and `replay` are those of the `Reply` it was stored from."""

    text: str
    calls: Sequence[PastCall] = ()
    origin: str = ""
    replay: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Outcome:
    """How a call ended after its turn had moved on, such as an approval given an hour later."""

    call: PastCall


Entry = UserMessage | AssistantMessage | Outcome


@dataclass(frozen=True)
class Request:
    """`must_call` is a tool's name, or True for any tool."""

    instructions: str
    history: Sequence[Entry]
    tools: Sequence[ToolSpec] = ()
    must_call: str | bool = False


@dataclass(frozen=True)
class Usage:
    """Token counts. None means that the endpoint did not say."""

    input: int | None = None
    cached: int | None = None
    output: int | None = None
    reasoning: int | None = None


@dataclass(frozen=True)
class Reply:
    """One whole answer: text, calls or both, never neither.

    `replay` is JSON that the endpoint named by `origin` wants back, and no other may see.
    """

    text: str = ""
    calls: Sequence[ToolCall] = ()
    reasoning: str = ""
    usage: Usage = Usage()
    origin: str = ""
    replay: dict[str, Any] = field(default_factory=dict)


class ModelError(Exception):
    """No usable reply. The message is shown to the user: it names the cause and holds no secret."""


class Abandoned(Exception):
    """Raised by a listener when nobody wants the reply any more. A model lets it pass."""


class Listener(Protocol):
    """Hears a reply as it is written. Either method may raise `Abandoned`."""

    def text(self, piece: str) -> None:
        """More of the answer. An empty piece only asks whether the reply is still wanted."""

    def progress(self, note: str) -> None:
        """Why the answer has not started, such as a download. An empty note clears it."""


class Model(Protocol):
    def body_for(self, request: Request) -> dict[str, Any]:
        """Exactly what `reply` sends for this request, as JSON data with no secret in it."""

    def reply(self, request: Request, listener: Listener) -> Reply:
        """Block until the reply is whole, or raise `ModelError`. Called from many threads."""
