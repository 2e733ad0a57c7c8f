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
from typing import Any, NamedTuple
from uuid import UUID

from django.utils import timezone
from django.utils.translation import gettext as _

from audit import log
from audit.lib import instances, sql
from audit.lib.text import from_json, storable, to_json
from chat.actions import gateway_conversations, messaging
from chat.actions.gateway_conversations import Client
from chat.billing import rates
from chat.calls import admission, call_state, gate, results, sensitive
from chat.calls.history import STORED
from chat.engine import tool_step, turn_state
from chat.exceptions import Conflict, Invalid, NotFound, TooFast
from chat.models import OPEN_CALL, Call, CallKey, CallStatus, Conversation
from chat.runtime import events, locks, publisher, site_url
from chat.toolset import available, read_more
from tools_admin.access import rights
from tools_admin.definitions import arguments as argument_text
from tools_admin.definitions.tool_and_agent import Definition, digest
from tools_admin.execute import BEING_CHECKED
from tools_admin.lib import threads
from tools_admin.models import Agent, User

# Can always be called. It gives the further pages of a long result, which names it.
READ_MORE = read_more.DEFINITION
MAX_KEY_LENGTH, KEYS_A_CALL = 200, 1000
# For each user, over all their clients and all processes. A running call holds two threads.
MOST_RUNNING, MOST_WAITING = 64, 50
# For how long `call` waits for a read.
PROMPT_SECONDS = 1
# Events can be lost, so a call that is waited for is also read this often.
LOOK_SECONDS, NEW_READ_LOOK_SECONDS = 3, 0.1

NOT_YET = "It is not done yet."
ASK_AGAIN = "Then ask for its outcome by its call_id. Do not make the call again."
SHOW_LINK = f"{NOT_YET} Give the user the link: only they can do this, and only there. {ASK_AGAIN}"
# By what a call awaits: its state, and the advice.
WHILE_OPEN = {
    "user": ("Waiting for the user to confirm it.", SHOW_LINK),
    "auth": ("Waiting for the user to connect their account.", SHOW_LINK),
    "answer": ("Waiting for the user to answer the tool's question.", SHOW_LINK),
    "staff": ("Waiting for staff to approve it.", f"{NOT_YET} Tell the user. {ASK_AGAIN}"),
    "": ("It has not finished yet.", f"Wait a moment. {ASK_AGAIN}"),
}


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


class Open(NamedTuple):
    """One of a user's calls through the gateway that is not over."""

    id: UUID | str
    status: str
    agent: int
    fingerprint: str
    asked_fingerprint: str


def no_such_agent() -> NotFound:
    return NotFound(_("You have no assistant of that name."))


def agent_for(user: User, agent_name: str) -> Agent:
    """Raise `NotFound` unless the user has this agent and it has `gateway` on."""
    agent = messaging.agent_named(user, agent_name)
    if not rights.has_gateway(user, agent.live):
        raise no_such_agent()
    return agent


def tools(user: User, agent_name: str) -> list[Definition]:
    """All of the user's tools, without `READ_MORE`. Show `offered_parameters`: nothing is bound."""
    return [one.definition for one in rights.tools_for(user, agent_for(user, agent_name).live)]


def call(
    user: User, client: Client, agent_name: str, tool: str, arguments: str, key: str = ""
) -> Call:
    """Make a call, or find the one that this repeats. `arguments` is JSON text.

    It blocks for about a second at most. A quick read comes back done, and a slow one
    running: it goes on whatever becomes of the request. Raises `NotFound` (the agent), `Invalid`
    (the key), `Conflict` (the key was used for another call) or `TooFast`.
    """
    if len(key) > MAX_KEY_LENGTH or key != storable(key):
        raise Invalid(_("A call's key can have at most %d plain characters.") % MAX_KEY_LENGTH)
    tool = storable(tool)[:100]
    with turn_state.locked(conversation_for(user, client, agent_name)) as conversation:
        offer = available.current(conversation, named=tool)
        if not offer.has_agent:
            raise no_such_agent()
        locks.lock_user(user.pk)
        made = make_once(offer, tool, arguments, key) if key else make(offer, tool, arguments)
    if not isinstance(made, Call):
        return get(user, made)
    return tool_step.run_here(made, PROMPT_SECONDS) if made.status == CallStatus.RUNNING else made


def conversation_for(user: User, client: Client, agent_name: str) -> UUID:
    if found := gateway_conversations.current(user, client, agent_name):
        return found
    agent = agent_for(user, agent_name)
    if agent.name != agent_name:  # It has been renamed.
        return conversation_for(user, client, agent.name)
    return gateway_conversations.begin(user, client, agent)


def make_once(offer: available.Offer, tool: str, written: str, key: str) -> Call | UUID:
    """As `make`, unless the key has a call already. How the JSON is laid out does not matter."""
    user = offer.user
    try:
        given: object = argument_text.parse(written)
    except argument_text.BadArguments:
        given = storable(written)
    asked = digest([offer.conversation.agent_id, tool, given])
    for earlier in instances.select(CallKey, 'WHERE user_id = %s AND "key" = %s', user.pk, key):
        if earlier.digest != asked:
            raise Conflict(_("That key was used for a call with another tool or other arguments."))
        return earlier.call_id
    made = make(offer, tool, written)
    call_id = made.pk if isinstance(made, Call) else made
    # The same call sent again is not held to the rate, and each new key of it takes a row.
    if made == call_id and CallKey.objects.filter(call=call_id).count() >= KEYS_A_CALL:
        message = _("This is the call %s, which has too many keys. Ask for it by its id.")
        raise TooFast(message % call_id, 60)
    instances.insert(
        instances.new(CallKey, user_id=user.pk, key=key, call_id=call_id, digest=asked)
    )
    return made


def make(offer: available.Offer, tool: str, written: str) -> Call | UUID:
    """A new call that has been ruled on, or else the id of the same one that is still open.

    The same change that is open in a chat, or under another agent, is not this caller's to see.
    It is refused, as it would be there.
    """
    conversation, user = offer.conversation, offer.user
    new = instances.new(Call, name=tool)
    new.conversation, new.user = conversation, user
    gateway_conversations.bring_files(conversation, written)
    result, mistake = admission.screen(new, written, offer, STORED)
    others = [] if result else open_calls(user)
    for one in others:
        is_same = new.fingerprint in (one.fingerprint, one.asked_fingerprint)
        if is_same and one.agent == conversation.agent_id:
            return UUID(str(one.id))
    rates.check_allowance(user.pk, is_call=True)
    conversation.change(calls_made=conversation.calls_made + 1, active_at=timezone.now())
    if not new.fingerprint:
        sensitive.note_asked(tool, written, conversation.agent.live.definition, offer)
    if result and result.status == "done":  # Only `READ_MORE` answers at once.
        call_state.end(new, result, prepared=gateway_conversations.page_prepared(new, result))
    elif result := result or admission.as_a_repeat(new, STORED):
        call_state.end(new, result, mistake=mistake)
    else:  # It waits for no other call, so it is first saved as the gate leaves it.
        gate.start(new, offer)
        check_room(new, others)
    return new


def open_calls(user: User) -> list[Open]:
    statuses = ", ".join(f"'{status}'" for status in OPEN_CALL)
    query = f"""
        SELECT made.id, status, agent_id, fingerprint, asked_fingerprint
        FROM chat_call made JOIN chat_conversation talk ON talk.id = conversation_id
        WHERE made.user_id = %s AND status IN ({statuses}) AND via != ''
    """
    return [Open(*row) for row in sql.frequent_rows(query, user.pk)]


def check_room(new: Call, others: list[Open]) -> None:
    """Keep one user from taking all the threads, or from flooding those who approve."""
    alike = sum(one.status == new.status for one in others)
    if new.status == CallStatus.RUNNING and alike >= MOST_RUNNING:
        raise TooFast(_("You have %d calls running. Wait for one to end.") % alike, 1)
    if new.status == CallStatus.WAITING and alike >= MOST_WAITING:
        message = _("You have %d calls waiting for a person. Have some decided first.")
        raise TooFast(message % alike, 60)


def get(user: User, call_id: UUID) -> Call:
    """Raise `NotFound` unless it is this user's, through the gateway of an agent that is open."""
    found = turn_state.stored_call(call_id)
    if found and found.user_id != user.pk:
        log.record_denial(user, f"call {call_id}", "someone else's")
    elif found and not found.turn_id:
        for talk in instances.select(Conversation, "WHERE id = %s", found.conversation_id.hex):
            current, agent = rights.with_agent(user.pk, talk.agent_id)
            if agent and rights.has_gateway(current, agent):
                found.conversation = talk
                return found
    raise NotFound(_("There is no such call."))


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
            # For twice as long as a read has no events, since a change takes time to commit.
            is_new = call.is_read and timezone.now() - call.created_at < 2 * events.QUIET_FOR
            pause = NEW_READ_LOOK_SECONDS if is_new else LOOK_SECONDS
            with suppress(TimeoutError):
                await asyncio.wait_for(changed.wait(), min(left, pause))


def link_to(call: Call) -> str:
    """The page on which its user sees it, and confirms, connects or answers."""
    return f"{site_url.of_site()}/calls/{call.pk}/"


def outcome(call: Call) -> Outcome:
    """Of a call from `call`, `get` or `wait`. It does not use the database."""
    awaiting = call.awaiting or ("answer" if call.is_asking else "")
    link = link_to(call) if awaiting not in {"", "staff"} else ""
    status, text = str(call.public_status), call.later_result or call.result
    if call.is_open:
        error, advice = WHILE_OPEN[awaiting]
        if call.status == CallStatus.UNKNOWN:
            error, advice = call.error, BEING_CHECKED
        facts = {"status": status, "error": error, "advice": advice, "call_id": str(call.pk)}
        text = to_json(facts | ({"link": link} if link else {}) | results.from_people(call))
    return Outcome(call.pk, call.name, call.arguments, status, text, is_over(call), awaiting, link)
