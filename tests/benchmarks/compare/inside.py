"""A request as a real turn: the catalog is imported, and its tools reach the system over HTTP.

Whatever waits for a person is approved unread, so no person makes the model look better.
"""

import json
import tempfile
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

from django.test import override_settings
from django.utils import translation

from audit import log
from chat import tasks
from chat.actions import approvals, messaging
from chat.engine import streaming
from chat.llm import presets
from chat.llm.protocol import ModelError, Reply
from chat.models import Conversation
from chat.runtime import dispatch
from tests.benchmarks.compare.cases import Case, Catalog
from tests.benchmarks.compare.system import System
from tests.benchmarks.compare.turns import MAX_STEPS, Endpoint, Turn
from tests.support.service import Answer, Received, Service
from tools_admin.access import people, roles
from tools_admin.catalog import importer
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.exceptions import CatalogError
from tools_admin.models import LanguageModel

AGENT = "benchmark"
GRANTS = ["group:askers"]
NO_RATE_LIMITS = {"AGENTSITE_MESSAGES_PER_MINUTE": 10**6, "AGENTSITE_CALLS_PER_MINUTE": 10**6}
TASKS = {dispatch.RUN_TURN: tasks.run_turn, dispatch.RUN_CALL: tasks.run_call}


def without_narrowing() -> Any:
    from chat.engine.guards import lookups

    ask = lookups.second_ask
    return patch.object(lookups, "second_ask", lambda *given: (ask(*given)[0], None))


# How each guard is left out. The product has no switch for that.
WITHOUT = {
    "lookups": lambda: patch("chat.engine.guards.lookups.invention_in", return_value=None),
    "narrowing": without_narrowing,
    "nudge": lambda: patch("chat.engine.guards.review.needs_a_nudge", return_value=False),
    "calls-as-text": lambda: patch("chat.llm.written_calls.start_in", return_value=None),
    "time": lambda: patch("chat.llm.transcript.with_stamps", iter),
}


class Inside:
    def __init__(self, endpoint: Endpoint, service: Service) -> None:
        self.service, self.imported = service, Catalog("")
        self.queue: deque[tuple[Any, ...]] = deque()
        roles.ensure_roles()
        self.user = people.save_user(log.COMMAND_LINE, "asker", groups=["askers"])
        self.approver = people.save_user(
            log.COMMAND_LINE, "checker", groups=[roles.APPROVERS], staff=True
        )
        if endpoint.url:
            add_model(endpoint)

    def play(self, case: Case, without: str = "") -> Turn:
        try:
            self.take_in(case.catalog)
        except CatalogError as error:
            return Turn(error=str(error))
        system = System(case.catalog)
        turn = Turn(system.ledger)

        def answer(request: Received) -> Answer:
            is_done, result = system.call(request.path.lstrip("/"), request.body or {})
            return Answer(result, 200 if is_done else 404)

        self.service.answer = answer
        with self.watching(case, turn, without):
            conversation = messaging.start_conversation(self.user, AGENT)
            began = time.perf_counter()
            messaging.send_message(self.user, conversation.pk, case.say)
            self.work(conversation)
            turn.seconds = time.perf_counter() - began
        last = conversation.messages.last()
        if last.role == "assistant" and conversation.last_turn().status == "done":
            turn.answer = last.text
        else:
            turn.error = last.text or "There was no answer."
        return turn

    def work(self, conversation: Conversation) -> None:
        while self.queue:
            task, key, delay = self.queue.popleft()
            time.sleep(delay)
            if task in TASKS:
                TASKS[task](key)
            for call in conversation.calls.filter(status="waiting"):
                actor = self.approver if call.awaiting == "staff" else self.user
                approvals.approve(actor, call.pk, call.digest, None)

    @contextmanager
    def watching(self, case: Case, turn: Turn, without: str) -> Iterator[None]:
        ask = streaming.ask

        def counted(*arguments: Any) -> Reply:
            if case.is_bfcl and turn.calls:
                return Reply("The calls have been scored.")
            turn.steps += 1
            try:
                reply = ask(*arguments)
            except ModelError as error:
                count(turn, error.usage)
                raise
            count(turn, reply.usage)
            return reply

        def send(task: str, key: str, delay: float = 0) -> None:
            self.queue.append((task, key, delay))

        with ExitStack() as stack:
            stack.enter_context(translation.override(case.language))
            stack.enter_context(patch.object(streaming, "ask", counted))
            stack.enter_context(patch.object(dispatch, "send", send))
            stack.enter_context(override_settings(**NO_RATE_LIMITS))
            if without:
                stack.enter_context(WITHOUT[without]())
            yield

    def take_in(self, catalog: Catalog) -> None:
        if catalog == self.imported:
            return
        agent = {"name": AGENT, "instructions": catalog.instructions, "max_steps": MAX_STEPS}
        content = {
            "sources": [{"name": "system", "base_url": self.service.url}],
            "tools": list(map(as_entry, catalog.tools)),
            "agents": [agent | {"tools": [one["name"] for one in catalog.tools], "grants": GRANTS}],
        }
        with tempfile.TemporaryDirectory() as folder, patch.object(dispatch, "send"):
            (path := Path(folder, "catalog.json")).write_text(json.dumps(content))
            importer.import_file(log.COMMAND_LINE, path)
        self.imported = catalog


def as_entry(tool: dict[str, Any]) -> dict[str, Any]:
    entry = {key: value for key, value in tool.items() if key in Definition.model_fields}
    request = {"method": "POST", "path": f"/{tool['name']}"}
    return entry | {"source": "system", "request": request, "grants": GRANTS}


def add_model(endpoint: Endpoint) -> None:
    options = {"temperature": endpoint.temperature, "max_tokens": endpoint.max_tokens}
    row = LanguageModel(
        name="measured",
        base_url=endpoint.url,
        model=endpoint.model,
        preset=endpoint.preset or presets.preset_for(endpoint.url).key,
        window=endpoint.window,
        options=options | {"ask_for_usage": True},
        is_default=True,
    )
    row.set_key(endpoint.key)
    row.save()


def count(turn: Turn, usage: Any) -> None:
    if usage:
        turn.tokens_in += usage.input or 0
        turn.tokens_out += usage.output or 0
