"""What the loop needs from a language model, in no provider's format."""

import base64
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, Protocol

# The origin of calls that the application made before the model was asked.
PREFETCHED = "prefetched"
# The origin of a reply that was cut at a value that nobody gave, and the wire id of each look-up
# that the application added to it.
LOOKED_UP = "looked up"
# The origin of what a member of staff wrote or called, which is on the assistant's side.
FROM_STAFF = "staff"
ASK_FOR_A_PERSON = "ask_for_a_person"


@dataclass(frozen=True)
class ToolSpec:
    """A tool as it is offered. `parameters` is a JSON Schema of an object."""

    name: str
    description: str
    parameters: dict[str, Any]
    examples: Sequence[str] = ()
    is_read: bool = True
    # It searches documents, and takes only `query`.
    is_search: bool = False
    # For each argument that has a look-up, itself or in a field, the name of that tool.
    looked_up: Mapping[str, str] = field(default_factory=dict)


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
class Image:
    """A picture for a model that sees. Until it has its `content`, a body holds only its hash."""

    sha256: str
    media_type: str
    content: bytes = field(default=b"", repr=False)

    @property
    def encoded(self) -> str:
        return base64.b64encode(self.content).decode() if self.content else f"sha256:{self.sha256}"

    @property
    def url(self) -> str:
        return f"data:{self.media_type};base64,{self.encoded}" if self.content else self.encoded


@dataclass(frozen=True)
class File:
    """A file of the conversation. `facts` is what the model is told, with a document's text.

    Under "file" they have the name by which a call refers to it.
    """

    facts: dict[str, Any]
    image: Image | None = None


@dataclass(frozen=True)
class Stamp:
    """The user's local time as they sent a message, their zone, and their language's name."""

    time: str
    time_zone: str
    language: str


@dataclass(frozen=True)
class UserMessage:
    """`page` is one line from a website, on where the user was. It is not the user's words."""

    text: str
    page: str = ""
    files: Sequence[File] = ()
    stamp: Stamp | None = None

    @property
    def images(self) -> list[Image]:
        return [one.image for one in self.files if one.image]

    @property
    def context(self) -> dict[str, Any]:
        """Its page and files as data, each only if there is any."""
        both = {"page": self.page, "files": [one.facts for one in self.files]}
        return {key: value for key, value in both.items() if value}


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


@dataclass(frozen=True)
class Note:
    """The application's own words to the model, such as what was done in a part left out."""

    text: str
    files: Sequence[File] = ()


Entry = UserMessage | AssistantMessage | Outcome | Note


@dataclass(frozen=True)
class WantedCall:
    """A call to ask for, with its arguments held to `parameters`, unless the model asks the user.

    It is a wish, which the history's last note also tells: `wanted_calls` has what comes of it.
    """

    name: str
    parameters: dict[str, Any]
    may_be_forced: bool = False


@dataclass(frozen=True)
class Request:
    """One request to a model. `must_call` is a tool's name, or True for any tool.

    With a `schema` there are no tools, and the answer is to be a JSON object that fits it.
    """

    instructions: str
    history: Sequence[Entry]
    tools: Sequence[ToolSpec] = ()
    must_call: str | bool = False
    schema: dict[str, Any] | None = None
    wanted: WantedCall | None = None

    @property
    def images(self) -> list[Image]:
        with_files = (entry for entry in self.history if isinstance(entry, UserMessage | Note))
        return [one.image for entry in with_files for one in entry.files if one.image]

    @cached_property
    def bodies(self) -> dict[object, dict[str, Any]]:
        """Where a model keeps what its `body_for` built, so that `reply` need not build it too."""
        return {}


@dataclass(frozen=True)
class Usage:
    """Token counts. None means that the endpoint did not say.

    `cached` and `cache_written` are parts of `input`, and `reasoning` is part of `output`.
    """

    input: int | None = None
    cached: int | None = None
    output: int | None = None
    reasoning: int | None = None
    cache_written: int | None = None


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

    @property
    def length(self) -> int:
        calls = (call.name + call.arguments for call in self.calls)
        return sum(map(len, [self.text, self.reasoning, *calls]))


# What kind of failure it was, which decides whether and when the step is tried again.
Cause = Literal[
    "outage",  # Unreachable, a server's error, or a reply that broke off.
    "throttled",
    "silent",  # A deadline passed.
    "mistake",  # The model wrote nothing, or something that its provider could not accept.
    "markup",  # It wrote a call as text.
    "overflow",  # The request is longer than its window.
    "blind",  # It was sent a picture that it does not take.
    "stale",  # It no longer takes the reasoning that it wrote, as after a change of account.
    "refused",  # This endpoint will not serve it: the key, the quota, the address or the request.
    "final",  # Nor should another be asked: a content filter, a limit of size.
]
Setting = Literal["", "address", "key", "model"]


class ModelError(Exception):
    """No usable reply. Nothing in it is secret, since it is shown to the user.

    `sentence` is fixed English, for the caller to translate. `said` is the endpoint's own words.
    `setting` is what to check. `usage` is None if the model did no work that could be billed.
    `without_advice`, if any, takes the place of `sentence` for someone who can change no setting.
    """

    # A reply that was refused as a call written as text. It is for the log, and never shown.
    written = ""

    def __init__(
        self,
        sentence: str,
        cause: Cause = "final",
        *,
        said: str = "",
        setting: Setting = "",
        without_advice: str = "",
        retry_after: float | None = None,
        usage: Usage | None = None,
    ) -> None:
        super().__init__(f"{sentence} It said: {said}" if said else sentence)
        self.sentence, self.cause, self.said, self.setting = sentence, cause, said, setting
        self.without_advice, self.retry_after, self.usage = without_advice, retry_after, usage


class Abandoned(Exception):
    """Raised by a listener when nobody wants the reply any more. A model lets it pass."""


class Listener(Protocol):
    """Hears a reply as it is written. `text` and `progress` may raise `Abandoned`."""

    def text(self, piece: str) -> None:
        """More of the answer. An empty piece only asks whether the reply is still wanted."""

    def connected(self, hang_up: Callable[[], None]) -> None:
        """`hang_up` ends the request from another thread, even while the model says nothing."""

    def caught_up(self) -> None:
        """After `connected`: all that has arrived has been passed on. This may take its time."""

    def wrote(self, characters: int) -> None:
        """More of anything, reasoning and calls too, by which an unfinished reply is billed."""

    def progress(self, note: str) -> None:
        """Why the answer has not started, such as a download. An empty note clears it."""


class Model(Protocol):
    def window(self) -> int | None:
        """The window in tokens that its server says it runs with. This may take a few seconds."""

    def body_for(self, request: Request) -> dict[str, Any]:
        """Exactly what `reply` sends for this request, as JSON data with no secret in it."""

    def reply(self, request: Request, listener: Listener) -> Reply:
        """Block until the reply is whole, or raise `ModelError`. Called from many threads."""
