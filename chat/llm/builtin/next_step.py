"""The choice that comes before each reply: one of the tools, or an answer in words.

Left to open its reply freely, a small model often talks where it should call, and stops after a
look-up. Asked only for the name of a tool, with answering as one of them, it chooses far better.
"""

from collections.abc import Collection, Sequence

from chat.llm.builtin.checks.record import CODE, Record
from chat.llm.lenient_json import dump, parse
from chat.llm.protocol import PastCall, Request, ToolCall, ToolSpec

ANSWER_FOR = (
    "Write to the user. Use this for greetings and thanks, for what the instructions already "
    "answer or forbid, and once the tool results are all that the request needs."
)
# How a call begins. A reply that the request has begun so can only go on as one.
OPENING = '<tool_call>\n{"name": "'


def answer_among(tools: Sequence[ToolSpec]) -> ToolSpec:
    """The tool that stands for answering, under a name that none of these has."""
    name = "answer"
    while any(tool.name == name for tool in tools):
        name += "_user"
    return ToolSpec(name, ANSWER_FOR, {"type": "object", "properties": {}})


def choices(request: Request, ruled_out: Collection[str] = ()) -> list[str]:
    """The names to choose from, which are none if the request says what form the reply has."""
    names = [tool.name for tool in request.tools]
    if request.schema is not None or request.wanted or not names:
        return []
    if request.must_call:
        return [name for name in names if request.must_call in (True, name)]
    left_out = {*ruled_out, *spent_reads(Record(request))}
    return [*(name for name in names if name not in left_out), answer_among(request.tools).name]


def spent_reads(record: Record) -> set[str]:
    """Those that have found something for this message, since it would ask them again.

    None is spent while the message has a code or a number that no call has used.
    """
    used = dump([call.arguments for call in record.latest]).lower()
    if any(code.lower() not in used for code in CODE.findall("".join(record.messages[-1:]))):
        return set()
    reads = (call for call in record.latest if not record.is_change(call.name))
    return {call.name for call in reads if call.status == "done" and parse(call.result)}


def new_calls(calls: Sequence[ToolCall], request: Request) -> list[ToolCall]:
    """Without any that it has just made, and without the tool that stands for answering."""
    made: list[PastCall] = [call for call in Record(request).latest if call.status == "done"]
    seen = [(call.name, call.arguments) for call in made]
    new = []
    for call in calls:
        written = call.name, parse(call.arguments)
        if written not in seen and call.name != answer_among(request.tools).name:
            seen.append(written)
            new.append(call)
    return new
