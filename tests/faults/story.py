"""A clean record of a run, for tests of the storm's checker to spoil."""

from dataclasses import replace

from tests.faults.storm.cast import customer_of
from tests.faults.storm.checker import Checker
from tests.faults.storm.model import CLOSING_WORDS
from tests.faults.storm.record import Click, Entry, Record, Visit
from tests.faults.storm.retail import TOP_UP, TWO_STAFF_REASON, TWO_STAFF_TOOL

ARGUMENTS = {"order_id": "#1", "reason": TWO_STAFF_REASON, "ticket": "0.0"}


def event(kind, actor="(system)", call="c1", status="", subject=TWO_STAFF_TOOL, visit=0, **details):
    where = {"conversation": "v1", "turn": 1, "call": call, "subject": subject}
    where |= {"user": customer_of(visit), "at": "2026-01-01T00:00:00Z"}
    return {"kind": kind, "actor": actor, "status": status, "details": details, **where}


class Story:
    """Two members of staff approve a cancellation, and it is done."""

    def __init__(self):
        self.entry = Entry("c1", TWO_STAFF_TOOL, ARGUMENTS, acted=True, at=2)
        self.click = Click("c1", "staff-1", True, TWO_STAFF_TOOL, ARGUMENTS, 1, "accepted")
        self.call = {"id": "c1", "tool": TWO_STAFF_TOOL, "arguments": ARGUMENTS, "status": "done"}
        self.messages = [
            {"id": 1, "role": "user", "text": "Cancel it."},
            {"id": 2, "role": "assistant", "text": "".join(CLOSING_WORDS)},
        ]
        self.state = {"status": "idle", "messages": self.messages, "calls": [self.call]}
        self.record = Record(
            ledger=[self.entry],
            clicks=[self.click, replace(self.click, person="staff-2")],
            visits=[Visit("v1", "0", ["Cancel it."], self.state)],
            approved={"c1"},
        )
        self.events = [
            event("message.sent", "customer", None, text="Cancel it."),
            event("approval.approved", "staff-1"),
            event("approval.approved", "staff-2"),
            event("call.started", arguments=ARGUMENTS),
            event("call.ended", status="done"),
        ]

    def end(self, status):
        self.call["status"] = self.events[-1]["status"] = status

    def give(self, call, at, tool=TOP_UP, status="done", warning=None, **facts):
        """A further change, always for one ticket. With a `warning`, the customer confirmed it."""
        arguments = {"ticket": "0.gift", "amount": 12, "note": call}
        self.record.ledger.append(Entry(call, tool, arguments, at=at, **{"acted": True} | facts))
        self.state["calls"].append(
            {"id": call, "tool": tool, "arguments": arguments, "status": status}
        )
        if warning is not None:
            click = Click(call, "customer-1", True, tool, arguments, at - 1, "accepted", warning)
            self.record.clicks.append(click)
            self.events.append(event("approval.approved", "customer-1", call))
        self.events += [
            event("call.started", call=call, subject=tool, arguments=arguments),
            event("call.ended", call=call, status=status),
        ]

    @property
    def breaches(self):
        found = Checker(self.record, self.events).breaches()
        return {name for name in found if found[name]}
