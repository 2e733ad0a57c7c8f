"""Between a model's reply and the rest of the turn: taking it, mending it, or asking again.

Real turns and scenarios both go through here, and nothing here writes. What is left to put right
is a `Misfit`, which a turn saves with the step, so that any worker can carry on. It is told in a
note after the history, which is not stored: the instructions, the tools and all earlier messages
stay as a provider has cached them.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, TypedDict

from django.utils.translation import gettext_noop

from chat.engine.guards import lookups
from chat.llm import announcements, written_calls
from chat.llm.protocol import (
    ASK_FOR_A_PERSON,
    AssistantMessage,
    Entry,
    ModelError,
    Note,
    Reply,
    Request,
    WantedCall,
)
from chat.toolset.available import Offer
from tools_admin.definitions.tool_and_agent import AgentDefinition

KEPT_INVENTING = gettext_noop(
    "The assistant was stopped: it kept using a value that nobody gave it. "
    "Say exactly which one you mean, such as by its number."
)
NUDGE = (
    "You said that you would do something, but made no tool call, so nothing has happened. "
    "If it is still to be done, make the call now. Otherwise give your whole answer again, "
    "without the promise. The user has not been given the last one."
)
AS_TEXT = (
    "You wrote a tool call as text, so it was not run. Make it as a real tool call. "
    "If you only mean to show it, put it in a block of code."
)
ONCE_MORE = " That has happened {} times now."


class Misfit(TypedDict, total=False):
    # The tool whose call had values that nobody gave, where they were, and how often in a row.
    tool: str
    paths: list[str]
    tries: int
    # By path, the call's other values there, which were given.
    given: dict[str, list[Any]]
    # A reply that announced a call, and whether this turn has had its one nudge.
    announced: str
    was_nudged: bool
    # The tool that a call written as text was meant for.
    written: str


@dataclass(frozen=True)
class Verdict:
    """`reply` is what to store. Without one, the model is asked again, unless it is to `give_up`.

    `facts` are for the log, if the reply was not taken as it came.
    """

    reply: Reply | None
    misfit: Misfit
    facts: dict[str, Any] = field(default_factory=dict)
    give_up: bool = False


def of_reply(
    reply: Reply,
    request: Request,
    misfit: Misfit,
    offer: Offer,
    whole_history: Callable[[], Iterable[Entry]],
    agent: AgentDefinition,
    step: int,
) -> Verdict:
    """`step` counts from 1. `whole_history` has what was cut from `request`."""
    lasting: Misfit = {"was_nudged": True} if misfit.get("was_nudged") else {}
    if invention := lookups.invention_in(reply, request, offer, whole_history):
        name, paths = invention.tool.name, invention.paths
        mended = lookups.in_its_place(reply, invention, request, offer)
        tries = misfit.get("tries", 0) + 1 if misfit.get("tool") == name else 1
        facts = {"why": "nobody gave the value", "tool": name, "parameters": paths}
        left: Misfit = {"tool": name, "paths": paths, "tries": tries, "given": invention.given}
        give_up = not mended and tries >= agent.max_tries
        return Verdict(mended, lasting | left, facts, give_up)
    if not (reply.calls or lasting) and step < agent.max_steps and needs_a_nudge(reply, request):
        nudged: Misfit = {"announced": reply.text, "was_nudged": True}
        return Verdict(None, nudged, {"why": "it announced a call and made none"})
    asked_for = request.wanted.name if request.wanted else ""
    is_looking = misfit.get("tool", asked_for) != asked_for
    if is_looking and {call.name for call in reply.calls} == {asked_for}:
        return Verdict(reply, misfit)  # The call that it is for is still to be asked for.
    return Verdict(reply, lasting)


def needs_a_nudge(reply: Reply, request: Request) -> bool:
    """Not once a person has been asked for, when the rest is up to them."""
    names = [tool.name for tool in request.tools]
    if not (names and announcements.announces_a_call(reply.text, names)):
        return False
    return all(one.name != ASK_FOR_A_PERSON for one in lookups.calls_since_asked(request.history))


def corrected(request: Request, misfit: Misfit, offer: Offer) -> Request:
    """The request, with what the model has to put right. It is then free to ask the user."""
    if announced := misfit.get("announced"):
        return with_entries(request, AssistantMessage(announced), Note(NUDGE))
    tool = offer.called(misfit["tool"])[0] if "tool" in misfit else None
    # The tool may have been changed or taken away meanwhile.
    if not (tool and (paths := [path for path in misfit["paths"] if path in tool.lookup])):
        return request
    given = {path: misfit.get("given", {}).get(path, []) for path in paths}
    advice, wanted = lookups.second_ask(tool, given, request.history, offer)
    # The same request again would get the same reply from many models.
    advice += ONCE_MORE.format(misfit["tries"]) if misfit["tries"] > 1 else ""
    return replace(with_entries(request, Note(advice)), must_call=False, wanted=wanted)


def left_by(error: ModelError, request: Request) -> Misfit:
    """What the next try is to know of this failure."""
    meant = written_calls.tool_meant(error.written, [tool.name for tool in request.tools])
    return {"written": meant} if meant else {}


def after_failures(request: Request, causes: list[str], misfit: Misfit) -> Request:
    """Ask for the call that was written as text. Only told so, a small model just apologises."""
    if "markup" not in causes or not request.tools:
        return request
    wanted = request.wanted
    meant = next((tool for tool in request.tools if tool.name == misfit.get("written")), None)
    if meant and not (wanted or request.must_call):
        is_harmless = meant.is_read and meant.name != ASK_FOR_A_PERSON
        wanted = WantedCall(meant.name, meant.parameters, may_be_forced=is_harmless)
    return replace(with_entries(request, Note(AS_TEXT)), wanted=wanted)


def with_entries(request: Request, *entries: Entry) -> Request:
    return replace(request, history=[*request.history, *entries])
