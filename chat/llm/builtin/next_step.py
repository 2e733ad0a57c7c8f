"""The choice that comes before each reply: one of the tools, or an answer in words.

Left to open its reply freely, a small model often talks where it should call, and stops after a
look-up. Asked only for the name of a tool, with answering as one of them, it chooses far better.
"""

from collections.abc import Callable, Collection, Sequence

from chat.llm.builtin.checks.record import CODE, Missing, Record
from chat.llm.lenient_json import dump, parse
from chat.llm.protocol import Note, PastCall, Request, ToolCall, ToolSpec

ANSWER_FOR = (
    "Write to the user. Use this for greetings and thanks, for what the instructions already "
    "answer or forbid, and once the tool results are all that the request needs."
)
# Two more kinds of answer. The second is for a change that was asked for and is not being made.
QUESTION, UNCHANGED = "a question", "an answer that nothing has changed"
# How a call begins. A reply that the request has begun so can only go on as one.
CALL = "<tool_call>"
OPENING = CALL + '\n{"name": "'


def answer_among(tools: Sequence[ToolSpec]) -> ToolSpec:
    """The tool that stands for answering, under a name that none of these has."""
    name = "answer"
    while any(tool.name == name for tool in tools):
        name += "_user"
    return ToolSpec(name, ANSWER_FOR, {"type": "object", "properties": {}})


def is_open(request: Request) -> bool:
    """Whether the model is to choose, and the request does not say what form the reply has."""
    return bool(request.tools) and not (
        request.schema is not None or request.wanted or request.must_call
    )


def next_step(
    request: Request,
    goal: str,
    ruled_out: Collection[str],
    choose: Callable[[list[str]], str],
    opens_a_call: Callable[[], bool],
) -> str:
    """`goal` is the tool that the user wants. No other change is offered until it has been made.

    After that the model may go on, if it opens a call by itself.
    """
    record, answer = Record(request), answer_among(request.tools).name
    last, tool = request.history[-1], record.tools.get(goal)
    spent = {*ruled_out, *spent_reads(record)}
    reads = [name for name in record.tools if not record.is_change(name) and name not in spent]
    if isinstance(last, Missing):
        chosen = choose([*reads, answer]) if last.is_an_id else answer
        return QUESTION if chosen == answer else chosen
    if goal in ruled_out:
        return answer
    if not tool:
        return choose([*reads, answer]) if isinstance(last, Note) else answer
    searches = [name for name in reads if tool.is_read and record.tools[name].is_search]
    called = {call.name for call in record.latest}
    if any(call.name == goal and call.status == "done" for call in record.latest):
        if searches and called.isdisjoint(searches) and not any(map(has_found, record.latest)):
            return choose(searches)
        if not (isinstance(last, Note) or opens_a_call()):
            return answer
        chosen = choose([*record.tools, answer])
        is_unasked = tool.is_read and record.is_change(chosen)
        return answer if chosen in spent or is_unasked else chosen
    lookups = [name for name in reads if name in tool.looked_up.values()]
    is_ready = not lookups and (tool.is_read or tool.looked_up) and not isinstance(last, Note)
    has_searched = any(one.is_search and one.name in called for one in request.tools)
    if called and is_ready and goal not in called and not has_searched:
        return goal
    helpers = reads if record.latest and not tool.looked_up else lookups
    chosen = choose([*dict.fromkeys([goal, *helpers, *searches]), answer])
    if chosen == answer and not (tool.is_read or record.changes_made or record.setbacks):
        return answer if isinstance(last, Note) else UNCHANGED
    lacks_its_id = needs_a_lookup(tool) and not (record.latest or CODE.search(record.told))
    return choose(lookups) if chosen == goal and lookups and lacks_its_id else chosen


def needs_a_lookup(tool: ToolSpec) -> bool:
    return any(name in tool.looked_up for name in tool.parameters.get("required", ()))


def spent_reads(record: Record) -> set[str]:
    """Those that have found something for this message, since it would ask them again.

    None is spent while the message has a code or a number that no call has used.
    """
    used = dump([call.arguments for call in record.latest]).lower()
    if any(code.lower() not in used for code in CODE.findall("".join(record.messages[-1:]))):
        return set()
    reads = (call for call in record.latest if not record.is_change(call.name))
    return {call.name for call in reads if has_found(call)}


def has_found(call: PastCall) -> bool:
    """Not if its result is empty, or has only empty parts, as {"products": []} has."""
    result = parse(call.result)
    return call.status == "done" and any(result.values() if isinstance(result, dict) else [result])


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
