"""What an agent does before the model is first asked about a new message."""

from collections.abc import Callable

from chat.engine import replies
from chat.llm.protocol import PREFETCHED, Reply, ToolCall
from chat.models import Call, Turn
from chat.toolset import find_tools
from chat.toolset.available import Offer
from tools_admin.definitions.tool_and_agent import AgentDefinition
from tools_admin.sources.personal import store


def opening_reads(agent: AgentDefinition, offer: Offer) -> Reply | None:
    """As if the model had asked for them. Nobody is asked to connect an account for one."""
    wanted = [offer.version_of(int(key)) for key in agent.prefetch]
    if not offer.conversation._state.adding:  # A scenario's user counts as connected.
        wanted = [one for one in wanted if one and not store.must_connect(one.source, offer.user)]
    reads = [one.definition for one in wanted if one and one.definition.can_be_prefetched]
    return (
        Reply(calls=[ToolCall(read.name, "{}") for read in reads], origin=PREFETCHED)
        if reads
        else None
    )


def first_call(agent: AgentDefinition, offer: Offer) -> str | bool:
    """A tool's name, True for any tool, or False. What the user cannot call is not required."""
    first = offer.version_of(int(agent.first_tool)) if agent.first_tool else None
    return first.definition.name if first else agent.require_call and bool(offer.versions)


def choose_tools(agent: AgentDefinition, offer: Offer, said: Callable[[], str]) -> None:
    """In a big catalog, tools that the agent's settings single out are always among those shown."""
    if not offer.is_big:
        return
    named = [offer.version_of(int(key)) for key in [agent.first_tool, *agent.after] if key]
    chosen = list(filter(None, named))
    if not offer.conversation.shortlist:
        chosen = find_tools.first(offer.versions, chosen, said(), offer.meanings)
    find_tools.add(offer.conversation, chosen)


def prefetch(turn: Turn, offer: Offer) -> list[Call]:
    """Choose the tools to show, and add the reads that come before the model's first reply."""
    agent = turn.agent_version.definition
    choose_tools(agent, offer, lambda: last.text if (last := turn.conversation.last_said()) else "")
    reads = turn.started_by_user and not turn.schema and opening_reads(agent, offer)
    return replies.store(turn, reads, offer) if reads and not replies_so_far(turn) else []


def required_call(turn: Turn, offer: Offer) -> str | bool:
    wanted = turn.started_by_user and first_call(turn.agent_version.definition, offer)
    return wanted if wanted and not set(replies_so_far(turn)) - {PREFETCHED} else False


def replies_so_far(turn: Turn) -> list[str]:
    """The origins of the replies to the user's last message. A retry carries on with those."""
    replies = turn.conversation.since_last_said().filter(role="assistant")
    return list(replies.values_list("origin", flat=True))
