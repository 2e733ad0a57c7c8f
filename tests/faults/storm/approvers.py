"""Whoever clicks on a request's card: its customer, or staff."""

import itertools
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

from tests.faults.storm import api_chat
from tests.faults.storm.record import Click, sha256
from tests.faults.storm.retail import approvals_needed, deciders

SHARE_REJECTED = 0.1
SHARE_DECIDED_TWICE_AT_ONCE = 0.25


class Approvers:
    def __init__(self, client, record):
        self.client, self.record = client, record
        # By person: the cards in their list when they last looked, but for those used since.
        self.cards, self.looking = defaultdict(dict), defaultdict(threading.Lock)
        self.have_approved = defaultdict(set)

    def decide(self, chat, call, chance):
        people = deciders(call["tool"], call["arguments"])
        # The customer has nobody to race with, and clicks twice instead.
        people = chance.sample(people, 2) if len(people) > 1 else people * 2
        at_once = 2 if chance.random() < SHARE_DECIDED_TWICE_AT_ONCE else 1
        cards = ((person, self.card_for(person, chat, call)) for person in people)
        shown = itertools.islice(((person, card) for person, card in cards if card), at_once)
        choices = [(person, card, chance.random() >= SHARE_REJECTED) for person, card in shown]
        with ThreadPoolExecutor() as pool:
            clicks = [pool.submit(self.click, chat, *choice) for choice in choices]
        for click in clicks:
            click.result()
        approvers = self.have_approved[call["id"]]
        if approvers and len(approvers) >= approvals_needed(call["tool"], call["arguments"]):
            self.record.approved.add(call["id"])

    def card_for(self, person, chat, call):
        """One look at a list serves all the visits that are in it."""
        with self.looking[person]:
            if call["id"] not in self.cards[person]:
                cards = self.client.get(person, "/approvals")["items"]
                self.cards[person] = {card["id"]: card for card in cards}
            card = self.cards[person].pop(call["id"], None)
        return chat.as_shown(card) if card and person == chat.person else card

    def click(self, chat, person, card, approves):
        files = [self.look_at(person, card, file) for file in card.get("sends", [])]
        click = Click(
            card["id"], person, approves, card["tool"], card["arguments"], time.monotonic()
        )
        click.warning, click.files = card.get("warning", ""), files
        self.record.clicks.append(click)
        if person == chat.person:
            is_accepted, in_doubt = chat.decide(card, approves)
        else:
            is_accepted, in_doubt = api_chat.decide(self.client, person, card, approves)
        if is_accepted:
            click.outcome = "accepted"
            if approves:
                self.have_approved[click.call].add(person)
        elif not in_doubt:
            click.outcome = "refused"

    def look_at(self, person, card, file):
        path = f"/conversations/{card['conversation']}/attachments/{file}"
        return sha256(self.client.call_api(person, "GET", path, {200, 404})[0].content)
