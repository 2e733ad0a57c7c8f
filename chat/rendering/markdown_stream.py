"""An answer as it streams, rendered at a cost for each piece that does not grow with the answer.

Only the last block is rendered again. One that gets long, such as code or a table, is cut between
lines, and its next part starts with what it needs to look the same. The finished answer is
rendered whole. Once an answer is too heavy to format, the rest of it is shown as it is written.
"""

import re

from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe

from chat.llm.reply_filter import LONGEST_ANSWER
from chat.rendering import addresses, markdown, sources

LONGEST_BLOCK = 1000
LONGEST_OPENING = 400
WORDS = re.compile(r"(?:[^\W_]|[ ,.?'’—])*")
IN_A_SENTENCE = re.compile(r"[^\W\d_](?:[^\W_]|[ ,.?'’—])*\Z")


class Writing:
    def __init__(self) -> None:
        self.length = self.marks = 0
        self.is_formatted = True
        self.finished: list[str] = []
        self.last = ""
        self.is_continued = False
        self.html = mark_safe("")

    def add(self, text: str) -> SafeString:
        """Return the HTML of what is now finished."""
        before = len(self.finished)
        self.length += len(text)
        if self.is_mere_words(text):
            gap = self.last[len(self.last.rstrip()) :]
            head, end, rest = self.html.rpartition("</p>")
            self.last, self.html = (
                self.last + text,
                mark_safe(f"{head}{(gap + text).rstrip()}{end}{rest}"),
            )
            return mark_safe("")
        for start in range(0, len(text), LONGEST_BLOCK):
            self.last += text[start : start + LONGEST_BLOCK]
            try:
                self.finish_blocks()
            except markdown.TooHeavy:
                self.finished.append(
                    markdown.unformatted(self.last + text[start + LONGEST_BLOCK :])
                )
                self.last, self.is_continued, self.is_formatted = "", False, False
                break
        self.html = self.html_of(self.last)
        return mark_safe("".join(self.finished[before:]))

    def finish_blocks(self) -> None:
        if (
            not self.is_formatted
            or self.marks > markdown.MOST_MARKS
            or self.length > LONGEST_ANSWER
        ):
            raise markdown.TooHeavy
        if "\n" in self.last and (length := markdown.finished_length(self.last)):
            self.finish(length, "", is_cut=False)
        if len(self.last) > LONGEST_BLOCK:
            self.finish(*place_to_cut(self.last), is_cut=True)

    def is_mere_words(self, text: str) -> bool:
        """Most pieces only carry a sentence on, and need no parsing."""
        is_short = len(self.last) + len(text) <= LONGEST_BLOCK
        in_paragraph = self.html.removesuffix("</div>").endswith(f"{self.last.rstrip()[-1:]}</p>\n")
        return (
            is_short
            and in_paragraph
            and bool(WORDS.fullmatch(text) and IN_A_SENTENCE.search(self.last[-20:]))
            and not addresses.SIGN.search(self.last.rpartition(" ")[2] + text)
        )

    def finish(self, length: int, opening: str, *, is_cut: bool) -> None:
        self.marks += markdown.marks_in(self.last[:length])
        self.finished.append(self.html_of(self.last[:length]))
        self.last, self.is_continued = opening + self.last[length:], is_cut

    def html_of(self, text: str) -> SafeString:
        html = sources.without_marks(markdown.render(text))
        return format_html('<div class="continued">{}</div>', html) if self.is_continued else html


def place_to_cut(block: str) -> tuple[int, str]:
    """Where to cut a long block, and the lines that its next part has to start with."""
    tokens, lines = markdown.parse(block), block.split("\n")
    repeated = {"fence": 1, "table_open": 2}.get(tokens[0].type if tokens else "", 0)
    first = tokens[0].map[0] if tokens and tokens[0].map else 0
    opening = "".join(f"{line}\n" for line in lines[first : first + repeated])
    items = [
        one.map[0] for one in tokens if one.type == "list_item_open" and one.level == 1 and one.map
    ]
    # The last whole line goes on to the next part, since it may be the one that ends the block.
    line = items[-1] if len(items) > 1 else len(lines) - 1 - bool(repeated)
    places = [len("\n".join(lines[:line])) + 1, block.rfind(" ") + 1]
    length = next((place for place in places if place > len(block) // 2), len(block))
    return length, opening if len(opening) <= LONGEST_OPENING else ""
