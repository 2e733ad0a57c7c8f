"""What a way of reaching people has to do, and the list of those that there are."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import QuerySet

from chat.models import Notification
from tools_admin.models import User

Receipt = dict[str, Any]


@dataclass(frozen=True)
class Target:
    recipient: User | None = None
    # For a transport with several servers. Each has a thread, and waits for no other.
    endpoint: str = ""


class Undelivered(Exception):
    """`problem` is logged, so it holds no secret and nothing that the other side wrote.

    `retry_after` is in seconds, and holds back all else for the same endpoint as well.
    """

    def __init__(self, problem: str, *, retry_after: float = 0, is_final: bool = False) -> None:
        super().__init__(problem)
        self.problem, self.retry_after, self.is_final = problem, retry_after, is_final


class Transport(ABC):
    name: str
    # Whether `send` returns receipts, to keep what it sent about a call up to date.
    follows_calls = False
    # How long it lets news wait.
    delay = timedelta()

    @abstractmethod
    def targets(self, news: Notification, people: QuerySet[User]) -> Iterable[Target]:
        """Where it takes this news, which concerns these people. Nowhere, if it is not set up.

        This runs in the transaction of what is announced, and `news` is not saved.
        """

    @abstractmethod
    def send(self, notification: Notification) -> Receipt | None:
        """Deliver it, or raise `Undelivered`, `Postponed`, or `Obsolete` if there is no point now.

        Call `threads.release_connection` between reading the database and using the network.

        A receipt is kept while the call is open. Whenever that is then decided, edited or ended,
        the same notification is sent again with its `receipt`, whoever may see the call by then.
        A receipt of news about a conversation is only kept, until its transport deletes it.
        """


class Obsolete(Exception):
    """The notification is dropped, and nothing is logged."""


class Postponed(Exception):
    """It is looked at again in a few minutes, and this was no try."""


TRANSPORTS: dict[str, Transport] = {}


def register(transport: Transport) -> None:
    """Called from an app's `ready`."""
    TRANSPORTS[transport.name] = transport
