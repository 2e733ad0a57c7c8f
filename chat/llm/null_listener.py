"""A listener for a reply that nobody is watching."""

from chat.llm.protocol import Abandoned


class NullListener:
    """Shows nothing, and counts what is written for the bill. `is_abandoned` stops the reply."""

    def __init__(self) -> None:
        self.is_abandoned = False
        self.pieces = 0
        self.length = 0

    def text(self, piece: str) -> None:
        if self.is_abandoned:
            raise Abandoned
        self.pieces += bool(piece)

    def connected(self, hang_up: object) -> None:
        """Do nothing: giving up at the next piece is soon enough."""

    def caught_up(self) -> None:
        """Do nothing, since nothing is shown."""

    def wrote(self, characters: int) -> None:
        self.length += characters

    def progress(self, note: str) -> None:
        self.text("")
