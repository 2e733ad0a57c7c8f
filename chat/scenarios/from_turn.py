"""A real turn, with those before it, as a first draft of a scenario."""

from itertools import pairwise
from typing import Any

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from audit import masking
from chat.actions.messaging import as_page
from chat.calls import results
from chat.llm.protocol import ASK_FOR_A_PERSON, LOOKED_UP, PREFETCHED
from chat.models import Call, Message, Turn
from chat.scenarios.judge import QUESTION
from chat.scenarios.spec import MAX_CALLS, MAX_FILES, MAX_TURNS
from chat.toolset import file_pages
from tools_admin.definitions import tool_files
from tools_admin.definitions.arguments import with_own_names


def content_of(turn: Turn) -> dict[str, Any]:
    """Sensitive values are masked, as they are in the trace. A scenario has no staff, so what
    they wrote or called is left out, and so is what only they were told.
    """
    conversation, mask = turn.conversation, masking.mask_for(turn.conversation_id)
    messages = conversation.messages.filter(turn__lte=turn.pk, superseded_at=None, about=None)
    questions = put_to_the_model(messages)[-MAX_TURNS:]
    since = messages.filter(pk__gte=questions[0].pk if questions else 0)
    made = conversation.calls.filter(
        Q(tool__isnull=False) | Q(name=ASK_FOR_A_PERSON, status="done"),
        message__in=since.filter(role="assistant"),
    ).exclude(status="invalid")
    files = list(conversation.attachments.filter(message__in=questions)[:MAX_FILES])
    ids = {file.ref: f"file_{number}" for number, file in enumerate(files, 1)}
    turns = {question.pk: number for number, question in enumerate(questions, 1)}
    attached = [
        {
            "name": mask(file.name),
            "text": mask(file.text[: file_pages.end_of(1, file.text)]),
            "turn": turns[file.message_id or 0],
        }
        for file in files
    ]
    expect = []
    for call in made.select_related("tool", "message")[:MAX_CALLS]:
        number = sum(question.pk < (call.message_id or 0) for question in questions)
        expect.append(expected(call, mask, ids) | ({"turn": number} if len(questions) > 1 else {}))
    say = [mask(question.text) or "…" for question in questions]
    pages = [as_page(mask(question.page)) for question in questions]
    answer = since.filter(role="assistant").last()
    only_asked = answer and QUESTION.search(answer.text) and not made.filter(turn=turn).exists()
    return {
        "name": _("Turn %d") % turn.pk,  # Not the user's words: a name goes into the audit log.
        "agent": conversation.agent.name,
        "user": turn.user.username,
        "say": say,
        **({"pages": pages} if any(pages) else {}),
        **({"files": attached} if attached else {}),
        "expect": expect,
        "asks": len(say) if only_asked else 0,
    }


def put_to_the_model(messages: QuerySet[Message]) -> list[Message]:
    """Of those sent while it was silent, it answers only the last, when it is handed back."""
    said = messages.filter(role__in=["user", "assistant", "staff"], about=None)
    silent = set(said.filter(turn__steps=0, turn__status="done").values_list("pk", flat=True))
    return [
        message
        for message, following in pairwise([*said.defer("reasoning", "replay"), None])
        if message and message.role == "user"
        if message.pk not in silent or (following and following.role == "assistant")
    ]


def expected(call: Call, mask: masking.Mask, ids: dict[str, str]) -> dict[str, Any]:
    """`ids` has the scenario's id for each of the conversation's files."""
    if not call.tool:  # Its reason is in the model's own words, which another run would not repeat.
        return {"tool": call.name}
    arguments = with_own_names(call.definition, call.asked) if call.was_edited else call.arguments
    taking = call.definition.file_arguments
    arguments = tool_files.replaced(arguments, taking, lambda ref: ids.get(ref, ref))
    unmasked = {
        name: value for name, value in arguments.items() if mask({name: value}) == {name: value}
    }
    entry: dict[str, Any] = {"tool": call.tool.name, "arguments": unmasked}
    if call.status == "done":
        entry["result"] = mask(results.value_of(call))
    elif call.status == "failed":
        entry["error"] = mask(call.error)
    if call.then == "deny":
        entry["then"] = "deny"
    is_prefetched = bool(call.message and call.message.origin == PREFETCHED)
    return entry | {
        "rejected": call.status == "rejected",
        "optional": is_prefetched or call.wire_id == LOOKED_UP,
    }
