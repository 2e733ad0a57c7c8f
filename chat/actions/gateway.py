"""Calls from outside agents, over MCP or the API. They pass the same gate, queue and log as any.

An entry point answers a request in three steps:

    made = gateway.call(user, client, agent_name, tool, arguments, key)   # in a thread
    made = await gateway.wait(user, made, seconds)                        # free if it is over
    gateway.outcome(made)                                                 # no database

Refusals are `chat.exceptions`. Whatever is wrong with the tool or its arguments is not one: it is
a call that has ended `invalid` or `denied`, and is on record.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal
from uuid import UUID

from django.utils.translation import gettext as _

from audit.lib import instances
from audit.lib.text import from_json, storable
from chat.calls import admission, gate, results
from chat.engine import tool_step, turn_state
from chat.exceptions import NotFound
from chat.models import Call, CallStatus, Conversation
from chat.runtime import events, publisher, site_url
from chat.toolset import available, read_more
from tools_admin.access import rights
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.lib import threads
from tools_admin.models import Agent, User

# Can always be called. It gives the further pages of a long result, which names it.
READ_MORE = read_more.DEFINITION
# Events can be lost, so a call that is waited for is also read this often.
LOOK_SECONDS = 3


@dataclass(frozen=True)
class Client:
    """The program that calls. `id` stays the same when its token is refreshed."""

    id: str
    name: str
    via: Literal["mcp", "api"]


@dataclass(frozen=True)
class Outcome:
    """What an outside agent is told of a call.

    `status` is the API's. `text` is JSON for a model: a done call's result (or its first page), and
    otherwise an object with `status`, `error` and `advice`, and while it is open also `call_id` and
    any `link`. `link` is set while the user has to act there. `awaiting` is then "user" (confirm),
    "auth" (connect an account) or "answer" (the tool's question); otherwise "staff" or empty.
    """

    id: UUID
    tool: str
    arguments: dict[str, Any]
    status: str
    text: str
    is_over: bool
    awaiting: str = ""
    link: str = ""

    @property
    def result(self) -> Any:
        return from_json(self.text)


def agent_for(user: User, agent_name: str) -> Agent:
    """Raise `NotFound` unless the user has this agent and it has `gateway` on."""
    agent = rights.agents_for(user).filter(name=storable(agent_name)).first()
    if not (agent and agent.live.definition.gateway):
        raise NotFound(_("You have no assistant of that name."))
    return agent


def tools(user: User, agent_name: str) -> list[Definition]:
    """All of the user's tools, without `READ_MORE`. Show `offered_parameters`: nothing is bound."""
    return [one.definition for one in rights.tools_for(user, agent_for(user, agent_name).live)]


def call(
    user: User, client: Client, agent_name: str, tool: str, arguments: str, key: str = ""
) -> Call:
    """Make a call, or find the one that this repeats. `arguments` is JSON text.

    It blocks for a fraction of a second at most. A quick read comes back done, and a slow one
    running: it goes on whatever becomes of the request. Raises `NotFound` (the agent), `Invalid`
    (the key), `Conflict` (the key was used for another call) or `TooFast`.
    """
    agent = agent_for(user, agent_name)
    same = {"via": client.via, "client_id": client.id, "client_name": client.name}
    found = user.conversations.filter(agent=agent, **same).first()
    found = found or instances.insert(Conversation(user=user, agent=agent, **same))
    with turn_state.locked(found.pk) as conversation:
        made = Call(conversation=conversation, user=user, name=storable(tool)[:100])
        admission.admit(made, arguments, offer := available.current(conversation))
        is_running = made.is_due and gate.start(made, offer)
    if is_running:
        tool_step.ToolStep([made]).perform()
    return get(user, made.pk)


def get(user: User, call_id: UUID) -> Call:
    """Raise `NotFound` unless it is this user's, through the gateway of an agent that is open."""
    own = Call.objects.filter(pk=call_id, user=user, turn=None)
    if not (found := own.select_related("conversation", "version__source").first()):
        raise NotFound(_("There is no such call."))
    return found


def is_at_rest(call: Call) -> bool:
    """Whether it is over, or nothing will happen until a person acts."""
    return not (call.is_due or call.status == CallStatus.RUNNING) or call.is_asking


def is_over(call: Call) -> bool:
    return not call.is_open


async def wait(
    user: User, call: Call, seconds: float, until: Callable[[Call], bool] = is_at_rest
) -> Call:
    """The call as it is once `until` holds, or the time is up. It refuses as `get` does.

    It holds no thread and no connection meanwhile, and cancelling it does nothing to the call.
    `until` must not use the database: `is_at_rest`, `is_over`, or a comparison of `Call.state`.
    """
    if until(call):
        return call
    loop, changed = asyncio.get_running_loop(), asyncio.Event()
    deadline = loop.time() + seconds
    async with publisher.subscription([events.topic_of_call(call.pk)], lambda event: changed.set()):
        while True:
            changed.clear()
            call = await asyncio.wrap_future(threads.in_background(get, user, call.pk))
            if until(call) or (left := deadline - loop.time()) <= 0:
                return call
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), min(left, LOOK_SECONDS))


def link_to(call: Call) -> str:
    """The page on which its user sees it, and confirms, connects or answers."""
    return f"{site_url.of_site().rstrip('/')}/calls/{call.pk}/"


def outcome(call: Call) -> Outcome:
    """Of a call from `call`, `get` or `wait`. It does not use the database."""
    awaiting = call.awaiting or ("answer" if call.is_asking else "")
    link = link_to(call) if awaiting not in {"", "staff"} else ""
    text = results.not_over_yet(call) if call.is_open else call.later_result or call.result
    status = str(call.public_status)
    return Outcome(call.pk, call.name, call.arguments, status, text, is_over(call), awaiting, link)
