"""A website's person in one conversation, who sends what the widget's frame sends."""

import json
import random
import time
from functools import cached_property

from lxml import html

from tests.faults.storm.api_chat import path_of
from tests.faults.storm.cast import AGENT, customer_of, has_a_file
from tests.faults.storm.page import Page
from tests.faults.storm.record import Download, LastLook, is_over, sha256
from tests.faults.storm.retail import OTHER_FILE, RECEIPT

# The server takes the last of these only after it has asked about it.
FILE_SIZES = [300, 3_000, 100_000]
# A page that has lost an event reads the database within a minute.
CATCHING_UP_SECONDS = 75


def file_for(visit, name):
    """Text that a careless reader would alter, and that no other file has."""
    chance = random.Random(f"{visit.number} {name}")
    line = f"{name} № {visit.number},\t{chance.randbytes(24).hex()} \r\n".encode()
    return line * (chance.choice(FILE_SIZES) // len(line))


class WidgetChat:
    def __init__(self, client, record, visit):
        self.client, self.record, self.visit = client, record, visit
        self.person = customer_of(visit.number)

    @cached_property
    def page(self):
        return Page(self.client, self.record, self.person, self.visit.conversation)

    def post(self, path, expected, **request):
        return self.client.in_the_widget(self.person, "POST", path, expected, **request)

    def begin(self, text, key):
        form = {"agent": AGENT, "text": text, "key": key}
        if has_a_file(self.visit.number):
            prepared = self.post("/chat/for-files/", {201}, data={"agent": AGENT})[0].json()["id"]
            names = random.Random(self.visit.number).sample([RECEIPT, OTHER_FILE], 2)
            form["conversation"] = prepared
            form["attachments"] = [self.upload(prepared, name) for name in names]
        answer = self.post("/", {200}, data=form, headers={"Accept": "application/json"})[0].json()
        assert "url" in answer, answer
        self.visit.conversation = answer["url"].split("/")[2]
        self.visit.accepted.append(text.strip())
        self.record.visits.append(self.visit)
        self.follow()

    def upload(self, conversation, name):
        content = file_for(self.visit, name)
        self.record.uploads[self.visit.number, name] = sha256(content)
        path = f"/chat/{conversation}/files/"
        return self.post(path, {201}, files={"file": (name, content)})[0].json()["id"]

    def download_all(self, when):
        """Each file that was uploaded, if its message is there."""
        said = [one for one in self.visit.state["messages"] if one["role"] == "user"]
        if not (said and has_a_file(self.visit.number)):
            return
        ids = {file["name"]: file["id"] for file in said[0].get("attachments", [])}
        for name in (RECEIPT, OTHER_FILE):
            path = f"/chat/{self.visit.conversation}/files/{ids.get(name)}/"
            answer, _ = self.client.in_the_widget(self.person, "GET", path, {200, 404})
            digest = sha256(answer.content) if answer.status_code == 200 else ""
            self.record.downloads.append(Download(self.visit.number, name, digest, when))

    def say(self, text, key):
        frame = {"key": key, "text": text, "to": "assistant", "attachments": [], "page": ""}
        if self.page.send(json.dumps(frame), key):
            self.record.sockets["messages accepted"] += 1
            self.visit.accepted.append(text)

    def retry(self):
        self.post(f"/chat/{self.visit.conversation}/retry/", {200})

    def as_shown(self, card):
        """The API's card, with the digest and the warning that the page has. None without one."""
        path = f"/calls/{card['id']}/approve/"
        if self.page.button(path) is None:
            self.page.follow(1)
        if self.page.button(path) is None:
            return None
        shown = self.page.element(f"call-{card['id']}")
        (digest,) = shown.xpath(".//input[@name='digest']/@value")
        warning = card.get("warning", "") if shown.find_class("alert") else ""
        return card | {"digest": digest, "warning": warning}

    def decide(self, card, approves):
        path = f"/calls/{card['id']}/{'approve' if approves else 'reject'}/"
        answer, in_doubt = self.post(path, {200}, data={"digest": card["digest"]})
        return not html.fromstring(answer.text).text_content(), in_doubt

    def follow(self):
        self.page.follow()

    def leave(self):
        """Give the page time to show how the conversation ended, with no reload."""
        began, state = time.monotonic(), self.visit.state
        self.page.follow()
        while (shown := self.page.summary()) != (stored := self.page.expected_from(state)):
            if time.monotonic() > began + CATCHING_UP_SECONDS:
                break
            self.page.follow(1)
            if self.page.summary() != stored:  # A late answer can open it again.
                state = self.client.get(self.person, path_of(self.visit))
            if not is_over(state):
                return self.page.close()
        self.page.close()
        now = time.monotonic()
        self.record.last_looks.append(
            LastLook(self.visit.conversation, shown, stored, now - began, self.page.loaded_at, now)
        )
