"""Taking in a new call, and refusing at once one that could never run."""

from chat.calls import call_state, files, repeats, results
from chat.calls.history import STORED, History
from chat.llm.protocol import LOOKED_UP, PREFETCHED
from chat.models import Call
from chat.toolset import ask_for_a_person, file_pages, find_tools, read_more
from chat.toolset.available import Offer
from tools_admin import error_texts
from tools_admin.access import requests
from tools_admin.definitions import arguments
from tools_admin.definitions.tool_and_agent import digest
from tools_admin.execute import Result
from tools_admin.models import Tool

FIX_OR_ASK = "Correct the call. If you lack a value, ask the user for it; do not invent one."


def admit(call: Call, written: str, offer: Offer, history: History = STORED) -> None:
    """Queue the call, or end it with the reason. `written` is its arguments, as JSON text."""
    result, mistake = screen(call, written, offer, history)
    if result := result or as_a_repeat(call, history):
        call_state.end(call, result, mistake=mistake)
    else:
        call_state.enqueue(call)


def as_a_repeat(call: Call, history: History) -> Result | None:
    """The refusal of a screened call, if the same one is open or has just been decided."""
    if not call.is_read:
        history.lock(call.user_id)
    if result := repeats.already_decided(call, history):
        return result
    is_open = not call.is_read and history.has_open_duplicate(call, call.fingerprint)
    return repeats.DUPLICATE if is_open else None


def screen(call: Call, written: str, offer: Offer, history: History) -> tuple[Result | None, str]:
    """Fill in the call. Return its result and kind of mistake, unless a real tool has to run."""
    definition, call.version = offer.called(call.name)
    is_chosen = call.message and call.message.origin not in {PREFETCHED, LOOKED_UP}
    if call.version and offer.is_big and is_chosen:
        find_tools.add(call.conversation, [call.version])
    call.tool_id = call.version.tool_id if call.version else None
    call.is_read = bool(definition and definition.is_read)
    try:
        call.asked = call.arguments = arguments.parse(written)
        if definition:
            call.arguments = arguments.validated(definition, call.asked)
            known = files.known_to(call, definition, history)
            call.file_hashes = requests.hashes(definition, call.arguments, known)
    except arguments.BadArguments as error:
        if definition:
            invalid = Result("invalid", error=str(error), advice=FIX_OR_ASK)
            return invalid, digest([call.name, error.kind])
    if not definition:
        return no_such_tool(call.name, offer), "no such tool"

    call.fingerprint = requests.fingerprint(
        call.tool_id, definition, call.arguments, call.file_hashes
    )
    call.asked_fingerprint = call.fingerprint
    if definition is read_more.DEFINITION:
        if file := history.files(call).get(call.arguments["result_id"]):
            return file_pages.read_more(file, call.arguments["page"]), ""
        return read_more.read_more(call, history.pages(call)), ""
    if definition is find_tools.DEFINITION:
        query = call.arguments["query"]
        return find_tools.search(call.conversation, offer.versions, query, offer.meanings), ""
    if definition is ask_for_a_person.DEFINITION:
        why_not = offer.why_no_person
        return results.denied(why_not) if why_not else ask_for_a_person.RESULT, ""
    return None, ""


def no_such_tool(name: str, offer: Offer) -> Result:
    """Only the audit log can tell a forbidden tool from one that does not exist."""
    if needed := offer.locked.get(name):
        first = Tool.with_removed.get(pk=needed).name
        error = error_texts.LOCKED_TOOL % {"name": name, "first": first}
        return Result("denied", error=error, advice=f"Call {first} first.", detail="locked")
    names = ", ".join(tool.name for tool in offer.shown()) or "none"
    return Result(
        "denied",
        error=error_texts.NO_SUCH_TOOL % {"name": arguments.shortened(name)},
        advice="List your tools again." if offer.conversation.via else f"Your tools are: {names}.",
        detail="not permitted" if Tool.objects.filter(name=name).exists() else "does not exist",
    )
