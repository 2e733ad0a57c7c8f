"""The choice that comes before each reply: one of the tools, or an answer in words.

Left to open its reply freely, a small model often talks where it should call, and stops after a
look-up. Asked only for the name of a tool, with answering as one of them, it chooses far better.
"""

from collections.abc import Callable, Collection, Sequence

from chat.llm.builtin.checks.record import CODE, Missing, Record, has_worked
from chat.llm.lenient_json import dump, parse
from chat.llm.protocol import (
    FROM_STAFF,
    PREFETCHED,
    AssistantMessage,
    Entry,
    Note,
    PastCall,
    Request,
    ToolCall,
    ToolSpec,
)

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
    step = Step(request, ruled_out, choose)
    if isinstance(step.last, Missing):
        chosen = step.read_or_answer() if step.last.is_an_id else step.answer
        return QUESTION if chosen == step.answer else chosen
    if goal in ruled_out:
        return step.answer
    tool = step.record.tools.get(goal)
    if not tool or step.record.has_only_news:
        return step.read_or_answer() if step.is_advised else step.answer
    if any(call.name == goal and call.status == "done" for call in step.record.latest):
        return step.after(tool, opens_a_call)
    return step.towards(tool)


class Step:
    """What is left to choose from, after all that has been called for this message."""

    def __init__(
        self, request: Request, ruled_out: Collection[str], choose: Callable[[list[str]], str]
    ) -> None:
        self.record = record = Record(request)
        self.choose, self.answer = choose, answer_among(request.tools).name
        self.last = next(entry for entry in reversed(request.history) if not shows_files(entry))
        self.is_advised = isinstance(self.last, Note)
        self.called = {call.name for call in record.latest}
        self.has_searched = any(one.is_search and one.name in self.called for one in request.tools)
        self.spent = {*ruled_out, *spent_reads(record)}
        self.reads = [
            name for name in record.tools if not record.is_change(name) and name not in self.spent
        ]

    def read_or_answer(self) -> str:
        return self.choose([*self.reads, self.answer])

    def searches_beside(self, goal: ToolSpec) -> list[str]:
        """Documents can stand in for a read, and not for a change."""
        return [name for name in self.reads if goal.is_read and self.record.tools[name].is_search]

    def towards(self, goal: ToolSpec) -> str:
        record = self.record
        lookups = [name for name in self.reads if name in goal.looked_up.values()]
        if not lookups and self.is_due(goal):
            return goal.name
        helpers = self.reads if record.latest and not goal.looked_up else lookups
        names = dict.fromkeys([goal.name, *helpers, *self.searches_beside(goal)])
        chosen = self.choose([*names, self.answer])
        if chosen == self.answer:
            return UNCHANGED if is_undone(goal, record) and not self.is_advised else chosen
        lacks_its_id = needs_a_lookup(goal) and not (record.latest or CODE.search(record.told))
        return self.choose(lookups) if chosen == goal.name and lookups and lacks_its_id else chosen

    def is_due(self, goal: ToolSpec) -> bool:
        """Whether it is called with no choice, now that the model has prepared for it."""
        if self.has_searched or goal.name in self.called:
            return False
        if not (isinstance(self.last, AssistantMessage) and self.last.calls):
            return False
        if self.last.origin in {PREFETCHED, FROM_STAFF}:  # It has had no chance to decline.
            return False
        return goal.is_read or not self.called.isdisjoint(goal.looked_up.values())

    def after(self, goal: ToolSpec, opens_a_call: Callable[[], bool]) -> str:
        record, searches = self.record, self.searches_beside(goal)
        if searches and self.called.isdisjoint(searches) and not any(map(has_found, record.latest)):
            return self.choose(searches)
        if not (self.is_advised or opens_a_call()):
            return self.answer
        chosen = self.choose([*record.tools, self.answer])
        is_unasked = goal.is_read and record.is_change(chosen)
        return self.answer if chosen in self.spent or is_unasked else chosen


def shows_files(entry: Entry) -> bool:
    """Such a note is part of the result before it, and asks for nothing."""
    return isinstance(entry, Note) and bool(entry.files)


def is_undone(goal: ToolSpec, record: Record) -> bool:
    """Not if the user asks again for a change that was made, naming the same codes."""
    if goal.is_read or record.changes_made or record.setbacks:
        return False
    named = codes_in("".join(record.messages[-1:]))
    made = (call for call in record.earlier if call.name == goal.name and has_worked(call))
    return not (named and any(named <= codes_in(dump(call.arguments)) for call in made))


def codes_in(text: str) -> set[str]:
    return set(CODE.findall(text.lower()))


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
