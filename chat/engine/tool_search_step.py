"""In a big catalog, getting the vector of the first message before tools are chosen for it."""

from dataclasses import dataclass

from chat.models import Call, Turn
from chat.toolset import find_tools
from chat.toolset.available import Offer
from tools_admin.search import embedder


@dataclass
class ToolSearchStep:
    """A step of its own, since it needs the network. It puts what it gets in `meanings`."""

    text: str
    user: str
    meanings: find_tools.Meanings

    def perform(self) -> None:
        find_tools.look_up(self.meanings, [self.text], self.user)

    def save(self) -> list[Call]:
        return []

    def rescue(self) -> None:
        """Nothing is lost with it."""


def needed(turn: Turn, offer: Offer) -> ToolSearchStep | None:
    if not offer.is_big or turn.conversation.shortlist or not embedder.current():
        return None
    last = turn.conversation.last_said()
    if not last or last.text in offer.meanings:
        return None
    return ToolSearchStep(last.text, offer.user.username, offer.meanings)
