"""What the harness did and saw, kept apart from anything that the site says of itself."""

import hashlib
import math
import threading
import time
from collections import Counter
from dataclasses import dataclass, field

# Only ends a run that would hang. Nothing is expected to take this long.
PATIENCE_SECONDS = 120


def sha256(content):
    return hashlib.sha256(content).hexdigest()


@dataclass
class Entry:
    """A change that reached a tool server. If `refused`, the answer said that it was not made.

    `files` are the SHA-256 of those that came with it. They are not among its `arguments`.
    """

    call: str
    tool: str
    arguments: dict
    acted: bool
    at: float
    refused: bool = False
    files: list = field(default_factory=list)
    is_unauthorized: bool = False


@dataclass
class Click:
    """`outcome` is accepted, refused, or unsure if some try got no answer.

    `files` are the SHA-256 of those that the person downloaded from the card.
    """

    call: str
    person: str
    approves: bool
    tool: str
    arguments: dict
    at: float
    outcome: str = "unsure"
    warning: str = ""
    files: list = field(default_factory=list)


@dataclass
class Finding:
    """What staff saw in the ledger when they settled an unknown outcome."""

    call: str
    happened: bool
    at: float


@dataclass
class Taking:
    """The staff who pressed Take at one moment, and those who were told that they had it."""

    people: list
    winners: list


@dataclass
class Download:
    """A customer fetched a file of their own. With no `sha256`, it was not there."""

    visit: int
    name: str
    sha256: str
    when: str


@dataclass
class LastLook:
    """What a page in the widget showed in the end, and how long it had been given for that."""

    conversation: str
    shown: dict
    stored: dict
    seconds: float
    loaded_at: float
    closed_at: float


@dataclass
class AccountUse:
    """A request that reached the club, and whose token it had."""

    arguments: dict
    account: str
    is_accepted: bool
    token: str = ""


@dataclass
class Refresh:
    """`outcome` is rotated, refused, or ignored if a fault came first."""

    account: str
    token: str
    at: float
    fault: str = ""
    outcome: str = "ignored"


@dataclass
class Strike:
    """One fault of the site."""

    kind: str
    began: float
    ended: float = math.inf

    def overlaps(self, start, end):
        return self.began < end and start < self.ended


@dataclass
class Visit:
    """One task in one conversation. `state` is the API's last word on it.

    If a restore takes the conversation back, this visit `is_undone`, and another may follow.
    An outside agent's comes `via` "mcp" or "api", and its `calls` are its requests by their ids.
    """

    conversation: str
    task: str
    accepted: list = field(default_factory=list)
    state: dict | None = None
    number: int = 0
    is_undone: bool = False
    via: str = ""
    calls: dict = field(default_factory=dict)
    has_more_calls: bool = False
    takings: list = field(default_factory=list)
    # What staff wrote and the site accepted, each as its author and its text.
    replies: list = field(default_factory=list)


def calls_that_are(state, *statuses):
    return [call for call in state["calls"] if call["status"] in statuses]


def is_over(state):
    open_calls = calls_that_are(state, "queued", "waiting", "running", "unknown")
    return state["status"] in {"idle", "failed"} and not open_calls and "handoff" not in state


@dataclass
class Record:
    ledger: list = field(default_factory=list)
    clicks: list = field(default_factory=list)
    findings: list = field(default_factory=list)
    visits: list = field(default_factory=list)
    approved: set = field(default_factory=set)
    faults: list = field(default_factory=list)
    strikes: list = field(default_factory=list)
    recoveries: list = field(default_factory=list)
    resends: Counter = field(default_factory=Counter)
    # What outside agents sent again, and where that made another call though it must not.
    retries: Counter = field(default_factory=Counter)
    split_calls: list = field(default_factory=list)
    sockets: Counter = field(default_factory=Counter)
    last_looks: list = field(default_factory=list)
    # The SHA-256 of each file, by its visit's number and its name.
    uploads: dict = field(default_factory=dict)
    downloads: list = field(default_factory=list)
    account_uses: list = field(default_factory=list)
    refreshes: list = field(default_factory=list)
    # When each process last did work: answered a request, or asked the model.
    worked_at: dict = field(default_factory=dict)
    problems: list = field(default_factory=list)
    aborted: threading.Event = field(default_factory=threading.Event)
    progress_at: float = 0
    expects_a_pause: bool = False

    def current_visits(self):
        return [visit for visit in self.visits if not visit.is_undone]

    def note_progress(self):
        """Whoever waits starts counting again, since a restore holds everything else up."""
        self.progress_at = time.monotonic()

    def abort(self, problem):
        self.problems.append(problem)
        self.aborted.set()

    def sleep(self, seconds):
        if self.aborted.wait(seconds):
            raise Aborted

    def wait_until(self, condition, what):
        began = time.monotonic()
        while not condition():
            if time.monotonic() > max(began, self.progress_at) + PATIENCE_SECONDS:
                self.abort(f"Gave up waiting until {what}.")
            self.sleep(0.05)


class Aborted(Exception):
    """The run is over early. Why is in the record."""
