"""What an agent does before the model is first asked about a new message."""

from chat import intake, shortlist
from chat.llm.protocol import PREFETCHED, Reply, ToolCall
from chat.models import Turn
from chat.offer import Offer


def replies_so_far(turn: Turn) -> list[str]:
    """The origins of the replies to the user's last message. A retry carries on with those."""
    replies = turn.conversation.since_last_said().filter(role="assistant")
    return list(replies.values_list("origin", flat=True))


def prefetch(turn: Turn, offer: Offer) -> None:
    """Queue the agent's opening reads, as if the model had asked for them."""
    wanted = [offer.version_of(int(key)) for key in turn.agent_version.definition.prefetch]
    reads = [one.definition for one in wanted if one and one.definition.can_be_prefetched]
    if reads and turn.started_by_user and not turn.schema and not replies_so_far(turn):
        calls = [ToolCall(read.name, "{}") for read in reads]
        intake.add_calls(turn, Reply(calls=calls, origin=PREFETCHED), offer)


def choose_tools(turn: Turn, offer: Offer) -> None:
    """In a big catalog, tools that the agent's settings single out are always among those shown."""
    if not offer.is_big:
        return
    agent = turn.agent_version.definition
    named = [offer.version_of(int(key)) for key in [agent.first_tool, *agent.after] if key]
    shortlist.add(
        turn.conversation,
        shortlist.first(turn.conversation, offer.versions, list(filter(None, named))),
    )


def required_call(turn: Turn, offer: Offer) -> str | bool:
    """A tool's name, True for any tool, or False. What the user cannot call is not required."""
    agent = turn.agent_version.definition
    if not ((agent.require_call or agent.first_tool) and offer.versions and turn.started_by_user):
        return False
    if set(replies_so_far(turn)) - {PREFETCHED}:
        return False
    first = offer.version_of(int(agent.first_tool)) if agent.first_tool else None
    return first.definition.name if first else agent.require_call
