"""Which tools a conversation has right now."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from chat.models import Call, CallStatus, Conversation
from chat.models.conversations import CLIENT_MEMORY
from chat.toolset import ask_for_a_person, find_tools, read_more
from tools_admin.access import rights
from tools_admin.definitions.tool_and_agent import AgentDefinition, Definition
from tools_admin.models import ToolVersion, User
from tools_admin.search import tools as tool_search


@dataclass(frozen=True)
class Offer:
    """`versions` are the tools that may be called. In a big catalog, only some are shown."""

    conversation: Conversation
    user: User
    has_agent: bool
    versions: list[ToolVersion]
    is_big: bool = False
    has_handoff: bool = False
    # Why a person cannot be asked for just now. It is looked into only when the model asks.
    why_no_person: str = ""
    meanings: find_tools.Meanings = field(default_factory=dict)
    # By the name of each tool that waits for another to succeed first: that one's id.
    locked: dict[str, int] = field(default_factory=dict)

    @property
    def own_tools(self) -> list[Definition]:
        own, for_a_person = [], ask_for_a_person.DEFINITION
        if self.has_handoff and all(v.definition.name != for_a_person.name for v in self.versions):
            own.append(for_a_person)
        talk = self.conversation
        has_pages = talk.has_long_result or talk.has_attachments or talk.via
        return [*own, read_more.DEFINITION] if has_pages else own

    def shown(self) -> list[Definition]:
        if self.is_big:
            listed = find_tools.chosen(self.conversation, self.versions)
            return [find_tools.DEFINITION, *(one.definition for one in listed), *self.own_tools]
        return [version.definition for version in self.versions] + self.own_tools

    def version_of(self, tool_id: int | None) -> ToolVersion | None:
        return next((one for one in self.versions if one.tool_id == tool_id), None)

    def called(self, name: str) -> tuple[Definition | None, ToolVersion | None]:
        for version in self.versions:
            if version.definition.name == name:
                return version.definition, version
        own = [*self.own_tools, *([find_tools.DEFINITION] if self.is_big else [])]
        return next((tool for tool in own if tool.name == name), None), None


def current(conversation: Conversation, named: str | None = None) -> Offer:
    """Read afresh every time, so that an edit or a revoked right counts at once.

    With `named`, it has none of the catalog's tools but that one.
    """
    user, agent = rights.with_agent(conversation.user_id, conversation.agent_id)
    if not agent or (conversation.via and not rights.has_gateway(user, agent)):
        return Offer(conversation, user, has_agent=False, versions=[])
    definition, versions = agent.definition, rights.tools_for(user, agent, named=named)
    locked = {}
    if needs := needed_first(definition, versions):
        done = {tool for tool in set(needs.values()) if has_succeeded(conversation, tool)}
        locked = {name: tool for name, tool in needs.items() if tool not in done}
        versions = unlocked(definition, versions, done)
    if conversation.via:  # An outside agent does its own searching, and has no inbox.
        return Offer(conversation, user, True, versions, locked=locked)
    return Offer(conversation, user, True, versions, is_long(versions), agent.has_handoff)


def has_succeeded(conversation: Conversation, tool: int) -> bool:
    done = Call.objects.filter(user=conversation.user_id, tool=tool, status=CallStatus.DONE)
    lately = done.filter(ended_at__gt=conversation.created_at - CLIENT_MEMORY)
    return lately.filter(conversation__in=conversation.with_forerunners()).exists()


def is_long(versions: list[ToolVersion]) -> bool:
    return len(versions) > tool_search.MAX_OFFERED


def needed_first(agent: AgentDefinition, versions: list[ToolVersion]) -> dict[str, int]:
    """By a tool's name, the id of the one that must succeed before it."""
    waiting = (one for one in versions if str(one.tool_id) in agent.after) if agent.after else ()
    return {one.definition.name: int(agent.after[str(one.tool_id)]) for one in waiting}


def unlocked(
    agent: AgentDefinition, versions: list[ToolVersion], done: Iterable[int | None]
) -> list[ToolVersion]:
    """Without the tools that wait for another to succeed first."""
    succeeded = set(done)
    locked = {name for name, tool in needed_first(agent, versions).items() if tool not in succeeded}
    return [one for one in versions if one.definition.name not in locked]
