"""What the harness did and saw, kept apart from anything that the site says of itself."""

import threading
import time
from collections import Counter
from dataclasses import dataclass, field

# Only ends a run that would hang. Nothing is expected to take this long.
PATIENCE_SECONDS = 120


@dataclass
class Entry:
    """A change that reached the tool server."""

    call: str
    tool: str
    arguments: dict
    acted: bool
    at: float


@dataclass
class Click:
    """`outcome` is accepted, refused, or unsure if some try got no answer."""

    call: str
    person: str
    approves: bool
    tool: str
    arguments: dict
    at: float
    outcome: str = "unsure"


@dataclass
class Visit:
    """One task in one conversation. `state` is the API's last word on it."""

    conversation: str
    task: str
    accepted: list = field(default_factory=list)
    state: dict | None = None


@dataclass
class Record:
    ledger: list = field(default_factory=list)
    clicks: list = field(default_factory=list)
    visits: list = field(default_factory=list)
    approved: set = field(default_factory=set)
    faults: list = field(default_factory=list)
    recoveries: list = field(default_factory=list)
    resends: Counter = field(default_factory=Counter)
    # When each process last did work: answered a request, or asked the model.
    worked_at: dict = field(default_factory=dict)
    problems: list = field(default_factory=list)
    aborted: threading.Event = field(default_factory=threading.Event)

    def abort(self, problem):
        self.problems.append(problem)
        self.aborted.set()

    def sleep(self, seconds):
        if self.aborted.wait(seconds):
            raise Aborted

    def wait_until(self, condition, what):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not condition():
            if time.monotonic() > deadline:
                self.abort(f"Gave up waiting until {what}.")
            self.sleep(0.05)


class Aborted(Exception):
    """The run is over early. Why is in the record."""
