"""A model that follows a task's reference calls, knowing only the conversation that it is sent."""

import json
import re
import time

from tests.faults.storm.stand_in import StandIn
from tests.support import scripted

CLOSING_WORDS = ["That ", "is ", "all ", "I ", "can ", "do ", "today."]
FAULTS = ["hangs", "fails", "refuses", "drops before answering", "drops in mid-answer"]


class Model(StandIn):
    def answer(self, request, body):
        # Each process is given its own name as its API key.
        process = request.headers["Authorization"].removeprefix("Bearer ")
        self.record.worked_at[process] = time.monotonic()
        asked = json.loads(body)
        for violation in scripted.violations_in(asked):
            self.record.problems.append(f"A provider would refuse a request: {violation}")
        fault = self.take_fault()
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
        replies = self.retail.replies(*re.match(r"Visit (\d+), task (\w+):", opening).groups())
        given = sum("tool_calls" in message for message in messages)
        if given < len(replies):
            return scripted.calls(*replies[given])
        return scripted.say(*CLOSING_WORDS)
