"""Comparing the ledger, the clicks and the messages with what the site says happened."""

from collections import defaultdict

from tests.faults.storm.checks import accounts, files, handoffs, pages
from tests.faults.storm.model import CLOSING_WORDS
from tests.faults.storm.record import is_over
from tests.faults.storm.retail import (
    approvals_needed,
    deciders,
    is_from_outside,
    is_read,
    without_file,
)

FEATURES = [pages, handoffs, files, accounts]
VERDICTS = {"approval.approved": True, "approval.rejected": False}
# The words are those of the fault, and of the warning on a card.
RESTORED = "restored from a backup"


def grouped(items, key):
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def turn_of(event):
    """After a restore, a turn's number is given out again."""
    return event["conversation"], event["turn"]


class Checker:
    """`events` is the audit log, as exported, with what any restore took out of it."""

    def __init__(self, record, events):
        self.record = record
        self.visits = [visit for visit in record.visits if visit.state]
        self.calls = {call["id"]: call for visit in self.visits for call in visit.state["calls"]}
        self.clicks = grouped(record.clicks, lambda click: click.call)
        self.events = grouped(events, lambda event: event["call"])
        self.logged = grouped(events, lambda event: event["conversation"])
        self.failed_turns = {turn_of(event) for event in events if event["kind"] == "turn.failed"}
        self.acted_on = {entry.call for entry in record.ledger if entry.acted}

    def breaches(self):
        return {
            "sent twice": list(self.sent_twice()),
            "repeated with nobody knowing": [
                self.story_of(entry) for entry, why in self.repeats() if not why
            ],
            "a retry became another call": self.record.split_calls,
            "sent unapproved": list(self.sent_unapproved()),
            "approved and lost": list(self.approved_and_lost()),
            "status contradicts the ledger": list(self.misreported()),
            "message unanswered": list(self.unanswered()),
            "missing from the audit log": list(self.unrecorded()),
            **{name: found for one in FEATURES for name, found in one.breaches(self).items()},
        }

    def decisions(self, call):
        """The clicks that counted. Only where the answer was lost is the site's word taken."""
        return [
            click
            for click in self.clicks[call]
            if click.outcome == "accepted" or (click.outcome == "unsure" and self.is_logged(click))
        ]

    def is_logged(self, click):
        return any(
            (event["actor"], VERDICTS.get(event["kind"])) == (click.person, click.approves)
            for event in self.events[click.call]
        )

    def is_approved(self, call, tool, arguments, before=float("inf")):
        decisions = self.decisions(call)
        approvers = {
            click.person
            for click in decisions
            if (click.tool, without_file(click.arguments)) == (tool, without_file(arguments))
            and click.at < before
        }
        approvers &= set(deciders(tool, arguments))
        are_enough = len(approvers) >= approvals_needed(tool, arguments)
        return are_enough and all(click.approves for click in decisions)

    def approved(self):
        return [
            call
            for call in self.calls.values()
            if self.decisions(call["id"])
            and self.is_approved(call["id"], call["tool"], call["arguments"])
        ]

    def sent_twice(self):
        """Even if the first was not acted on: only a 401 lets the site know that."""
        for call, entries in grouped(self.record.ledger, lambda entry: entry.call).items():
            if not all(entry.is_unauthorized for entry in entries[:-1]):
                yield f"call {call}, {len(entries)} times"

    def repeats(self):
        """Each entry whose ticket had come before under another key, and what allowed it."""
        for entries in grouped(self.record.ledger, lambda one: one.arguments["ticket"]).values():
            for position, entry in enumerate(entries):
                if earlier := [one for one in entries[:position] if one.call != entry.call]:
                    yield entry, self.why_allowed(entry, earlier)

    def why_allowed(self, entry, earlier):
        """A click allows nothing if its card named no earlier change, or an unrelated one."""
        standing = [
            one for one in earlier if not (one.refused or self.was_found_undone(one.call, entry.at))
        ]
        if not standing:
            return "the first was known not to have happened"
        warnings = [click.warning for click in self.decisions(entry.call) if click.at < entry.at]
        if any(one.call in warning for one in standing for warning in warnings):
            return "a person was shown the first"
        # An outside agent's cards all warn for a day, also of what no restore has taken back.
        was_forgotten = any(
            strike.kind == RESTORED and strike.overlaps(standing[-1].at, entry.at)
            for strike in self.record.strikes
        )
        if was_forgotten and any(RESTORED in warning for warning in warnings):
            return "a person was warned of the restore"
        return ""

    def story_of(self, entry):
        """With the calls of the same ticket, since the database is gone when the run has ended."""
        ticket = entry.arguments["ticket"]
        same = [one for one in self.record.ledger if one.arguments["ticket"] == ticket]
        logged = [
            f"{event['at']} {event['call']} {event['kind']} {event['status']}"
            for one in same
            for event in self.events[one.call]
        ]
        return "\n    ".join([str(entry), *map(str, same), *sorted(logged)])

    def was_found_undone(self, call, before):
        found = [one for one in self.record.findings if one.call == call and one.at < before]
        return bool(found) and not found[-1].happened

    def sent_unapproved(self):
        for entry in self.record.ledger:
            if not self.is_approved(entry.call, entry.tool, entry.arguments, entry.at):
                yield f"{entry}, after {self.clicks[entry.call]}"

    def approved_and_lost(self):
        for call in sorted(self.record.approved - self.calls.keys()):
            yield f"call {call} is gone"
        for call in self.approved():
            # A turn that fails cancels what it has not yet sent, and its notice says so.
            turn_failed = any(turn_of(e) in self.failed_turns for e in self.events[call["id"]])
            was_given_up = call["status"] == "cancelled" and turn_failed
            if call["status"] not in {"done", "failed", "unknown"} and not was_given_up:
                yield f"call {call['id']} is {call['status']}"

    def misreported(self):
        changes = {key for key, call in self.calls.items() if not is_read(call["tool"])}
        for key in sorted(self.acted_on | changes):
            status, acted = self.calls.get(key, {}).get("status"), key in self.acted_on
            if status != "unknown" and acted != (status == "done"):
                yield f"call {key} is {status}, and was {'' if acted else 'not '}acted on"

    def unanswered(self):
        for visit in self.visits:
            messages, status = visit.state["messages"], visit.state["status"]
            said = [message["text"] for message in messages if message["role"] == "user"]
            if len(said) > len(set(said)) or not set(visit.accepted) <= set(said):
                yield f"{visit.conversation} holds {said}, and accepted {visit.accepted}"
            elif not is_over(visit.state):
                yield f"{visit.conversation} is still open"
            elif said and not ends_with_an_answer(messages, status):
                yield f"{visit.conversation} is {status}, and ends with {messages[-1]}"

    def unrecorded(self):
        for entry in self.record.ledger:
            events = grouped(self.events[entry.call], lambda event: event["kind"])
            started = [
                (e["subject"], without_file(e["details"]["arguments"]))
                for e in events["call.started"]
            ]
            if (entry.tool, entry.arguments) not in started:
                yield f"the start of call {entry.call}"
            names_a_client = any("client" in e["details"] for e in events["call.started"])
            if started and names_a_client != is_from_outside(entry.arguments):
                yield f"whether call {entry.call} came through the gateway"
            status = self.calls.get(entry.call, {}).get("status")
            if [event["status"] for event in events["call.ended"]][-1:] != [status]:
                yield f"that call {entry.call} ended {status}"
        for click in self.record.clicks:
            if click.outcome == "accepted" and not self.is_logged(click):
                yield str(click)
        sent = {
            (event["conversation"], event["details"]["text"])
            for event in self.events[None]
            if event["kind"] == "message.sent"
        }
        for visit in self.visits:
            for text in visit.accepted:
                if (visit.conversation, text) not in sent:
                    yield f"a message in {visit.conversation}"


def ends_with_an_answer(messages, status):
    """A message that another overtook, while a request waited, shares that one's answer."""
    last_question = max(at for at, message in enumerate(messages) if message["role"] == "user")
    after = messages[last_question + 1 :]
    if any(message["role"] == "staff" for message in after):
        return True
    if status == "failed":
        return any(message["role"] == "notice" for message in after)
    return ("assistant", "".join(CLOSING_WORDS)) in [(one["role"], one["text"]) for one in after]
