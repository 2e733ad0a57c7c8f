"""The answer that is being written, as one page shows it."""

from django.utils.safestring import SafeString, mark_safe

from chat.rendering.fragments import fragment
from chat.rendering.markdown_stream import Writing
from chat.rendering.patches import Fragments, joined, swap
from chat.runtime.events import TextWritten


class ShownDraft:
    def __init__(self) -> None:
        self.key, self.writing = "", Writing()

    def html(self) -> SafeString:
        finished = mark_safe("".join(self.writing.finished))
        return fragment("draft", finished=finished, last=self.writing.html)

    def clear(self) -> Fragments:
        was_shown, self.writing = self.writing.length, Writing()
        return {"draft": self.html()} if was_shown else {}

    def move_to(self, key: str, saved: str = "") -> Fragments:
        """Go on to the draft of this key, which has at least `saved`. Render it if it changed."""
        cleared, self.key = self.clear() if key != self.key else {}, key
        if not (unread := saved[self.writing.length :]):
            return cleared
        self.writing.add(unread)
        return {"draft": self.html()}

    def steps_ahead(self, event: TextWritten) -> int | None:
        """By how many steps the text is after this draft. None if it is another worker's."""
        lease, _, step = event["draft_key"].rpartition("-")
        our_lease, _, our_step = self.key.rpartition("-")
        return int(step) - int(our_step) if lease and lease == our_lease else None

    def can_follow(self, texts: list[TextWritten]) -> bool:
        """Whether the page has all that comes before these."""
        length = self.writing.length
        for event in texts:
            ahead = self.steps_ahead(event)
            if ahead is None or (ahead >= 0 and event["offset"] > (0 if ahead else length)):
                return False
            length = max(length, event["offset"] + len(event["text"]))
        return True

    def lacks(self, texts: list[TextWritten]) -> int:
        """How many characters these would add."""
        if not texts:
            return 0
        shown = self.writing.length if texts[-1]["draft_key"] == self.key else 0
        return max(one["offset"] + len(one["text"]) for one in texts) - shown

    def write(self, texts: list[TextWritten]) -> str:
        """Return the HTML that adds whatever of these follows on from the draft."""
        cleared: Fragments = {}
        new = ""
        for event in texts:
            if (self.steps_ahead(event) or 0) > 0:
                cleared, new = cleared | self.move_to(event["draft_key"]), ""
            start = self.writing.length + len(new) - event["offset"]
            if event["draft_key"] == self.key and start >= 0:
                new += event["text"][start:]
        if not new:
            return joined(cleared)
        finished = self.writing.add(new)
        if cleared:
            return self.html()
        added = swap("beforeend", "draft-finished", finished) if finished else ""
        return added + swap("innerHTML", "draft-last", self.writing.html)
