"""Splitting, stemming and shortening English text, by the rules that the model was tuned with."""

import re
from collections.abc import Iterable, Iterator

WORD = re.compile(r"[^\W_]+(?:['’][a-z]+)?")


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


FILLER = word_set(
    """a about all also am an and any anything are as at be been but by can could did do does for
    from get had has have he hello her here hi him his how i if in into is it its just kindly let
    like me mine my need no not now of on one or our out please she should so some someone
    something thanks that the their them then there these they this those to up us want was we
    were what when where which who why will with would yes you your"""
)
SENTENCE_GAP = re.compile(r"(?<=[.!?])(?<!\.\w\.)\s+")  # Not after "e.g.".
GREETING = r"\W*(?:(?:hi|hello|hey|so|and|ok|okay|but|thanks)\W+)*"
QUESTION = re.compile(
    GREETING + r"(?:what|when|where|which|who|whose|why|how|is|are|was|were|has|have (?:i|you|we)"
    r"|did|does|do (?:i|you|we)|am)\b",
    re.IGNORECASE,
)


def words(text: str) -> list[str]:
    """Lower-case words, with snake_case and camelCase taken apart and "'s" and the like dropped."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower()
    return [re.split("['’]", word)[0] for word in WORD.findall(spaced)]


def stem(word: str) -> str:
    short = re.sub(r"(?<=\w{3})(?:ations?|ings?|ie[sd]|ed|es|(?<!s)s|e|y)$", "", word)
    return re.sub(r"(?<=\w\w)(\w)\1$", r"\1", short)


def stems(text: str) -> set[str]:
    """The stems of the words that carry meaning."""
    return {stem(word) for word in words(text) if word not in FILLER}


def asks_for_information(text: str) -> bool:
    """Whether it ends in a question of fact: "Was it cancelled?", but not "Can you cancel it?"."""
    return all(QUESTION.match(sentence) for sentence in sentences(text)[-1:] or [""])


def sentences(text: str) -> list[str]:
    return [part for part in SENTENCE_GAP.split(text.strip()) if part]


def whole_sentences(pieces: Iterable[str]) -> Iterator[str]:
    """Each sentence of a stream as soon as it ends. An unfinished last one is dropped."""
    pending = ""
    for piece in pieces:
        *finished, pending = SENTENCE_GAP.split(pending + piece)
        yield from (sentence.strip() for sentence in finished)
    if pending.endswith((".", "!", "?")):
        yield pending.strip()


def label(name: str) -> str:
    return " ".join(words(name)) or name


def clip(text: str, limit: int) -> str:
    """One line of about `limit` characters at most, cut in the middle: requests are at the ends."""
    line = " ".join(text.encode(errors="replace").decode().replace("\0", " ").split())
    if len(line) <= limit:
        return line
    return f"{line[: limit // 2].rsplit(' ', 1)[0]} … {line[-limit // 2 :].split(' ', 1)[-1]}"


def summary(description: str, limit: int = 160) -> str:
    """The first sentence."""
    return clip(next(iter(sentences(description)), ""), limit)
