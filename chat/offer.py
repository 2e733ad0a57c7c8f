"""Which tools a conversation has right now."""

from dataclasses import dataclass
from functools import cached_property

from chat import paging, shortlist
from chat.models import Conversation, ResultPage
from chat.providers import choosing
from tools_admin import relevance, rights
from tools_admin.definition import Definition
from tools_admin.models import ToolVersion, User


@dataclass(frozen=True)
class Offer:
    """`versions` are the tools that may be called. In a big catalog, only some are shown."""

    conversation: Conversation
    user: User
    has_agent: bool
    versions: list[ToolVersion]
    model: str = ""

    @cached_property
    def is_big(self) -> bool:
        # The built-in model narrows a long list by itself, and cannot search.
        is_long = len(self.versions) > relevance.MAX_OFFERED
        return is_long and not choosing.named(self.model).is_built_in

    @cached_property
    def own_tools(self) -> list[Definition]:
        has_long_result = ResultPage.objects.filter(call__conversation=self.conversation).exists()
        return [paging.DEFINITION] if has_long_result else []

    def shown(self) -> list[Definition]:
        if self.is_big:
            listed = shortlist.chosen(self.conversation, self.versions)
            return [shortlist.DEFINITION, *(one.definition for one in listed), *self.own_tools]
        return [version.definition for version in self.versions] + self.own_tools

    def version_of(self, tool_id: int | None) -> ToolVersion | None:
        return next((one for one in self.versions if one.tool_id == tool_id), None)

    def called(self, name: str) -> tuple[Definition | None, ToolVersion | None]:
        for version in self.versions:
            if version.definition.name == name:
                return version.definition, version
        own = [*self.own_tools, *([shortlist.DEFINITION] if self.is_big else [])]
        return next((tool for tool in own if tool.name == name), None), None


def current(conversation: Conversation) -> Offer:
    """Read afresh every time, so that an edit or a revoked right counts at once."""
    user = User.objects.get(pk=conversation.user_id)
    if not (agent := rights.agents_for(user).filter(pk=conversation.agent_id).first()):
        return Offer(conversation, user, has_agent=False, versions=[])
    versions = rights.tools_for(user, agent.live)
    if after := agent.live.definition.after:
        succeeded = conversation.calls.filter(status="done", tool__in=map(int, after.values()))
        done = {str(key) for key in succeeded.values_list("tool", flat=True)}
        locked = {tool for tool, needed in after.items() if needed not in done}
        versions = [one for one in versions if str(one.tool_id) not in locked]
    return Offer(conversation, user, True, versions, agent.live.definition.model)
