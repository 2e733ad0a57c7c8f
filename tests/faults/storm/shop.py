"""The tool server. It takes every change that it is sent, so a repeat shows in its ledger."""

import email
import json
import time
from urllib.parse import parse_qsl, urlsplit

from tests.faults.storm.record import Entry, sha256
from tests.faults.storm.retail import TOP_UP
from tests.faults.storm.stand_in import Misbehaviour, StandIn

FAULTS = [
    "refuses",
    *(
        f"{way} {when} acting"
        for way in ("hangs", "fails", "drops")
        for when in ("before", "after")
    ),
]
# For the one change that no click stands in the way of.
TOP_UP_FAULT = "fails after a top-up"
# Long enough for a fault that is aimed at a change to land while it is in flight.
CHANGE_SECONDS = 0.15


def contents(request, body):
    """A change's arguments, and the SHA-256 of its files."""
    if not (kind := request.headers["Content-Type"]).startswith("multipart/"):
        return json.loads(body), []
    form = email.message_from_bytes(f"Content-Type: {kind}\r\n\r\n".encode() + body)
    arguments, files = {}, []
    for part in form.get_payload():
        name, value = (
            part.get_param("name", header="Content-Disposition"),
            part.get_payload(decode=True),
        )
        if part.get_filename():
            files.append(sha256(value))
        else:
            arguments[name] = value.decode()
    return arguments, files


class Shop(StandIn):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.read_fault, self.top_up_faults = "", Misbehaviour(self.record)

    def answer(self, request, body):
        url = urlsplit(request.path)
        tool = url.path.removeprefix("/")
        if request.command == "GET":
            fault, self.read_fault = self.read_fault, ""
            result = self.retail.look_up(tool, dict(parse_qsl(url.query)))
        else:
            fault = (tool == TOP_UP and self.top_up_faults.take()) or self.faults.take()
            result = {"ok": True}
            if fault:  # A read meets it too, since those are handled differently.
                self.read_fault = fault
            acted = not fault or "after" in fault
            call, (arguments, files) = request.headers["Idempotency-Key"], contents(request, body)
            entry = Entry(call, tool, arguments, acted, time.monotonic(), fault == "refuses", files)
            self.record.ledger.append(entry)
            time.sleep(CHANGE_SECONDS)
        if fault.startswith("hangs"):
            self.hang()
        if fault == "refuses":
            request.reply(409, b'{"error": "Not now."}')
        elif fault.startswith("fails"):
            request.reply(500, b'{"error": "Something broke."}')
        elif fault in {"", "hangs after acting"}:
            request.reply(200 if result else 404, json.dumps(result).encode())
