"""Customers who bring one task after another, and the staff who decide what it leads to."""

import itertools
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from tests.faults.storm.console import Console
from tests.faults.storm.outside import OutsideAgent
from tests.faults.storm.record import PATIENCE_SECONDS, Click, Visit
from tests.faults.storm.retail import AGENT, OUTSIDE_VISITS, approvals_needed, customer_of, deciders

SHARE_REJECTED = 0.1
SHARE_DECIDED_TWICE_AT_ONCE = 0.25
SHARE_WRITING_AGAIN = 0.2
SHARE_SETTLED_WHILE_A_REQUEST_WAITS = 0.5
FIRST_POLL_SECONDS, LONGEST_POLL_SECONDS = 0.4, 1.5
OVERLOADED_POLL_SECONDS = 4


def calls_that_are(state, *statuses):
    return [call for call in state["calls"] if call["status"] in statuses]


def is_over(state):
    open_calls = calls_that_are(state, "queued", "waiting", "running", "unknown")
    return state["status"] in {"idle", "failed"} and not open_calls


def path_of(visit):
    return f"/conversations/{visit.conversation}"


class People:
    def __init__(self, client, retail, record, seed):
        self.client, self.retail, self.record, self.seed = client, retail, record, seed
        self.tasks = random.Random(seed).sample(list(retail.tasks), len(retail.tasks))
        self.numbers = itertools.count()
        self.closing_time = threading.Event()
        self.console = Console(client, record)
        self.outside = OutsideAgent(client, retail, record, self.attend)
        self.door, self.inside = threading.Lock(), set()

    def let_in(self, access):
        self.client.tokens = access.tokens
        self.console.sign_in(access.password_link)

    @contextmanager
    def kept_out(self):
        """The visits under way end, and no other begins."""
        with self.door:
            while inside := len(self.inside):
                self.record.wait_until(lambda: len(self.inside) < inside, "a visit ended")
                self.record.note_progress()
            yield

    def keep_visiting(self):
        while not (self.closing_time.is_set() or self.record.aborted.is_set()):
            with self.door:
                self.inside.add(number := next(self.numbers))
            self.visit(number)
            self.inside.remove(number)

    def visit(self, number):
        visit = Visit("", self.tasks[number % len(self.tasks)], number=number)
        if via := OUTSIDE_VISITS.get(number % 9):
            visit.conversation, visit.via, visit.has_more_calls = f"outside-{number}", via, True
            self.record.visits.append(visit)
            self.outside.do_task(visit, random.Random(f"{self.seed} {number} outside"))
            visit.has_more_calls = False
            return
        created, _ = self.client.post(customer_of(visit), "/conversations", {201}, agent=AGENT)
        visit.conversation = created.json()["id"]
        self.record.visits.append(visit)
        self.say(visit, self.retail.opening(number, visit.task), f"{number}-opening")
        self.attend(visit)

    def attend(self, visit):
        chance = random.Random(f"{self.seed} {visit.number}" + "." * len(visit.calls))
        will_write_again, will_retry = chance.random() < SHARE_WRITING_AGAIN and not visit.via, True
        for state in self.watch(visit):
            waiting, unknown = calls_that_are(state, "waiting"), calls_that_are(state, "unknown")
            if unknown and (not waiting or chance.random() < SHARE_SETTLED_WHILE_A_REQUEST_WAITS):
                self.console.settle(unknown[0]["id"])
            elif waiting and will_write_again:  # The request then outlives its turn.
                will_write_again = False
                self.say(visit, "Is there any news?", f"{visit.number}-again")
            elif waiting:
                self.decide(visit, waiting[0], chance)
            elif state["status"] == "failed" and will_retry:
                will_retry = False
                self.client.post(customer_of(visit), f"{path_of(visit)}/retry", {202, 409})
            elif is_over(state):
                return

    def read_again(self, visit):
        """Once all is quiet, since a request that was held up may have arrived after the visit."""
        self.read(visit, afresh=True)
        if not is_over(visit.state):
            self.attend(visit)

    def finds(self, visit):
        answer, _ = self.client.call_api(customer_of(visit), "GET", path_of(visit), {200, 404})
        return answer.status_code == 200

    def read(self, visit, *, afresh=False):
        if visit.via:
            self.outside.read(visit, afresh=afresh)
        else:
            visit.state = self.client.get(customer_of(visit), path_of(visit))

    def watch(self, visit):
        """Asks less and less often while nothing changes, since polling costs the site CPU."""
        pause, changed_at = FIRST_POLL_SECONDS, time.monotonic()
        while time.monotonic() - changed_at < PATIENCE_SECONDS:
            self.record.sleep(pause)
            before, asked_at = visit.state, time.monotonic()
            self.read(visit)
            if visit.state == before:
                pause = min(pause * 1.5, LONGEST_POLL_SECONDS)
            else:
                pause, changed_at = FIRST_POLL_SECONDS, time.monotonic()
            # On a slow machine, polls would otherwise crowd out the work that they wait for.
            pause = max(pause, min((time.monotonic() - asked_at) * 8, OVERLOADED_POLL_SECONDS))
            yield visit.state
        self.record.abort(f"Conversation {visit.conversation} is stuck: {visit.state}")

    def say(self, visit, text, key):
        path = f"{path_of(visit)}/messages"
        # Only a later message can find a turn running.
        expected = {202, 409} if visit.accepted else {202}
        answer, _ = self.client.post(customer_of(visit), path, expected, text=text, key=key)
        if answer.status_code == 202:
            visit.accepted.append(text.strip())

    def decide(self, visit, call, chance):
        people = deciders(call["tool"], [customer_of(visit)])
        # The customer has nobody to race with, and clicks twice instead.
        people = chance.sample(people, 2) if len(people) > 1 else people * 2
        at_once = 2 if chance.random() < SHARE_DECIDED_TWICE_AT_ONCE else 1
        cards = ((person, self.card_for(person, call)) for person in people)
        shown = itertools.islice(((person, card) for person, card in cards if card), at_once)
        choices = [(person, card, chance.random() >= SHARE_REJECTED) for person, card in shown]
        with ThreadPoolExecutor() as pool:
            clicks = [pool.submit(self.click, *choice) for choice in choices]
        for click in clicks:
            click.result()
        approvers = {
            click.person
            for click in self.record.clicks
            if click.call == call["id"] and click.approves and click.outcome == "accepted"
        }
        if approvers and len(approvers) >= approvals_needed(call["tool"], call["arguments"]):
            self.record.approved.add(call["id"])

    def card_for(self, person, call):
        cards = self.client.get(person, "/approvals")["items"]
        return next((card for card in cards if card["id"] == call["id"]), None)

    def click(self, person, card, approves):
        click = Click(
            card["id"], person, approves, card["tool"], card["arguments"], time.monotonic()
        )
        click.warning = card.get("warning", "")
        self.record.clicks.append(click)
        verb, body = ("approve", {"digest": card["digest"]}) if approves else ("reject", {})
        path = f"/approvals/{card['id']}/{verb}"
        answer, in_doubt = self.client.post(person, path, {200, 409}, **body)
        if answer.status_code == 200:
            click.outcome = "accepted"
        elif not in_doubt:
            click.outcome = "refused"
