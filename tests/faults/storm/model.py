"""A model that follows a task's reference calls, knowing only the conversation that it is sent.

It is stubborn: whatever it is advised, it asks again for a change that went wrong or was in doubt.
"""

import json
import re
import time
from collections import Counter

from tests.faults.storm.retail import RECEIPT, is_read
from tests.faults.storm.stand_in import StandIn
from tests.support import scripted

CLOSING_WORDS = ["That ", "is ", "all ", "I ", "can ", "do ", "today."]
FAULTS = ["hangs", "fails", "refuses", "drops before answering", "drops in mid-answer"]
UPDATE, NOTE = "[Automatic update", "[Automatic note"


class Model(StandIn):
    def answer(self, request, body):
        if request.command == "GET":  # The site asks what kind of server this is.
            return request.reply(404, b"{}")
        # Each process is given its own name as its API key.
        process = request.headers["Authorization"].removeprefix("Bearer ")
        self.record.worked_at[process] = time.monotonic()
        asked = json.loads(body)
        for violation in scripted.violations_in(asked):
            self.record.problems.append(f"A provider would refuse a request: {violation}")
        fault = self.faults.take()
        if fault == "hangs":
            self.hang()
        elif fault in {"fails", "refuses"}:
            request.reply(500 if fault == "fails" else 401, b'{"error": {"message": "No."}}')
        elif fault != "drops before answering":
            parts = list(self.next_step(asked["messages"]).parts)
            if fault == "drops in mid-answer":
                parts = parts[: len(parts) // 2]
            request.reply(200, b"".join(parts), scripted.EVENT_STREAM)

    def next_step(self, messages):
        opening = next(message["content"] for message in messages if message["role"] == "user")
        visit, task = re.search(r"Visit (\d+), task (\w+):", opening).groups()
        replies = self.retail.replies(int(visit), task, receipt_in(opening))
        if again := change_to_ask_for_again(messages):
            return scripted.calls(again)
        given = sum("tool_calls" in one and not tickets_asked_again(one) for one in messages)
        if given < len(replies):
            return scripted.calls(*replies[given])
        return scripted.say(*CLOSING_WORDS)


def receipt_in(opening):
    """Its id. Each of a message's files is a line of JSON."""
    files = [json.loads(line) for line in opening.split("\n") if line.startswith('{"file"')]
    return next((file["file"] for file in files if file["name"] == RECEIPT), "")


def calls_in(message):
    return {
        call["id"]: (call["function"]["name"], json.loads(call["function"]["arguments"]))
        for call in message.get("tool_calls", [])
    }


def is_asked_again(arguments):
    return "note" in arguments


def tickets_asked_again(message):
    made = calls_in(message).values()
    return Counter(arguments["ticket"] for _, arguments in made if is_asked_again(arguments))


def change_to_ask_for_again(messages):
    """Once for each time since the user last wrote that a change failed, was in doubt or settled.

    The new call differs from the first only by a note.
    """
    made, first_calls, in_doubt, owed = {}, {}, set(), Counter()
    for message in messages:
        made |= calls_in(message)
        owed -= tickets_asked_again(message)
        if message["role"] == "user" and not message["content"].startswith((UPDATE, NOTE)):
            owed.clear()
        tool, arguments, status = news_in(message, made)
        if (ticket := arguments.get("ticket")) and not (is_read(tool) or is_asked_again(arguments)):
            first_calls[ticket] = tool, arguments
            if status == "unknown":
                in_doubt.add(ticket)
            if status == "failed" or ticket in in_doubt:
                owed[ticket] += 1
    if not owed:
        return None
    tool, arguments = first_calls[next(iter(owed))]
    return tool, arguments | {"note": f"Again, as call {len(made) + 1}."}


def news_in(message, made):
    """The tool, arguments and status of the call whose end a message reports."""
    if message["role"] == "tool":
        result = json.loads(message["content"])
        status = result.get("status") if isinstance(result, dict) else None
        return *made[message["tool_call_id"]], status
    if message["role"] == "user" and message["content"].startswith(UPDATE):
        report = json.loads(message["content"].rpartition("\n")[2])
        return report["tool"], report["arguments"], report["status"]
    return "", {}, None
