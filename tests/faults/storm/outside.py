"""An outside agent that does a task through the gateway. It retries, and it hangs up."""

import random
import time
from contextlib import suppress

import httpx2

from tests.faults.storm.cast import AGENT, AGENTS_TOKEN
from tests.faults.storm.record import PATIENCE_SECONDS
from tests.faults.storm.retail import OUTSIDE, is_read
from tests.support import mcp_requests

SHARE_WITH_A_KEY = 0.5
SHARE_HUNG_UP_ON = 0.3
SHARE_SENT_AGAIN_WHILE_OPEN, SHARE_SENT_AGAIN_AFTERWARDS = 0.5, 0.3
LONGEST_BEFORE_HANGING_UP_SECONDS = 0.05
OPEN = {"queued", "waiting", "running", "unknown"}


class OutsideAgent:
    """`attend` sees a visit's open calls to their end, as its people would."""

    def __init__(self, client, retail, record, attend):
        self.client, self.retail, self.record, self.attend = client, retail, record, attend

    def do_task(self, visit, chance):
        for reply in self.retail.replies(visit.number, visit.task):
            for tool, arguments in reply:
                if is_read(tool):
                    self.send(visit, Request(visit.via, tool, arguments), chance)
                else:
                    marked = arguments | {"ticket": arguments["ticket"] + OUTSIDE}
                    self.change(visit, tool, marked, chance)
        self.attend(visit)

    def change(self, visit, tool, arguments, chance):
        """Like the model, it asks again with a note for what failed or was in doubt."""
        has_key = visit.via == "api" and chance.random() < SHARE_WITH_A_KEY
        request = Request(visit.via, tool, arguments, arguments["ticket"] if has_key else "")
        call = self.send(visit, request, chance)
        if chance.random() < SHARE_SENT_AGAIN_WHILE_OPEN:
            self.expect(call, visit, request, chance, "while it waited")
        self.attend(visit)
        status = next(one["status"] for one in visit.state["calls"] if one["id"] == call)
        if status == "failed" or any(one.call == call for one in self.record.findings):
            self.send(visit, Request(visit.via, tool, arguments | {"note": "Again."}), chance)
        elif has_key:
            self.expect(call, visit, request, chance, "with its key, after it ended")
        elif chance.random() < SHARE_SENT_AGAIN_AFTERWARDS:
            self.record.retries["with no key, after it ended"] += 1
            self.send(visit, request, chance)
        else:
            return
        self.attend(visit)

    def expect(self, call, visit, request, chance, when):
        self.record.retries[when] += 1
        if (again := self.send(visit, request, chance)) != call:
            self.record.split_calls.append(f"call {call}, sent again {when}, became {again}")

    def send(self, visit, request, chance):
        """Return the id of the call."""
        if chance.random() < SHARE_HUNG_UP_ON:
            self.hang_up_on(request)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (call := request.call_in(answer := self.post(request))):
            if time.monotonic() > deadline:
                self.record.abort(f"{request.path} keeps answering {answer}")
            self.record.resends["MCP error"] += 1
            self.record.sleep(0.4)
        visit.calls[call] = request
        return call

    def options(self, request):
        token = {"Authorization": f"Bearer {self.client.tokens[AGENTS_TOKEN]}"}
        return {"json": request.body, "headers": request.headers | token}

    def post(self, request):
        return self.client.send("POST", request.path, {200, 202}, **self.options(request))[0].json()

    def hang_up_on(self, request):
        url = random.choice(self.client.daphnes).url + request.path
        patience = httpx2.Timeout(2, read=random.uniform(0.001, LONGEST_BEFORE_HANGING_UP_SECONDS))
        with suppress(httpx2.TransportError):
            self.client.http.post(url, timeout=patience, **self.options(request))
            return
        self.record.retries["after hanging up"] += 1

    def read(self, visit, *, afresh):
        """As a conversation would be shown. A change that has ended is only read again `afresh`."""
        ended = {
            one["id"]: one
            for one in (visit.state["calls"] if visit.state else [])
            if one["status"] not in OPEN and (is_read(one["tool"]) or not afresh)
        }
        calls = [
            ended.get(key) or self.client.get(AGENTS_TOKEN, f"/calls/{key}") for key in visit.calls
        ]
        visit.state = {"status": "idle", "messages": [], "calls": calls}

    def come_back(self, visit):
        """After a restore, it sends again the first of its changes that the site has forgotten."""
        lost = [visit.calls.pop(call) for call in list(visit.calls) if not self.finds(call)]
        if request := next((one for one in lost if not is_read(one.tool)), None):
            self.record.retries["after a restore lost it"] += 1
            self.send(visit, request, random.Random(visit.number))

    def finds(self, call):
        answer, _ = self.client.call_api(AGENTS_TOKEN, "GET", f"/calls/{call}", {200, 404})
        return answer.status_code == 200


class Request:
    """One call, by MCP or the API. Only the API has keys."""

    def __init__(self, via, tool, arguments, key=""):
        self.via, self.tool = via, tool
        if via == "mcp":
            self.path = f"/mcp/{AGENT}"
            self.headers, self.body = mcp_requests.tool_call(tool, arguments)
        else:
            self.path, self.headers = "/api/calls", {}
            self.body = {"agent": AGENT, "tool": tool, "arguments": arguments, "key": key}

    def call_in(self, answer):
        """None if MCP has answered with an error, as it does while the database is away."""
        if self.via == "api":
            return answer["id"]
        return answer.get("result", {}).get("_meta", {}).get("agentsite/call", {}).get("id")
