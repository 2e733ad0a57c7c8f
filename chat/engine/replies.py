"""Storing a model's reply, and refusing at once the calls in it that could never run."""

from collections.abc import Callable, Sequence
from typing import Any

from django.db.models import Q, Subquery
from django.utils.translation import gettext_noop

from audit import log
from audit.lib.text import storable
from chat.calls import call_state, gate, sensitive
from chat.engine import turn_state
from chat.llm.protocol import PREFETCHED, Reply, ToolCall
from chat.models import Call, ResultPage, Turn
from chat.toolset import find_tools, read_more
from chat.toolset.available import Offer
from tools_admin.definitions import arguments
from tools_admin.definitions.tool_and_agent import Definition, digest
from tools_admin.execute import Result
from tools_admin.models import Tool

NOT_AGREED = {"rejected", "expired", "cancelled"}
FIX_OR_ASK = "Correct the call. If you lack a value, ask the user for it; do not invent one."


def store(turn: Turn, reply: Reply, offer: Offer, data: Any = None) -> None:
    turn.steps += 1
    turn.failures, turn.takeovers = [], 0
    turn_state.renew(turn, steps=turn.steps, failures=[], takeovers=0, draft="", progress="")
    add_calls(turn, reply, offer, data)
    if not reply.calls:
        turn_state.move(turn, "done")
        turn_state.announce(turn)


def record(turn: Turn, reply: Reply, status: str, **bill: Any) -> None:
    sensitive.note_reply(turn, reply)
    turn_state.record(
        "model.replied",
        log.MODEL,
        turn,
        status,
        text=reply.text,
        calls=[{"name": call.name, "arguments": call.arguments} for call in reply.calls],
        reasoning=reply.reasoning,
        origin=reply.origin,
        **bill,
    )


def add_calls(turn: Turn, reply: Reply, offer: Offer, data: Any = None) -> None:
    message = turn_state.add_message(
        turn,
        "assistant",
        storable(reply.text),
        reasoning=storable(reply.reasoning),
        origin=reply.origin,
        replay=reply.replay,
        data=data,
    )
    for position, wish in enumerate(reply.calls):
        call = Call(
            conversation=turn.conversation,
            turn=turn,
            message=message,
            user=offer.user,
            position=position,
            wire_id=storable(wish.wire_id),
            name=storable(wish.name)[:100],
        )
        admit(call, wish, offer)


def admit(call: Call, wish: ToolCall, offer: Offer) -> None:
    """Save the call: queued, or already ended with a result that says what is wrong."""
    result, mistake = screen(call, wish, offer, read_more.stored_pages)
    if result := result or already_decided(call) or gate.duplicate(call):
        call_state.end(call, result, mistake=mistake)
    else:
        call.save()


def screen(
    call: Call, wish: ToolCall, offer: Offer, pages_for: Callable[[Call], Sequence[ResultPage]]
) -> tuple[Result | None, str]:
    """Fill in the call. Return its result and kind of mistake, unless a real tool has to run."""
    definition, call.version = offer.called(call.name)
    if call.version and offer.is_big and call.message.origin != PREFETCHED:
        find_tools.add(call.conversation, [call.version])
    call.tool_id = call.version.tool_id if call.version else None
    call.is_read = bool(definition and definition.is_read)
    try:
        call.asked = call.arguments = arguments.parse(wish.arguments)
        if definition:
            call.arguments = arguments.validated(definition, call.asked)
    except arguments.BadArguments as error:
        if definition:
            invalid = Result("invalid", error=str(error), advice=FIX_OR_ASK)
            return invalid, digest([call.name, error.kind])
    if not definition:
        return no_such_tool(call.name, offer), "no such tool"

    call.fingerprint = call.asked_fingerprint = call_state.fingerprint(call, definition)
    if definition is read_more.DEFINITION:
        return read_more.read_more(call, pages_for(call)), ""
    if definition is find_tools.DEFINITION:
        return find_tools.search(call.conversation, offer.versions, call.arguments["query"]), ""
    return None, ""


def no_such_tool(name: str, offer: Offer) -> Result:
    """Only the audit log can tell a forbidden tool from one that does not exist."""
    names = ", ".join(tool.name for tool in offer.shown()) or "none"
    return Result(
        "denied",
        error=f"There is no tool called {arguments.shortened(name)}.",
        advice=f"Your tools are: {names}.",
        detail="not permitted" if Tool.objects.filter(name=name).exists() else "does not exist",
    )


def may_need_a_click(read: Definition) -> bool:
    return bool(read.rules) or read.sends_out


def already_decided(call: Call) -> Result | None:
    """Until the user writes again, nobody is asked twice and no change is made twice over."""
    if call.is_read and not (call.version and may_need_a_click(call.version.definition)):
        return None
    messages = call.conversation.messages
    questions = messages.filter(role="user").order_by("-pk").values("pk")
    # An edit is not a new request, so what was done for the original is not done again.
    since = messages.filter(pk__gt=questions.filter(is_edit=False)[:1])
    announced = {one["key"] for one in since.filter(role="outcome").values_list("news", flat=True)}
    recent = Q(message__in=since) | Q(pk__in=announced)
    found = call.conversation.calls.filter(recent, tool=call.tool_id)
    of_this_tool = list(found.annotate(question=Subquery(questions[:1])))
    # Within one turn the model has the results in front of it, and may mean a second one.
    sent = [
        one
        for one in of_this_tool
        if one.sends
        and not one.is_read
        and (one.later_result or (one.status == "done" and one.turn_id != call.turn_id))
    ]
    for earlier in of_this_tool:
        if call.fingerprint not in (earlier.fingerprint, earlier.asked_fingerprint):
            continue
        is_current = earlier.message_id > earlier.question or earlier.pk.hex in announced
        if is_current and earlier.expires_at and earlier.status in NOT_AGREED:
            return refusal(
                gettext_noop("The same request has just ended without being done."), earlier
            )
        if earlier.was_edited and (is_current or earlier.sends):
            return refusal(
                gettext_noop("A person has just changed and decided this request."), earlier
            )
        # An edit may go back to a value that another edit has since replaced.
        if earlier in (sent if is_current else sent[-1:]):
            return refusal(gettext_noop("The same request was just sent."), earlier)
    if sent and call.turn.replaces:
        return refusal(gettext_noop("This tool has already run for this message."), sent[-1])
    return None


def refusal(why: str, earlier: Call) -> Result:
    advice = (
        f"The earlier call's status is {earlier.status}. Do not ask for it again. Tell the user."
    )
    return Result("denied", error=why, advice=advice)
