"""Finding the web addresses in a text."""

import re
from itertools import islice

from linkify_it import LinkifyIt
from linkify_it.main import Match

from tools_admin.definitions.document_search import MARK_PREFIX

SIGN = re.compile(r"://|www\.", re.IGNORECASE)
# The library would take these for a part of the address: quotes, CJK punctuation, and a citation.
ENDING = re.compile(rf"[\s<>«»“”„。，、；（）【】]|\[{MARK_PREFIX}")
# An address can hold others. Each is read to its end, so without a limit that takes quadratic time.
LONGEST_ADDRESS, MOST_INNER = 2000, 5


class Finder(LinkifyIt):
    """Only what starts with http://, https:// or www. counts, since `setup.py` is a host too."""

    def __init__(self) -> None:
        super().__init__(
            {"ftp:": None, "//": None, "mailto:": None, "www.": {"validate": self.after_www}},
            {"fuzzy_link": False, "fuzzy_email": False},
        )

    def pretest(self, text: str) -> bool:
        return bool(SIGN.search(text))

    def after_www(self, text: str, position: int) -> int:
        length = super().test_schema_at(f"//{text[position:]}", "http:", 0)
        return max(length - len("//"), 0)

    def test_schema_at(self, text: str, name: str, position: int) -> int:
        """The length of the address after its sign, or 0 if there is none."""
        rest = ENDING.split(text[position : position + LONGEST_ADDRESS], 1)[0]
        if len(rest) == LONGEST_ADDRESS or any(islice(SIGN.finditer(rest), MOST_INNER, None)):
            return 0
        length = super().test_schema_at(rest, name, 0)
        # What stands before an @ only looks like the host.
        return 0 if "@" in rest[:length].removeprefix("//").partition("/")[0] else length

    def normalize(self, match: Match) -> None:
        if match.schema == "www.":
            match.url = f"https://{match.url}"


FINDER = Finder()


def first_in(text: str, most: int) -> list[Match]:
    """At most so many, since each takes time to find. The rest of the text is not read."""
    signs = list(islice(SIGN.finditer(text), most + 1))
    if len(signs) > most:  # Cut between words, or a link could lead to half of an address.
        text = "".join(text[: signs[most].end()].rsplit(None, 1)[:-1])
    return (signs and FINDER.match(text)) or []
