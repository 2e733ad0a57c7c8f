"""Customers who bring one task after another, and see each to its end."""

import itertools
import random
import threading
import time
from contextlib import contextmanager

from tests.faults.storm import cast
from tests.faults.storm.api_chat import ApiChat, path_of
from tests.faults.storm.approvers import Approvers
from tests.faults.storm.cast import customer_of
from tests.faults.storm.connecting import connect
from tests.faults.storm.desk import Desk
from tests.faults.storm.outside import OutsideAgent
from tests.faults.storm.record import PATIENCE_SECONDS, Visit, calls_that_are, is_over
from tests.faults.storm.widget import WidgetChat

SHARE_WRITING_AGAIN = 0.2
# Otherwise a request that waits is seen to first.
SHARE_SETTLED_FIRST = SHARE_HANDOFFS_SERVED_FIRST = 0.5
FIRST_POLL_SECONDS, LONGEST_POLL_SECONDS = 0.15, 1.5
OVERLOADED_POLL_SECONDS = 4


class People:
    def __init__(self, client, console, club, retail, record, seed):
        self.client, self.console, self.club = client, console, club
        self.retail, self.record, self.seed = retail, record, seed
        self.tasks = random.Random(seed).sample(list(retail.tasks), len(retail.tasks))
        self.numbers = itertools.count()
        self.closing_time = threading.Event()
        self.approvers, self.desk = Approvers(client, record), Desk(client, record)
        self.outside = OutsideAgent(client, retail, record, self.attend)
        self.door, self.inside = threading.Lock(), set()

    def let_in(self, access):
        self.client.start_afresh(access.tokens)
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
        if via := cast.gateway_of(number):
            visit.conversation, visit.via, visit.has_more_calls = f"outside-{number}", via, True
            self.record.visits.append(visit)
            self.outside.do_task(visit, random.Random(f"{self.seed} {number} outside"))
            visit.has_more_calls = False
            return
        chat = self.chat_in(visit)
        chat.begin(self.retail.opening(number, visit.task), f"{number}-opening")
        self.attend(visit, chat)

    def chat_in(self, visit):
        kind = WidgetChat if cast.is_in_the_widget(visit.number) else ApiChat
        return kind(self.client, self.record, visit)

    def attend(self, visit, chat=None):
        chat = chat or self.chat_in(visit)
        chance = random.Random(f"{self.seed} {visit.number}" + "." * len(visit.calls))
        will_write_again, will_retry = chance.random() < SHARE_WRITING_AGAIN and not visit.via, True
        for state in self.watch(visit):
            chat.follow()
            waiting, unknown = calls_that_are(state, "waiting"), calls_that_are(state, "unknown")
            if card := next((call["connect"] for call in waiting if "connect" in call), None):
                connect(self.client, self.club, chat.person, card["url"])
            elif "handoff" in state and (
                not waiting or chance.random() < SHARE_HANDOFFS_SERVED_FIRST
            ):
                self.desk.serve(visit, chat, chance)
            elif unknown and (not waiting or chance.random() < SHARE_SETTLED_FIRST):
                self.console.settle(unknown[0]["id"])
            elif waiting and will_write_again:  # The request then outlives its turn.
                will_write_again = False
                chat.say("Is there any news?", f"{visit.number}-again")
            elif waiting:
                self.approvers.decide(chat, waiting[0], chance)
            elif state["status"] == "failed" and will_retry:
                will_retry = False
                chat.retry()
            elif is_over(state):
                return chat.leave()

    def read_again(self, visit):
        """Once all is quiet, since a request that was held up may have arrived after the visit."""
        self.read(visit, afresh=True)
        if not is_over(visit.state):
            self.attend(visit)

    def download_files(self, visit, when):
        WidgetChat(self.client, self.record, visit).download_all(when)

    def finds(self, visit):
        person = customer_of(visit.number)
        return self.client.call_api(person, "GET", path_of(visit), {200, 404})[0].is_success

    def read(self, visit, *, afresh=False):
        if visit.via:
            self.outside.read(visit, afresh=afresh)
        else:
            visit.state = self.client.get(customer_of(visit.number), path_of(visit))

    def watch(self, visit):
        """Asks less and less often while nothing changes, since polling costs the site CPU."""
        pause, changed_at = FIRST_POLL_SECONDS, time.monotonic()
        while time.monotonic() - changed_at < PATIENCE_SECONDS:
            self.record.sleep(pause)
            before, asked_at = visit.state, time.monotonic()
            self.read(visit)
            if visit.state == before:
                pause = min(pause * 2, LONGEST_POLL_SECONDS)
            else:
                pause, changed_at = FIRST_POLL_SECONDS, time.monotonic()
            # On a slow machine, polls would otherwise crowd out the work that they wait for.
            pause = max(pause, min((time.monotonic() - asked_at) * 8, OVERLOADED_POLL_SECONDS))
            yield visit.state
        self.record.abort(f"Conversation {visit.conversation} is stuck: {visit.state}")
