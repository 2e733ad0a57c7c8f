"""The model's way to hand a conversation to staff. `engine.handoff_state` acts on the call."""

from chat.llm.protocol import ASK_FOR_A_PERSON
from chat.models import Call
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.execute import Result

DEFINITION = Definition(
    name=ASK_FOR_A_PERSON,
    description="Hands this conversation to a member of staff. Use it when the user asks for a "
    "person, or needs something that none of your other tools can do.",
    examples=["I want to talk to a person", "Can I speak to a human?", "Get me a real agent"],
    effect="read",
    parameters={
        "type": "object",
        "properties": {
            "reason": {
                "type": "string",
                "maxLength": 1000,
                "description": "What the user needs, in a sentence for staff.",
            }
        },
    },
)
RESULT = Result(
    "done",
    {
        "note": "Staff have been asked, and the user has been told what happens next. "
        "Answer in one short sentence, and promise no time."
    },
)


def was_called(call: Call) -> bool:
    """A catalog may have a tool of its own by this name."""
    return call.name == DEFINITION.name and not call.version_id and call.status == "done"
