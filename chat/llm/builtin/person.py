"""Asking for a person. Rules decide that, so it works while the model loads, and the router,
which is never shown the tool, can draw no other request to it.
"""

import json
import re

from chat.llm.builtin.words import clip
from chat.llm.protocol import (
    ASK_FOR_A_PERSON,
    AssistantMessage,
    Reply,
    Request,
    ToolCall,
    ToolSpec,
    UserMessage,
)

ANSWER = "I have asked for a person to join you."
LONGEST_REASON = 300

ADJECTIVES = r"(?:(?:an?|the|your|some|real|live|actual|human) ){0,3}"
HUMAN = rf"{ADJECTIVES}(?:person|human(?: being)?|agent|operator|representative|member of staff)"
STAFF = (
    rf"(?:{HUMAN}|{ADJECTIVES}(?:some(?:one|body)|people|staff|manager|supervisor|employee"
    r"|support|customer (?:service|support|care)))"
)
START = r"(?:^|[,.!?] )(?:(?:please|just|and|so|hi|hello|no) ){0,2}"
WISH = (
    r"(?<!n't )(?<!not )(?<!dont )\b(?:(?:want|need|like|have|prefer|possible) to|wanna|rather"
    r"|(?:can|could|may|do) i|let me)(?: please| just)? "
)
END = r"(?: please| now| right now| instead)?(?:$|[,.!?]| about )"
TALK = r"(?:talk|speak|chat) (?:to|with)"
WANTS_A_PERSON = re.compile(
    rf"(?:{START}|{WISH}){TALK} {STAFF}\b"
    rf"|(?:{START}|you (?:please )?)(?:connect|transfer|put|pass|hand|switch) me"
    rf"(?: through| over)? (?:to|with) {STAFF}\b"
    rf"|{START}(?:(?:get me|give me|i want|i need|can i get) )?{HUMAN}{END}"
    rf"|\bis there {STAFF} (?:i can|i could|to) {TALK}\b"
)


def is_the_tool(tool: ToolSpec) -> bool:
    """A catalog's own tool of that name, which needs arguments, is routed like any other."""
    return tool.name == ASK_FOR_A_PERSON and tool.is_read and not tool.parameters.get("required")


def wants_a_person(message: str) -> bool:
    return bool(WANTS_A_PERSON.search(" ".join(message.lower().replace("’", "'").split())))


def reply_to(request: Request) -> Reply | None:
    """The call, or the answer after it. None if the request is about anything else."""
    if not any(map(is_the_tool, request.tools)):
        return None
    match request.history:
        case [*_, UserMessage(text)] if (
            wants_a_person(text) or request.must_call == ASK_FOR_A_PERSON
        ):
            reason = json.dumps({"reason": clip(text, LONGEST_REASON)}, ensure_ascii=False)
            return Reply(calls=[ToolCall(ASK_FOR_A_PERSON, reason)])
        case [*_, AssistantMessage(calls=[call])] if (
            call.name == ASK_FOR_A_PERSON and call.status == "done"
        ):
            return Reply(text=ANSWER)
    return None
