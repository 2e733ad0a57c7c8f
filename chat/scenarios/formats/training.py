"""Passing scenarios and chosen conversations, as examples for fine-tuning."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from django.db.models import QuerySet

from audit import log, masking
from audit.lib.text import from_json, to_json
from audit.lib.value_search import UNMISTAKABLE_LENGTH
from audit.models import Event
from chat.llm import transcript
from chat.llm.apis import chat_completions
from chat.llm.presets import PRESETS
from chat.llm.protocol import (
    FROM_STAFF,
    AssistantMessage,
    Entry,
    File,
    Outcome,
    PastCall,
    Request,
    ToolSpec,
    UserMessage,
)
from chat.models import Conversation, Scenario
from chat.prompt import history
from chat.scenarios.fixtures import SetupBuilder, Side
from chat.toolset import available
from tools_admin.access import controls
from tools_admin.definitions.tool_and_agent import Definition, digest
from tools_admin.models import ToolVersion

HELD_OUT = 0.1
Secrets = set[tuple[str, str]]
Example = dict[str, Any]


def export(
    actor: log.Actor,
    scenarios: QuerySet[Scenario],
    conversations: QuerySet[Conversation],
    held_out: float = HELD_OUT,
) -> dict[str, list[str]]:
    """Return the lines of each file. Nothing comes from a conversation that its user deleted."""
    controls.require(actor, "change_scenario", app="chat")
    controls.require(actor, "view_event", app="audit")
    # From the log, which still knows of it once the conversation has been erased.
    deleted = Event.objects.filter(kind="conversation.deleted").values("conversation")
    scenarios = scenarios.exclude(from_conversation__in=deleted)
    conversations = conversations.filter(is_deleted=False)
    found = [*of_scenarios(scenarios), *map(of_conversation, conversations.iterator())]
    # A value that is sensitive in one example may be only mentioned in another.
    shared = {one for _, own in found for one in own if len(one[1]) >= UNMISTAKABLE_LENGTH}
    everywhere = masking.mask_of(shared)
    examples = [example_of(request, masking.mask_of(own), everywhere) for request, own in found]
    places = {to_json(one) + "\n": place_of(one) for one in examples if one["messages"]}
    # However few there are, something is held out, and something is not.
    spots = sorted(set(places.values()))
    bound = min(max(held_out, spots[0]), spots[-2]) if held_out and len(spots) > 1 else -1
    files = {
        "train.jsonl": [line for line, place in places.items() if place > bound],
        "held_out.jsonl": [line for line, place in places.items() if place <= bound],
    }
    log.record("training.exported", actor, "", {name: len(lines) for name, lines in files.items()})
    return files


def place_of(example: Example) -> float:
    """Hash the opening question to 0..1, so an example is in the same file in every export."""
    question = next(one["content"] for one in example["messages"] if one["role"] == "user")
    return int(digest(question.casefold().split())[:8], 16) / 16**8


def of_scenarios(scenarios: QuerySet[Scenario]) -> Iterator[tuple[Request, Secrets]]:
    """An example from each scenario that always passed in its latest run on what is live now."""
    builder = SetupBuilder(Side())
    for scenario in scenarios:
        setup = builder.setup(scenario)
        tried = scenario.attempts.filter(
            setup=setup.digest, status__in=["passed", "failed"], run__is_replay=False
        )
        latest = tried.last()
        if not latest or tried.filter(run=latest.run_id, status="failed").exists():
            continue
        entries = [from_trace(number, step) for number, step in enumerate(latest.trace)]
        request = Request(
            latest.frame["instructions"],
            entries,
            [ToolSpec(**tool) for tool in latest.frame["tools"]],
        )
        yield request, secrets_in(entries, [one.definition for one in setup.environment.versions])


def from_trace(number: int, step: dict[str, Any]) -> Entry:
    if step["role"] == "user":
        files = tuple(map(File, step.get("files", ())))
        return UserMessage(step["text"], step.get("page", ""), files)
    calls = [
        PastCall(f"{number}-{n}", "", one["name"], one["arguments"], one["status"], one["result"])
        for n, one in enumerate(step["calls"])
    ]
    return AssistantMessage(step["text"], calls)


def of_conversation(conversation: Conversation) -> tuple[Request, Secrets]:
    """An example with the tools that it called as they were then, and the others as they are."""
    used = ToolVersion.objects.filter(pk__in=conversation.calls.values("version")).select_related(
        "tool__published"
    )
    then = {one.definition.name: one.definition for one in used}
    renamed = {one.tool.name for one in used} - then.keys()
    shown = {
        one.name: one for one in available.current(conversation).shown() if one.name not in renamed
    }
    tools = list((shown | then).values())
    turn = conversation.last_turn()
    agent = (turn.agent_version if turn else conversation.agent.live).definition
    frame = history.frame(agent, tools, conversation.created_at.date())
    entries = list(filter(is_settled, history.whole(conversation)))
    # An argument may have been marked sensitive only since.
    marked = [
        one.tool.live.definition.model_copy(update={"name": one.definition.name}) for one in used
    ]
    secrets = secrets_in(entries, tools + marked) | masking.secrets_of(conversation.pk)
    return replace(frame, history=entries), secrets


def is_settled(entry: Entry) -> bool:
    return all(call.result for call in calls_in(entry))


def calls_in(entry: Entry) -> Sequence[PastCall]:
    if isinstance(entry, Outcome):
        return [entry.call]
    return entry.calls if isinstance(entry, AssistantMessage) else []


def secrets_in(entries: list[Entry], tools: list[Definition]) -> Secrets:
    sensitive = {(tool.name, name) for tool in tools for name in tool.sensitive_names}
    made = [call for entry in entries for call in calls_in(entry)]
    values = [
        {key: value}
        for call in made
        for key, value in call.arguments.items()
        if (call.name, key) in sensitive
    ]
    return masking.secrets_in(values)


def example_of(request: Request, own: masking.Mask, shared: masking.Mask) -> Example:
    def mask(content: Any) -> Any:
        return shared(own(content))

    def masked_call(call: PastCall) -> PastCall:
        result = to_json(mask(from_json(call.result))) if call.result else ""
        return replace(call, arguments=mask(call.arguments), result=result)

    def masked(entry: Entry) -> Entry:
        if isinstance(entry, Outcome):
            return Outcome(masked_call(entry.call))
        if isinstance(entry, AssistantMessage):
            return AssistantMessage(
                mask(entry.text), list(map(masked_call, entry.calls)), entry.origin
            )
        if isinstance(entry, UserMessage):
            files = tuple(File(mask(one.facts)) for one in entry.files)
            return UserMessage(mask(entry.text), mask(entry.page), files)
        return replace(entry, text=mask(entry.text))

    said = transcript.messages_for(list(map(masked, request.history)), origin="training")
    body = chat_completions.build(request.instructions, said, request.tools, PRESETS["other"])
    messages = body["messages"]
    replies = [one for one in said if isinstance(one, AssistantMessage)]
    for reply, message in zip(
        replies, [one for one in messages if one["role"] == "assistant"], strict=True
    ):
        if (
            reply is transcript.BRIDGE
            or reply.origin == FROM_STAFF
            or any(call.status in {"invalid", "denied"} for call in reply.calls)
        ):
            message["weight"] = 0  # Context, and nothing to imitate.
    while messages and (messages[-1]["role"] != "assistant" or "weight" in messages[-1]):
        messages.pop()
    return {"messages": messages, **({"tools": body["tools"]} if body["tools"] else {})}
