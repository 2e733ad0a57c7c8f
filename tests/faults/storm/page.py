"""A conversation in the widget's frame: loaded once, and then kept up to date by its socket."""

import logging
import random
import time

from lxml import html
from websockets.exceptions import ConnectionClosed, WebSocketException
from websockets.sync.client import connect

from tests.faults.storm.client import TIMEOUT_SECONDS

# The widget's own are 10 s each.
PING_SECONDS, PONG_SECONDS = 2, 4
RECONNECT_SECONDS = 0.25
NO_LONGER_ALLOWED = 4403


def words(text):
    return " ".join(text.split())


class Page:
    def __init__(self, client, record, person, conversation):
        logging.getLogger("websockets").setLevel(logging.CRITICAL)  # It logs a server that dies.
        self.client, self.record, self.person = client, record, person
        self.loaded_at = time.monotonic()
        loaded, _ = client.in_the_widget(person, "GET", f"/chat/{conversation}/", {200})
        self.document = html.fromstring(loaded.text)
        (self.address,) = self.document.xpath("//main/@ws-connect")
        self.first_message = int(self.address.rpartition("=")[2])
        self.socket, self.token = None, ""
        self.heard_at = self.pinged_at = 0
        # The frame of a message that is on its way, and whether each key's was accepted.
        self.unsent, self.receipts = "", {}

    def follow(self, seconds=0):
        """Show all that has come, waiting so long for the first. A broken socket is replaced."""
        try:
            if not self.socket:
                self.connect()
            self.keep_alive()
            for frame in self.frames(seconds):
                self.show(frame)
        except (OSError, WebSocketException) as error:
            code = isinstance(error, ConnectionClosed) and error.rcvd and error.rcvd.code
            if code == NO_LONGER_ALLOWED:
                self.record.problems.append(f"{self.person} was signed out of {self.address}")
            self.record.sockets["broken"] += bool(self.socket)
            self.close()
            self.record.sleep(RECONNECT_SECONDS)

    def connect(self):
        url, self.token = random.choice(self.client.daphnes).url, self.client.token_of(self.person)
        self.socket = connect(
            url.replace("http", "ws", 1) + self.address,
            origin=url,
            subprotocols=["agentsite", self.token],
            proxy=None,
            open_timeout=TIMEOUT_SECONDS,
            close_timeout=0.1,
            ping_interval=None,
            max_queue=None,
        ).__enter__()
        self.record.sockets["opened"] += 1
        self.heard_at = self.pinged_at = time.monotonic()
        if self.unsent:
            self.socket.send(self.unsent)

    def keep_alive(self):
        if (token := self.client.token_of(self.person)) != self.token:
            self.token = token
            self.socket.send(f"token {token}")
            self.record.sockets["handed a new session"] += 1
        if self.pinged_at <= self.heard_at and time.monotonic() > self.pinged_at + PING_SECONDS:
            self.pinged_at = time.monotonic()
            self.socket.send("ping")

    def frames(self, seconds):
        try:
            while True:
                yield self.socket.recv(seconds)
                seconds, self.heard_at = 0, time.monotonic()
        except TimeoutError:
            if self.heard_at < self.pinged_at < time.monotonic() - PONG_SECONDS:
                raise

    def close(self):
        if self.socket:
            self.socket.close()
        self.socket = None

    def send(self, frame, key):
        """Send a message on every socket until one has a receipt. True if it was accepted."""
        self.receipts.pop(key, None)
        self.follow()
        self.unsent = frame
        if self.socket:
            try:
                self.socket.send(frame)
            except ConnectionClosed:
                self.close()

        def has_a_receipt():
            self.follow(1)
            return key in self.receipts

        self.record.wait_until(has_a_receipt, f"message {key} had a receipt")
        self.unsent = ""
        return self.receipts[key]

    def show(self, frame):
        """Swap each element in, as htmx does."""
        for new in [] if frame == "pong" else html.fragments_fromstring(frame):
            if receipt := new.get("data-receipt"):
                self.receipts[new.get("data-key")] = receipt == "accepted"
            how, _, name = new.get("hx-swap-oob", f"outerHTML:#{new.get('id')}").partition(":#")
            if (old := self.element(name)) is None:
                continue
            if how == "outerHTML":
                old.getparent().replace(old, new)
            elif how == "innerHTML":
                old[:] = new
            elif how == "beforeend":
                old.extend(list(new))

    def element(self, name):
        return self.document.get_element_by_id(name, None)

    def button(self, path):
        return next(iter(self.document.xpath("//button[@hx-post=$path]", path=path)), None)

    def summary(self):
        messages, calls = [], []
        for item in self.element("items"):
            kind, _, key = item.get("id").partition("-")
            if kind == "call":
                calls.append((key, item.get("data-status")))
            else:
                messages.append((int(key), words(item.find_class("message")[0].text_content())))
        status = self.element("state").get("data-status")
        handoff = self.element("handoff").get("data-status")
        return {"status": status, "handoff": handoff, "messages": messages, "calls": calls}

    def expected_from(self, state):
        """The summary that the API's view of a conversation that is over amounts to."""
        messages = [one for one in state["messages"] if one["id"] >= self.first_message]
        calls = [one for one in state["calls"] if one["message"] >= self.first_message]
        return {
            "status": state["status"],
            "handoff": None,
            "messages": [(one["id"], words(one["text"])) for one in messages],
            "calls": [(one["id"], one["status"]) for one in calls],
        }
