"""The promises about approvals, under any order of clicks, changes, redeliveries and crashes.

For a longer search, set AGENTSITE_TEST_EXAMPLES to a number of runs.
"""

import json
import os
from collections import Counter, deque
from contextlib import contextmanager
from dataclasses import replace
from random import Random

import hypothesis
from django.contrib.auth.models import Group
from django.core.management import call_command
from hypothesis import stateful
from hypothesis import strategies as st
from hypothesis.stateful import initialize, invariant, precondition, rule

from audit import chain
from chat import sweeper
from chat.actions import approvals, messaging
from chat.exceptions import Refused
from chat.models import Call, Turn, approval_queue
from chat.runtime import dispatch
from tests.support import witness
from tests.support.scripted import calls, say, unstamped
from tests.support.workers import BEFORE_RECORDING, BEFORE_SENDING, Clock, Workers
from tests.support.world import World
from tools_admin.access import roles

EXAMPLES = int(os.environ.get("AGENTSITE_TEST_EXAMPLES", 9))
STEPS = 11
# The insider is a customer and an approver at once.
STAFF = ["approver", "second", "insider"]
AMOUNTS = [20, 30, 35, 40, 200, 600, 2000, 9000]
FREEZE_AT = [None] * 9 + [BEFORE_RECORDING] * 4 + [BEFORE_SENDING] * 2 + [0, 1, 2, 3]
MOST_FROZEN = 3
MUST_BE_REACHED = {"done", "failed", "unknown", "cancelled", "edit", "refused", "announced"}


def refund(amount):
    return ["refund", {"order_id": "A-1", "amount": amount}]


def any_reply(choose):
    """One read at most, since neighbouring reads run side by side, in no fixed order."""
    wishes = [*map(refund, AMOUNTS), ["send_mail", {"text": "Sent."}], ["add_note", {"text": "Hi"}]]
    read = choose([[], [], [], [["get_order", {"order_id": "A-1"}]]])
    return read + [choose(wishes) for _ in range(choose([1, 1, 2, 3]))]


def obey(body):
    """The user's message is the list of calls that the model makes."""
    last_line = unstamped(body["messages"][-1]["content"]).splitlines()[-1]
    return calls(*json.loads(last_line)) if last_line.startswith("[[") else say("Noted.")


def in_front_of(person):
    return approval_queue.waiting_for(person) | approval_queue.needing_checks(person)


class Shop(stateful.RuleBasedStateMachine):
    def __init__(self, world, workers, clock, delivered, reached):
        super().__init__()
        self.world, self.workers, self.clock = world, workers, clock
        self.delivered, self.reached = delivered, reached
        insider = world.add_user(
            "insider", "customers", roles.APPROVERS, staff=True, customer_id="C-2"
        )
        second = world.add_user("second", roles.APPROVERS, staff=True)
        self.people = {p.username: p for p in [world.customer, world.approver, second, insider]}
        users = [world.customer, world.customer, insider]
        self.conversations = [messaging.start_conversation(user, "support") for user in users]
        self.witness = witness.Witness(witness.Terms(frozenset(STAFF)))
        world.service.answer, workers.on_start = self.witness.answer, self.witness.note_start
        world.model.respond_with(obey)
        self.waiting, self.unknown, self.old_cards = [], [], []
        self.set_terms()

    def set_terms(self, **changed):
        terms = self.witness.terms = replace(self.witness.terms, **changed)
        entry = {
            "idempotent": True,
            "grants": ["group:customers"] if terms.refunds_granted else [],
            "request": {"method": "POST", "path": terms.refund_path},
            "rules": witness.STRICT_RULES if terms.strict else witness.USUAL_RULES,
        }
        self.world.set_catalog(refund=entry)

    def set_approvers(self, names):
        self.witness.terms = replace(self.witness.terms, approvers=frozenset(names))
        Group.objects.get(name=roles.APPROVERS).user_set.set(self.people[name] for name in names)

    @contextmanager
    def attempt(self, what, *details):
        """Anyone may try anything. The witness hears only of what was not refused."""
        try:
            yield
        except Refused as refusal:
            what, details = "refused", (what, refusal, *details)
        self.reached[what] += 1
        hypothesis.note(f"{what}: {details}")
        self.let_workers_work()
        self.look_at_the_queue()
        # Hypothesis leaves rules out of each run, so ordinary life goes on between its steps.
        steps = [self.approve] * 5 + [self.edit] if self.waiting else [self.send] * 6
        steps += [self.let_time_pass, *[self.wake] * bool(self.workers.frozen)]
        if step := self.choose(steps + [None] * 7):
            step()

    def let_workers_work(self):
        self.witness.mood = self.choose(["answers", *witness.MOODS])
        freeze_at = self.choose(FREEZE_AT) if len(self.workers.frozen) < MOST_FROZEN else None
        if self.world.queue and self.choose([True] * 5 + [False]):
            hypothesis.note(f"  the service {self.witness.mood}; freezing at: {freeze_at}")
            self.workers.start(self.world.work, freeze_at)

    def look_at_the_queue(self):
        self.waiting, self.unknown = self.cards("waiting"), self.cards("unknown")
        self.old_cards += [one for one in self.waiting + self.unknown if one not in self.old_cards]

    def cards(self, status):
        return [
            witness.Card(
                str(call.pk),
                call.user.username,
                call.version.definition.request.path,
                call.arguments | call.bound,
                call.digest,
                call.case,
            )
            for call in Call.objects.filter(status=status).select_related("user", "version")
        ]

    def someone_for(self, card):
        """Mostly a person whose turn it is, and sometimes anybody."""
        everyone = list(self.people.values())
        asked = [person for person in everyone if in_front_of(person).filter(pk=card.key).exists()]
        return self.choose(self.choose([asked or everyone] * 4 + [everyone]))

    def click_approve(self, card, edited=None):
        person = self.someone_for(card)
        with self.attempt("edit" if edited else "approve", person, card, edited):
            approvals.approve(person, card.key, card.digest, edited)
            self.witness.note_approval(person.username, card, edited)

    def click_send_again(self, card):
        person = self.someone_for(card)
        with self.attempt("send again", person, card):
            approvals.send_again(person, card.key, card.case)
            self.witness.note_resend(person.username, card)

    def sweep_after(self, hours):
        self.clock.advance(hours)
        sweeper.sweep()
        # The database returns lapsed turns in no fixed order.
        tasks = sorted(self.world.queue, key=lambda t: t[0] == dispatch.RUN_TURN and int(t[1]))
        self.world.queue = deque(tasks)

    @initialize(seed=st.integers())
    def open_the_shop(self, seed):
        """Hypothesis orders the steps. Its own draws repeat too much to fill in their details."""
        self.choose = Random(seed).choice
        self.send()

    @rule()
    def send(self):
        conversation, text = self.choose(self.conversations), json.dumps(any_reply(self.choose))
        with self.attempt("send", conversation.pk, text):
            messaging.send_message(conversation.user, conversation.pk, text)

    @precondition(lambda self: self.waiting)
    @rule()
    def approve(self):
        self.click_approve(self.choose(self.waiting))

    @precondition(lambda self: self.waiting)
    @rule()
    def edit(self):
        card, amount = self.choose(self.waiting), self.choose(AMOUNTS)
        self.click_approve(card, refund(amount)[1] if "amount" in card.body else {"text": "Other"})

    @precondition(lambda self: self.old_cards)
    @rule()
    def click_on_an_old_page(self):
        self.choose([self.click_approve, self.click_send_again])(self.choose(self.old_cards[-5:]))

    @precondition(lambda self: self.waiting)
    @rule()
    def reject_or_withdraw(self):
        card, click = self.choose(self.waiting), self.choose([approvals.reject, approvals.withdraw])
        person = self.choose([self.someone_for(card), self.people[card.asker]])
        with self.attempt(click.__name__, person, card):
            click(person, card.key)
            self.witness.called_off.add(card.key)

    @rule()
    def stop(self):
        conversation = self.choose(self.conversations)
        with self.attempt("stop", conversation.pk):
            messaging.stop(conversation.user, conversation.pk)

    @precondition(lambda self: self.unknown)
    @rule()
    def settle(self):
        card, wrongly = self.choose(self.unknown), self.choose([False, False, True])
        happened = (card.key in self.witness.took_effect) != wrongly
        with self.attempt("settle", card, happened):
            approvals.settle(self.someone_for(card), card.key, card.case, happened=happened)
            if wrongly:
                self.witness.misjudged.add(card.key)

    @precondition(lambda self: self.unknown)
    @rule()
    def send_again(self):
        self.click_send_again(self.choose(self.unknown))

    @rule()
    def revoke_regrant_or_change(self):
        terms, what = self.witness.terms, self.choose(["path", "rules", "grant", *STAFF])
        with self.attempt("change", what):
            if not terms.refunds_granted or what == "grant":
                self.set_terms(refunds_granted=not terms.refunds_granted)
            elif what == "path":
                self.set_terms(refund_path=f"{terms.refund_path}/v2")
            elif what == "rules" or terms.strict:
                self.set_terms(strict=not terms.strict)
            else:
                self.set_approvers(set(STAFF) - ({what} & terms.approvers))

    @rule()
    def redeliver(self):
        with self.attempt("redeliver"):
            self.world.queue += [self.choose(self.delivered), *self.delivered[-2:]]

    @rule()
    def let_time_pass(self):
        """In an hour every lease lapses, and in a day every request expires."""
        hours, lose_tasks = self.choose([1, 1, 1, 25]), self.choose([True, False])
        with self.attempt("time passes", hours, lose_tasks):
            if lose_tasks:
                self.world.queue.clear()
            self.sweep_after(hours)

    @precondition(lambda self: self.workers.frozen)
    @rule()
    def crash(self):
        with self.attempt("crash"):
            self.workers.kill(self.choose(self.workers.frozen))
            self.sweep_after(1)

    @precondition(lambda self: self.workers.frozen)
    @rule()
    def wake(self):
        with self.attempt("wake"):
            self.workers.wake(self.choose(self.workers.frozen))

    @invariant()
    def only_what_was_approved_is_sent_and_only_once(self):
        self.witness.check_changes(self.world.service.changes)
        self.witness.check_limit()

    def teardown(self):
        self.workers.kill_all()
        self.sweep_after(1)
        self.world.work()
        self.only_what_was_approved_is_sent_and_only_once()
        self.set_approvers(STAFF)
        self.check_nothing_is_lost()
        witness.check_results_never_change(self.world.model)
        chain.verify()
        # The engine turns its own errors into failed turns.
        assert not self.world.events("turn.failed")
        self.reached.update(event.status for event in self.world.events("call.ended"))
        self.reached["announced"] += Call.objects.exclude(later_result="").count()
        self.reached["answered late"] += len(self.world.events("call.answered_late"))
        self.reached["asked again"] += len(self.world.events("approval.reset"))
        self.reached["sent"] += len(self.world.service.changes)

    def check_nothing_is_lost(self):
        assert not Turn.objects.filter(status__in=["queued", "running"])
        assert not Call.objects.filter(status="running")
        for turn in Turn.objects.filter(status="waiting"):
            assert turn.calls.filter(status="waiting")
        in_a_queue = {call for person in self.people.values() for call in in_front_of(person)}
        for call in Call.objects.filter(is_read=False):
            assert (call in in_a_queue) == (call.status in {"waiting", "unknown"})
            if call.is_due:
                assert (call.turn.status, call.result) == ("waiting", "")
            elif call.status != "waiting":
                assert witness.last_word_on(call) == call.status
            self.check_against_the_service(call)

    def check_against_the_service(self, call):
        key, took_effect = str(call.pk), self.witness.took_effect
        if call.status != "unknown" and key not in self.witness.misjudged:
            assert (call.status == "done") == (key in took_effect), call.status
        if key in took_effect:
            for earlier in call.message.calls.filter(position__lt=call.position, is_read=False):
                assert str(earlier.pk) in {*took_effect, *self.witness.misjudged}


def test_the_promises_hold_whatever_happens(world, monkeypatch, settings):
    settings.AGENTSITE_MESSAGES_PER_MINUTE = 1000
    workers, clock, reached = Workers(monkeypatch, settings), Clock(monkeypatch), Counter()

    def new_shop():
        call_command("flush", interactive=False)
        world.model.reset()
        world.service.reset()
        fresh, delivered = World(world.folder, world.model, world.service), []

        def deliver(*task):
            fresh.queue.append(task)
            delivered.append(task)

        monkeypatch.setattr(dispatch, "send", deliver)
        return Shop(fresh, workers, clock, delivered, reached)

    seeded = hypothesis.settings(
        max_examples=EXAMPLES,
        stateful_step_count=STEPS,
        derandomize=True,
        database=None,
        deadline=None,
        # Shrinking a failed run would take minutes.
        phases=[hypothesis.Phase.generate],
        suppress_health_check=list(hypothesis.HealthCheck),
    )
    stateful.run_state_machine_as_test(new_shop, settings=seeded)
    print("Reached:", dict(reached.most_common()))
    assert set(+reached) >= MUST_BE_REACHED
