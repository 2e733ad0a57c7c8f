"""Asking the model, while showing its answer to open pages and watching for Stop."""

import time
from collections.abc import Callable
from concurrent.futures import wait

from django.utils.translation import gettext, gettext_noop

from audit.lib.text import storable
from chat.engine import turn_state
from chat.llm.protocol import Abandoned, Model, Reply, Request
from chat.models import Turn
from chat.runtime import events, process
from tools_admin.lib import threads

# The first text is sent at once, and then what has gathered in this time.
BATCH_SECONDS = 0.1
LARGEST_BATCH = 200
CHECK_SECONDS = 0.6
# With more answers than this at once, each is sent and saved less often, up to a point.
CROWD, SLOWEST_BATCHES, SLOWEST_CHECKS = 30, 1.6, 8
# After this long with no new word to show, the user is told so.
SLOW_SECONDS = 12
SLOW = gettext_noop("The answer is taking longer than usual. You can keep waiting, or stop it.")


def slowness(most: float) -> float:
    return min(max(len(process.busy_threads) / CROWD, 1), most)


def translated(note: str) -> str:
    words, colon, figures = note.partition(":")
    return note and gettext(words) + colon + figures


class Draft:
    """The model's thread writes and publishes it. The worker's thread saves it."""

    def __init__(self, turn: Turn) -> None:
        self.turn, self.key = turn, turn.draft_key
        self.pieces: list[str] = []
        self.note = self.saved_note = ""
        self.written = ""
        self.length = self.saved_length = 0
        self.saved_at = time.monotonic()
        # After a try that timed out, the user has been waiting all along.
        self.shown_at = self.saved_at - (SLOW_SECONDS if turn.failures[-1:] == ["silent"] else 0)
        self.abandoned = False
        self.hang_up: Callable[[], None] | None = None

    def text(self, piece: str) -> None:
        if self.abandoned:
            raise Abandoned
        if piece:
            self.pieces.append(piece)
            # A model with no connection never says that it has caught up, nor does one far ahead.
            if not self.hang_up or len(self.pieces) >= LARGEST_BATCH:
                self.publish()

    def connected(self, hang_up: Callable[[], None]) -> None:
        self.hang_up = hang_up
        self.text("")

    def caught_up(self) -> None:
        """Publish, and rest while more gathers: waking for each token costs more than all else."""
        if self.pieces:
            self.publish()
            time.sleep(BATCH_SECONDS * slowness(SLOWEST_BATCHES))

    def wrote(self, characters: int) -> None:
        self.length += characters

    def progress(self, note: str) -> None:
        self.text("")
        if self.note:  # What it said explains the wait so far.
            self.shown_at = time.monotonic()
        self.note = note

    def publish(self) -> None:
        """Send all that is not yet saved, so that a page that has just loaded misses nothing."""
        self.written += storable("".join(self.pieces))
        self.pieces.clear()
        offset, self.shown_at = self.saved_length, time.monotonic()
        events.text_written(self.turn.conversation_id, self.key, offset, self.written[offset:])

    def check_in(self) -> None:
        """Save the draft and renew the lease. Raises `LeaseLost` if the turn was stopped."""
        now, written = time.monotonic(), self.written
        note = translated(self.note or (SLOW if now - self.shown_at >= SLOW_SECONDS else ""))
        changed = len(written) > self.saved_length or note != self.saved_note
        if changed or now - self.saved_at >= process.renewal_seconds():
            turn_state.renew(self.turn, draft=written, progress=note)
            if note != self.saved_note:
                events.conversation_changed(self.turn.conversation_id)
            elif changed:  # For a page that loaded after the last text, if no more is coming.
                events.text_written(self.turn.conversation_id, self.key, len(written), "")
            self.saved_length, self.saved_note, self.saved_at = len(written), note, now
        elif not turn_state.is_held(self.turn):
            raise turn_state.LeaseLost
        threads.release_connection()


def ask(draft: Draft, model: Model, request: Request) -> Reply | None:
    """Return the reply, or None if this process is stopping.

    The model is read in a thread of its own, so that a silent one does not hold up the check-ins.
    """
    threads.release_connection()
    reply = threads.in_background(model.reply, request, draft)
    checked_at = time.monotonic()
    try:
        while not wait([reply], min(CHECK_SECONDS, process.renewal_seconds())).done:
            if process.stopping.is_set():
                return None
            if time.monotonic() - checked_at >= min(
                CHECK_SECONDS * slowness(SLOWEST_CHECKS), process.renewal_seconds()
            ):
                checked_at = time.monotonic()
                draft.check_in()
    finally:
        draft.abandoned = True
        if draft.hang_up:
            draft.hang_up()
    return reply.result()
