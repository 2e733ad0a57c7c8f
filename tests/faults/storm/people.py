"""A customer who brings one task after another, and the staff who decide what it leads to."""

import itertools
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from tests.faults.storm.record import PATIENCE_SECONDS, Click, Visit
from tests.faults.storm.retail import AGENT, CUSTOMER, approvals_needed, deciders

SHARE_REJECTED = 0.1
SHARE_DECIDED_TWICE_AT_ONCE = 0.25
SHARE_WRITING_AGAIN = 0.2
FIRST_POLL_SECONDS, LONGEST_POLL_SECONDS = 0.4, 1.5
OVERLOADED_POLL_SECONDS = 4


def is_over(state):
    open_calls = any(call["status"] in {"queued", "waiting", "running"} for call in state["calls"])
    return state["status"] in {"idle", "failed"} and not open_calls


class People:
    def __init__(self, client, retail, record, seed):
        self.client, self.retail, self.record, self.seed = client, retail, record, seed
        self.tasks = random.Random(seed).sample(list(retail.tasks), len(retail.tasks))
        self.numbers = itertools.count()
        self.closing_time = threading.Event()

    def keep_visiting(self):
        while not (self.closing_time.is_set() or self.record.aborted.is_set()):
            self.visit(next(self.numbers))

    def visit(self, number):
        chance = random.Random(f"{self.seed} {number}")
        created, _ = self.client.post(CUSTOMER, "/conversations", {201}, agent=AGENT)
        visit = Visit(created.json()["id"], self.tasks[number % len(self.tasks)])
        self.record.visits.append(visit)
        self.say(visit, self.retail.opening(number, visit.task), f"{number}-opening")
        will_write_again, will_retry = chance.random() < SHARE_WRITING_AGAIN, True
        for state in self.watch(visit):
            waiting = [call for call in state["calls"] if call["status"] == "waiting"]
            if waiting and will_write_again:  # The request then outlives its turn.
                will_write_again = False
                self.say(visit, "Is there any news?", f"{number}-again")
            elif waiting:
                self.decide(waiting[0], chance)
            elif state["status"] == "failed" and will_retry:
                will_retry = False
                self.client.post(CUSTOMER, f"/conversations/{visit.conversation}/retry", {202, 409})
            elif is_over(state):
                return

    def read_again(self, visit):
        """Once all is quiet, since a request that was held up may have arrived after the visit."""
        self.read(visit)
        if not is_over(visit.state):
            next(filter(is_over, self.watch(visit)), None)

    def read(self, visit):
        visit.state = self.client.get(CUSTOMER, f"/conversations/{visit.conversation}")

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
        path = f"/conversations/{visit.conversation}/messages"
        # Only a later message can find a turn running.
        expected = {202, 409} if visit.accepted else {202}
        answer, _ = self.client.post(CUSTOMER, path, expected, text=text, key=key)
        if answer.status_code == 202:
            visit.accepted.append(text.strip())

    def decide(self, call, chance):
        people = deciders(call["tool"])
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
        if len(approvers) >= approvals_needed(call["tool"], call["arguments"]):
            self.record.approved.add(call["id"])

    def card_for(self, person, call):
        cards = self.client.get(person, "/approvals")["items"]
        return next((card for card in cards if card["id"] == call["id"]), None)

    def click(self, person, card, approves):
        click = Click(
            card["id"], person, approves, card["tool"], card["arguments"], time.monotonic()
        )
        self.record.clicks.append(click)
        verb, body = ("approve", {"digest": card["digest"]}) if approves else ("reject", {})
        path = f"/approvals/{card['id']}/{verb}"
        answer, in_doubt = self.client.post(person, path, {200, 409}, **body)
        if answer.status_code == 200:
            click.outcome = "accepted"
        elif not in_doubt:
            click.outcome = "refused"
