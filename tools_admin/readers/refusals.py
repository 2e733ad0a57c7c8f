"""Why a file was not read."""


class Unreadable(Exception):
    """A file that was refused. `str()` of it is the reason, for people, in the active language.

    The reason is whole sentences and does not name the file. `is_too_big` suits a 413, `is_busy`
    (nothing is wrong with the file: try again) a 429, and `is_unsupported`, all the rest, a 415.
    """

    def __init__(self, reason: str, *, is_too_big: bool = False, is_busy: bool = False) -> None:
        super().__init__(reason)
        self.reason = reason
        self.is_too_big = is_too_big
        self.is_busy = is_busy
        self.is_unsupported = not (is_too_big or is_busy)
