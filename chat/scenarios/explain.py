"""Asking the model why it did what it did in an attempt that failed."""

from typing import Any

from django.utils import translation

from audit import log
from audit.lib.text import storable, to_json
from chat.billing import spending
from chat.llm.null_listener import NullListener
from chat.llm.protocol import Request, Usage, UserMessage
from chat.models import Attempt
from chat.providers import unwatched
from chat.scenarios import fixtures
from tools_admin.access import controls
from tools_admin.lib import threads

INSTRUCTIONS = (
    "You review how an assistant chose among its tools, to help improve their descriptions."
)
QUESTION = (
    "You were the assistant. In two or three sentences, in {language}: which words in the "
    "tools' descriptions or in the request led you to this, and what should be reworded?"
)


def in_brief(tool: dict[str, Any]) -> str:
    first_line = tool["description"].partition("\n")[0]
    return f"{tool['name']}: {first_line}"


def as_line(step: dict[str, Any]) -> str:
    calls = [
        f"{call['name']}({to_json(call['arguments'])}) {call['result']}"
        for call in step.get("calls", [])
    ]
    return " ".join([f"{step['role']}:", step["text"], *calls])


def question_about(attempt: Attempt) -> str:
    involved = attempt.choices[-1] if attempt.choices else []
    tools = [
        to_json(tool) if tool["name"] in involved else in_brief(tool)
        for tool in attempt.frame["tools"]
    ]
    language = translation.get_language_info(translation.get_language() or "en")["name"]
    with translation.override("en"):
        problem = attempt.why_not
    parts = {
        "The instructions": attempt.frame["instructions"],
        "The tools": "\n".join(tools),
        "The conversation": "\n".join(map(as_line, attempt.trace)),
        "What was wrong": problem,
    }
    sections = [f"{title}:\n{text}" for title, text in parts.items()]
    return "\n\n".join([*sections, QUESTION.format(language=language)])


def ask(actor: log.Actor, attempt: Attempt) -> None:
    """Ask the model, and save its answer as `attempt.explanation`. May raise `ModelError`."""
    controls.require(actor, "change_tool")
    choice = fixtures.of_attempt(attempt).environment.choice
    question = question_about(attempt)
    request = Request(INSTRUCTIONS, [UserMessage(question)])

    def charge(usage: Usage, received: int) -> None:
        bill = spending.bill_for(choice.name, choice.prices, usage, len(question), received)
        spending.charge(bill, actor.get_username(), str(attempt.scenario.agent or ""), "lab")

    threads.release_connection()
    reply = unwatched.ask(choice.connect(), request, NullListener(), charge)
    attempt.explanation = storable(
        reply.text or " ".join(f"{call.name} {call.arguments}" for call in reply.calls)
    )
    with log.locked():
        Attempt.objects.filter(pk=attempt.pk).update(explanation=attempt.explanation)
        log.record("scenarios.explained", actor, attempt.scenario.name, {"run": attempt.run_id})
