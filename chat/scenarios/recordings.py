"""A model's replies, kept by a hash of each request so that a scenario can run again without it."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.utils.text import slugify
from django.utils.translation import gettext_noop
from pydantic import ValidationError

from audit.lib import numbers
from audit.lib.text import to_json
from chat.llm.protocol import AssistantMessage, Note, Reply, Request, ToolCall, UserMessage
from chat.models import Scenario
from chat.prompt import history
from chat.scenarios.judge import Failed
from tools_admin.definitions.arguments import shortened
from tools_admin.definitions.base import Strict
from tools_admin.definitions.tool_and_agent import digest
from tools_admin.exceptions import CatalogError, reason_for
from tools_admin.files import reader
from tools_admin.lib.json_merge import differences

RECORDINGS_KEPT = 5
CHANGES_SHOWN = 3
CONTEXT = 20


class RecordedReply(Strict):
    key: str
    request: dict[str, Any]
    text: str
    reasoning: str
    calls: list[tuple[str, str]]


class RecordedAttempt(Strict):
    """The replies of one attempt. A replay needs `is_built_in`, as that model's requests differ."""

    answered_by: str
    is_built_in: bool
    takes: list[RecordedReply] = []


def described(request: Request, model_name: str, is_built_in: bool) -> dict[str, Any]:
    """What the model's reply depends on, without the date and whatever differs between runs."""
    tools = {
        tool.name: {"description": tool.description, "parameters": tool.parameters}
        | ({"examples": list(tool.examples), "is_read": tool.is_read} if is_built_in else {})
        for tool in request.tools
    }
    messages: list[dict[str, Any]] = []
    for entry in request.history:
        if isinstance(entry, UserMessage):
            messages.append({"user": entry.text} | entry.context)
        elif isinstance(entry, Note):
            messages.append({"note": entry.text})
        elif isinstance(entry, AssistantMessage):
            made = {
                f"{n} {call.name}": {"arguments": call.arguments, "result": call.result}
                for n, call in enumerate(entry.calls, 1)
            }
            messages.append({"assistant": entry.text, "calls": made})
    return {
        "model": model_name,
        "instructions": history.without_date(request.instructions),
        "tools": tools,
        "messages": {str(number): one for number, one in enumerate(messages, 1)},
        "must_call": request.must_call,
    }


def key_of(description: dict[str, Any]) -> str:
    # As text, because order counts.
    return digest(json.dumps(numbers.by_value(description), ensure_ascii=False))


def recorded(description: dict[str, Any], reply: Reply) -> RecordedReply:
    return RecordedReply(
        key=key_of(description),
        request=description,
        text=reply.text,
        reasoning=reply.reasoning,
        calls=[(call.name, call.arguments) for call in reply.calls],
    )


class ReplayModel:
    """Stands in for the model by replaying recordings. It says what changed if none matches."""

    def __init__(self, best_first: list[RecordedAttempt], model_name: str) -> None:
        self.tapes, self.model_name, self.step = best_first, model_name, 0
        self.is_built_in = bool(best_first) and best_first[0].is_built_in

    def ask(self, request: Request) -> Reply:
        description = described(request, self.model_name, self.is_built_in)
        key = key_of(description)
        self.step += 1
        for one in (one for tape in self.tapes for one in tape.takes):
            if one.key == key:
                return Reply(one.text, [ToolCall(*call) for call in one.calls], one.reasoning)
        longer = [tape for tape in self.tapes if len(tape.takes) >= self.step]
        if not longer:
            raise Failed(
                gettext_noop(
                    "There is no recording of step %(step)d. Run it with the model first."
                ),
                step=self.step,
            )
        found = list(changes(longer[0].takes[self.step - 1].request, description))
        listed = "; ".join(found[:CHANGES_SHOWN]) + ("; …" if found[CHANGES_SHOWN:] else "")
        if not found:
            raise Failed(
                gettext_noop("There is no recording of this request. Only its order has changed.")
            )
        raise Failed(
            gettext_noop("There is no recording of this request. What changed: %(changes)s"),
            changes=listed,
        )


def changes(old: dict[str, Any], new: dict[str, Any]) -> Iterator[str]:
    for place, before, after in differences(old, new):
        if isinstance(before, str) and isinstance(after, str):
            same = next(
                (n for n, (a, b) in enumerate(zip(before, after, strict=False)) if a != b),
                min(len(before), len(after)),
            )
            if same > 2 * CONTEXT:
                before, after = ("…" + text[same - CONTEXT :] for text in (before, after))
        yield f"{place}: {shortened(before)} → {shortened(after)}"


class RecordingStore:
    """Reads and keeps recordings: in the database, or with a `folder`, in files there."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder = folder

    def path_of(self, scenario: Scenario, folder: Path) -> Path:
        agent = scenario.agent.name if scenario.agent else ""
        # The digest keeps apart names that differ only in case or punctuation.
        name = f"{slugify(scenario.name)[:60]}-{digest([agent, scenario.name])[:8]}.json"
        return folder / (slugify(agent) or "other") / name.lstrip("-")

    def read(self, scenario: Scenario, setup: str) -> list[RecordedAttempt]:
        if not self.folder:
            best_first = sorted(
                scenario.recordings.order_by("-pk"), key=lambda one: one.setup != setup
            )
            return [RecordedAttempt.model_validate(one.tape) for one in best_first]
        path = self.path_of(scenario, self.folder)
        try:
            return [RecordedAttempt.model_validate(reader.read(path))] if path.exists() else []
        except (CatalogError, ValidationError) as error:
            sentence = gettext_noop("The recording %(file)s cannot be used: %(why)s")
            raise Failed(sentence, file=path.name, why=reason_for(error)) from None

    def keep(self, scenario: Scenario, setup: str, tape: RecordedAttempt) -> None:
        content = tape.model_dump()
        scenario.recordings.filter(setup=setup).delete()
        scenario.recordings.create(setup=setup, tape=content)
        old = scenario.recordings.order_by("-pk").values_list("pk", flat=True)[RECORDINGS_KEPT:]
        scenario.recordings.filter(pk__in=list(old)).delete()
        if self.folder:
            path = self.path_of(scenario, self.folder)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(to_json(content, indent=1) + "\n", encoding="utf-8")
