"""A listener for a reply that nobody is watching."""

from chat.llm.protocol import Abandoned


class Quiet:
    """Counts what is written, for the bill. Set `is_abandoned` to give up at the next piece."""

    def __init__(self) -> None:
        self.is_abandoned = False
        self.pieces = 0
        self.length = 0

    def text(self, piece: str) -> None:
        if self.is_abandoned:
            raise Abandoned
        self.pieces += bool(piece)

    def connected(self, hang_up: object) -> None:
        """It is enough to give up at the next piece."""

    def caught_up(self) -> None:
        """Nothing is shown meanwhile."""

    def wrote(self, characters: int) -> None:
        self.length += characters

    def progress(self, note: str) -> None:
        self.text("")
