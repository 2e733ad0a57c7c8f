"""Asking the model, while showing its answer to open pages and watching for Stop."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import wait

from audit.text import storable
from chat import events, process, turns
from chat.llm.protocol import Abandoned, Model, Reply, Request
from chat.models import Turn
from tools_admin import background

BATCH_SECONDS = 0.06
CHECK_SECONDS = 0.3
# With more answers than this at once, each is sent and saved less often, up to a point.
CROWD, SLOWEST = 40, 2.5


def slowness() -> float:
    return min(max(len(process.busy_threads) / CROWD, 1), SLOWEST)


class Draft:
    """The model's thread writes to it. The worker's thread publishes and saves it."""

    def __init__(self, turn: Turn) -> None:
        self.turn = turn
        self.pieces: list[str] = []
        self.note = self.saved_note = ""
        self.written = ""
        self.length = self.saved_length = 0
        self.checked_at = self.saved_at = time.monotonic()
        self.news = threading.Event()
        self.abandoned = False
        self.hang_up: Callable[[], None] = lambda: None

    def text(self, piece: str) -> None:
        if self.abandoned:
            raise Abandoned
        if piece:
            self.pieces.append(storable(piece))
            if not self.news.is_set():
                self.news.set()

    def connected(self, hang_up: Callable[[], None]) -> None:
        self.hang_up = hang_up
        self.text("")

    def wrote(self, characters: int) -> None:
        self.length += characters

    def progress(self, note: str) -> None:
        self.text("")
        self.note = note

    def publish(self) -> None:
        """Each event repeats all that is not yet saved, so a page that loads now misses nothing."""
        if count := len(self.pieces):
            self.written += "".join(self.pieces[:count])
            del self.pieces[:count]
            unsaved = self.written[self.saved_length :]
            turn = self.turn
            events.text_written(turn.conversation_id, turn.draft_key, self.saved_length, unsaved)

    def check_in(self) -> None:
        now, note = time.monotonic(), self.note
        if now - self.checked_at < CHECK_SECONDS * slowness():
            return
        self.checked_at = now
        changed = len(self.written) > self.saved_length or note != self.saved_note
        if changed or now - self.saved_at >= process.renewal_seconds():
            turns.renew(self.turn, draft=self.written, progress=note)
            if note != self.saved_note:
                events.conversation_changed(self.turn.conversation_id)
            elif changed:  # For a page that loaded after the last text, if no more is coming.
                turn = self.turn
                events.text_written(turn.conversation_id, turn.draft_key, len(self.written), "")
            self.saved_length, self.saved_note, self.saved_at = len(self.written), note, now
        elif not turns.is_held(self.turn):
            raise turns.LeaseLost
        background.release_connection()


def ask(draft: Draft, model: Model, request: Request) -> Reply | None:
    """Return None if this process is stopping. The model has a thread, since it may be silent."""
    background.release_connection()
    reply = background.in_background(model.reply, request, draft)
    reply.add_done_callback(lambda _: draft.news.set())
    try:
        while not reply.done():
            draft.news.wait(CHECK_SECONDS)
            draft.news.clear()
            if process.stopping.is_set():
                return None
            draft.publish()
            draft.check_in()
            wait([reply], BATCH_SECONDS * slowness())
    finally:
        draft.abandoned = True
        draft.hang_up()
    return reply.result()
