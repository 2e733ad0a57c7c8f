"""What a messenger has to do, and a message in terms that suit any of them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from django.conf import settings
from django.urls import reverse

from agentsite.messengers.config import Bot
from chat.notifications.transport import Undelivered

SECONDS = 10


@dataclass(frozen=True)
class Span:
    """Text, and never markup. What outsiders can write is `code` or `block`, which link nothing."""

    text: str
    style: Literal["plain", "bold", "code", "block"] = "plain"


Line = list[Span]


@dataclass(frozen=True)
class Button:
    label: str
    data: str
    is_approval: bool


@dataclass(frozen=True)
class Message:
    headline: str
    link: str = ""
    lines: list[Line] = field(default_factory=list)
    buttons: list[Button] = field(default_factory=list)
    has_arguments: bool = False

    def spans(self) -> Iterator[Span]:
        """All but the link and the buttons. A block has lines of its own."""
        yield Span(self.headline, "bold")
        for line in self.lines:
            yield Span("\n")
            for span in line:
                yield from [Span("\n"), span] if span.style == "block" else [span]


@dataclass(frozen=True)
class Place:
    """Where a message is."""

    chat: str
    message: str


class TooLong(Undelivered):
    def __init__(self) -> None:
        super().__init__("too long", is_final=True)


class Service(ABC):
    """Whatever calls the service raises `Undelivered` if that fails."""

    name: str
    title: str
    # In bytes, the most that a button can carry.
    button_size: int

    @property
    def is_on(self) -> bool:
        return bool(settings.AGENTSITE_MESSENGERS[self.name])

    @property
    def bot(self) -> Bot:
        bot = settings.AGENTSITE_MESSENGERS[self.name]
        assert bot, "Ask `is_on` first."
        return bot

    @property
    def endpoint(self) -> str:
        """Where the service reaches the site."""
        return settings.AGENTSITE_URL + reverse(f"{self.name}_endpoint")

    @abstractmethod
    def post(self, account: str, message: Message) -> Place:
        """Send a direct message, whole. Raise `TooLong` rather than cut it."""

    @abstractmethod
    def edit(self, place: Place, message: Message) -> None:
        """Replace all of a message, its buttons too."""

    @abstractmethod
    def how_to_send(self, code: str) -> dict[str, str]:
        """The `command` that gives the bot this code, and perhaps a `url` and the `bot`'s name."""

    @abstractmethod
    def problems(self) -> Iterator[str]:
        """What is wrong with how the service is set up, for an operator."""
