"""Asking the model why it did what it did in an attempt that failed."""

from django.utils import translation

from audit import log
from audit.text import storable, to_json
from chat import spending
from chat.llm.protocol import Request, UserMessage
from chat.models import Attempt
from chat.scenarios.live import Quiet
from chat.scenarios.setups import Side, Stage
from tools_admin import background, catalog, json_input

INSTRUCTIONS = (
    "You review how an assistant chose among its tools, to help improve their descriptions."
)
QUESTION = (
    "You were the assistant. In two or three sentences, in {language}: which words in the "
    "tools' descriptions or in the request led you to this, and what should be reworded?"
)
SCHEMA = {"type": "object", "properties": {"why": {"type": "string"}}, "required": ["why"]}


def question_about(attempt: Attempt) -> str:
    involved = {name for pair in attempt.choices[-1:] for name in pair}
    tools = [
        to_json(tool)
        if tool["name"] in involved
        else f"{tool['name']}: {tool['description'].partition(chr(10))[0]}"
        for tool in attempt.frame["tools"]
    ]
    said = [
        f"{step['role']}: "
        + " ".join(
            [
                step["text"],
                *(
                    f"{call['name']}({to_json(call['arguments'])}) {call['result']}"
                    for call in step.get("calls", [])
                ),
            ]
        )
        for step in attempt.trace
    ]
    language = translation.get_language_info(translation.get_language() or "en")["name"]
    with translation.override("en"):
        problem = attempt.why_not
    parts = {
        "The instructions": attempt.frame["instructions"],
        "The tools": "\n".join(tools),
        "The conversation": "\n".join(said),
        "What was wrong": problem,
    }
    return "\n\n".join(
        [
            *(f"{title}:\n{text}" for title, text in parts.items()),
            QUESTION.format(language=language),
        ]
    )


def ask(actor: log.Actor, attempt: Attempt) -> None:
    """Sets `attempt.explanation`, or raises `ModelError`."""
    catalog.require(actor, "change_tool")
    choice = Stage(Side(**attempt.run.sides[attempt.side])).setup(attempt.scenario).cast.choice
    question = question_about(attempt)
    # Only under a schema does the built-in model write freely.
    request = Request(
        INSTRUCTIONS, [UserMessage(question)], schema=SCHEMA if choice.is_built_in else None
    )
    background.release_connection()
    reply = choice.connect().reply(request, Quiet())
    bill = spending.bill_for(choice.name, choice.prices, reply.usage, len(question), reply.length)
    text = json_input.parse(reply.text)["why"] if request.schema else reply.text
    attempt.explanation = storable(
        text or " ".join(f"{call.name} {call.arguments}" for call in reply.calls)
    )
    with log.exclusive():
        spending.charge(bill, actor.get_username(), str(attempt.scenario.agent or ""), "lab")
        Attempt.objects.filter(pk=attempt.pk).update(explanation=attempt.explanation)
        log.record("scenarios.explained", actor, attempt.scenario.name, {"run": attempt.run_id})
