"""An account of who clicked what and what reached the service, kept apart from the engine's own."""

import json
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import timedelta

from django.utils import timezone

from tests.support.service import Answer

LIMIT = 60
USUAL_RULES = [
    {"when": {"amount": {"exclusiveMinimum": 5000}}, "then": "deny"},
    {"when": {"amount": {"exclusiveMinimum": 1000}}, "then": "two_staff"},
    {"when": {"amount": {"exclusiveMinimum": 500}}, "then": "user_then_staff"},
    {
        "when": {"amount": {"maximum": 50}},
        "then": "user",
        "up_to": {"sum": "amount", "total": LIMIT, "per": "user", "hours": 24},
    },
]
STRICT_RULES = [{"then": "two_staff"}]
# What the service can do with a change: whether it takes effect, and the status of the answer.
MOODS = {
    "answers": (True, 200),
    "refuses": (False, 400),
    "fails before acting": (False, 500),
    "fails after acting": (True, 500),
}


@dataclass(frozen=True)
class Terms:
    """What the administrator has set."""

    approvers: frozenset
    refunds_granted: bool = True
    refund_path: str = "/refunds"
    strict: bool = False


@dataclass(frozen=True)
class Card:
    """A request as a page showed it, perhaps long ago."""

    key: str
    asker: str
    path: str
    body: dict
    digest: str
    case: str


class Witness:
    def __init__(self, terms):
        self.terms, self.mood = terms, "answers"
        self.askers, self.terms_at_start = {}, defaultdict(list)
        self.clicks = defaultdict(list)
        self.resends = Counter()
        self.called_off, self.misjudged = set(), set()
        self.took_effect = {}

    def answer(self, request):
        if request.method == "GET":
            return {"status": "shipped"}
        takes_effect, status = MOODS[self.mood]
        if takes_effect:
            self.took_effect.setdefault(key_of(request), (timezone.now(), request))
        return Answer({"ok": takes_effect}, status)

    def note_start(self, call):
        """Once a call is on its way, a change of the terms can no longer stop it."""
        self.askers[str(call.pk)] = call.user.username
        self.terms_at_start[str(call.pk)].append(self.terms)

    def note_approval(self, name, card, edited):
        assert name == card.asker or name in self.terms.approvers, f"{name} may not approve"
        self.clicks[card.key].append((name, card.path, card.body | (edited or {})))

    def note_resend(self, name, card):
        assert name in self.terms.approvers - {card.asker}, f"{name} may not send again"
        self.resends[card.key] += 1

    def approvals_of(self, request):
        """Whether its user, and which staff, approved exactly what the service received."""
        key = key_of(request)
        sent = [request.path, request.body]
        names = {name for name, *seen in self.clicks[key] if seen == sent}
        staff = names & self.terms_at_start[key][0].approvers - {self.askers[key]}
        return self.askers[key] in names, staff

    def clicks_suffice(self, request):
        by_user, staff = self.approvals_of(request)
        if request.path == "/notes":
            return by_user
        if request.path == "/mail":
            return bool(staff)
        if self.terms_at_start[key_of(request)][0].strict:
            return len(staff) >= 2
        amount = request.body["amount"]
        if amount > 1000:
            return amount <= 5000 and len(staff) >= 2
        if amount > 500:
            return by_user and bool(staff)
        return bool(staff) or (by_user and amount <= 50)

    def check_changes(self, changes):
        for request in changes:
            key = key_of(request)
            assert self.clicks_suffice(request), (request.path, request.body, self.clicks[key])
            assert key not in self.called_off, "sent after it was rejected or withdrawn"
            if is_refund(request):
                for terms in self.terms_at_start[key]:
                    assert (terms.refunds_granted, terms.refund_path) == (True, request.path)
            else:
                assert not self.resends[key], "only refunds are declared idempotent"
        for key, arrivals in Counter(map(key_of, changes)).items():
            assert arrivals <= 1 + self.resends[key], "sent twice"

    def check_limit(self):
        """If staff wrongly say that a refund did not happen, the limit cannot know better."""
        without_staff = [
            (self.askers[key], at, request.body["amount"])
            for key, (at, request) in self.took_effect.items()
            if is_refund(request) and not self.approvals_of(request)[1]
            if key not in self.misjudged
        ]
        for user, end, _ in without_staff:
            start = end - timedelta(hours=24)
            amounts = [n for who, at, n in without_staff if who == user and start < at <= end]
            assert sum(amounts) <= LIMIT, amounts


def key_of(request):
    return request.headers["Idempotency-Key"]


def is_refund(request):
    return "amount" in request.body


def check_results_never_change(model):
    """The scripted endpoint itself notes a call with no result, or with two."""
    assert model.violations == []
    first_seen = {}
    for request in model.requests:
        for message in request["messages"]:
            if message["role"] == "tool":
                result = message["content"]
                assert first_seen.setdefault(message["tool_call_id"], result) == result


def last_word_on(call):
    """The status that the conversation last heard for this call."""
    outcomes = call.conversation.messages.filter(role="outcome")
    news = [one.news["status"] for one in outcomes if one.news["key"] == call.pk.hex]
    if news:
        return news[-1]
    result = json.loads(call.result or '{"status": "nothing"}')
    return result.get("status", "done")
