"""Which tools a conversation has right now."""

from dataclasses import dataclass

from chat import paging
from chat.models import Conversation, ResultPage
from tools_admin import rights
from tools_admin.definition import Definition
from tools_admin.models import ToolVersion, User


@dataclass(frozen=True)
class Offer:
    user: User
    has_agent: bool
    versions: list[ToolVersion]
    has_long_result: bool

    @property
    def definitions(self) -> list[Definition]:
        own = [paging.DEFINITION] if self.has_long_result else []
        return [version.definition for version in self.versions] + own


def current(conversation: Conversation) -> Offer:
    """Read afresh every time, so that an edit or a revoked right counts at once."""
    user = User.objects.get(pk=conversation.user_id)
    agent = rights.agents_for(user).filter(pk=conversation.agent_id).first()
    return Offer(
        user,
        has_agent=agent is not None,
        versions=rights.tools_for(user, agent.live) if agent else [],
        has_long_result=ResultPage.objects.filter(call__conversation=conversation).exists(),
    )
