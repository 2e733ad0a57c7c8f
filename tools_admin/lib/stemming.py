"""Splitting a name or a text into words and stems, in English and Russian."""

import re
import threading
import unicodedata
from functools import lru_cache

from Stemmer import Stemmer  # type: ignore[import-not-found]

# Between "get" and "Order" in getOrder, and between "HTTP" and "Status" in HTTPStatus, not in IDs.
CAMEL_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z](?!s\b)[a-z])")
# The cap on length keeps a pasted blob from filling the cache of stems.
WORD = re.compile(r"[^\W\d_]{1,40}|\d{1,40}")
CYRILLIC = re.compile("[а-я]")

FILLER = frozenset(
    re.findall(
        r"\w+",
        """a an the and or but if of to in on at by for from with as is are was were be been am do
        does did has have had it its this that these those i me my we us our you your he she his
        her they them their can could would should will please s t what which there
        а и или но если в во на по за из от до для с со к ко у о об при не ни же ли бы то что как
        это этот эта эти я мне меня мой моя мое мои мою моего моей моем моих мы нам нас наш вы вам
        вас ваш ты он она они его ее их есть был была было были уже еще пожалуйста""",
    )
)

ENGLISH, RUSSIAN = Stemmer("english", 0), Stemmer("russian", 0)
# A Snowball stemmer keeps state while it works.
STEMMING = threading.Lock()


def folded(text: str) -> str:
    """Lower case, with no difference between the two ways to write ё."""
    return unicodedata.normalize("NFKC", text).lower().replace("ё", "е")


def split(text: str) -> list[str]:
    """Lower-case words, whether spaces, snake_case or camelCase set them apart."""
    return WORD.findall(folded(CAMEL_HUMP.sub(" ", text)))


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    with STEMMING:
        return (RUSSIAN if CYRILLIC.match(word) else ENGLISH).stemWord(word)


def stems(text: str) -> list[str]:
    """The stems of the words that carry meaning."""
    return [stem(word) for word in split(text) if word not in FILLER]
