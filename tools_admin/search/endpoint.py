"""Asking an OpenAI-compatible /embeddings endpoint. Nothing here touches the database."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from decimal import Decimal

import httpx2
import msgspec
from django.utils.translation import gettext, gettext_noop

from audit.lib.text import storable
from tools_admin.definitions.tool_and_agent import digest
from tools_admin.lib import deadline, tls
from tools_admin.search.lazy import np

PATH = "/embeddings"
LONGEST_TEXT, SHORTEST_CUT = 2000, 16
MOST_DIMENSIONS = 8192
BYTES_A_VECTOR = 40 * MOST_DIMENSIONS
LONGEST_QUOTE = 200
# llama.cpp answers 500 to a text that is too long.
ABOUT_LENGTH = re.compile(r"too (large|long)|context (length|size)", re.IGNORECASE)

TOO_SLOW = gettext_noop("The embedding model did not answer in time.")
UNREACHABLE = gettext_noop("The embedding model cannot be reached. Check its address.")
BAD_KEY = gettext_noop("The embedding model's API key was not accepted.")
LOST_KEY = gettext_noop("The model's API key cannot be decrypted here.")
REFUSED = gettext_noop("The embedding model answered with an error.")
NO_VECTORS = gettext_noop("The embedding model's answer does not have one vector for each text.")


class Failure(Exception):
    """`sentence` is fixed English. `said` quotes the server."""

    def __init__(self, sentence: str, said: str = "", *, may_be_length: bool = False) -> None:
        super().__init__(f"{sentence}\n{said}".strip())
        self.sentence, self.said, self.may_be_length = sentence, said, may_be_length


def explained(problem: str) -> str:
    """The text of a `Failure`, in the reader's language."""
    sentence, _, said = problem.partition("\n")
    return f"{gettext(sentence)} {said}".strip() if problem else ""


class Item(msgspec.Struct):
    embedding: list[float]
    index: int = 0


class Usage(msgspec.Struct):
    prompt_tokens: int | None = None
    total_tokens: int | None = None


class Answer(msgspec.Struct):
    data: list[Item]
    usage: Usage | None = None


@dataclass(frozen=True)
class Embedded:
    """A row of length 1 for each text. `tokens` is 0 if the server did not count them."""

    vectors: np.ndarray
    tokens: int
    characters: int


@dataclass(frozen=True)
class Endpoint:
    """`key` is None if it cannot be decrypted. `price` is for a million tokens."""

    base_url: str
    model: str
    key: str | None = field(default="", repr=False)
    query_prefix: str = ""
    passage_prefix: str = ""
    batch_size: int = 32
    price: Decimal | None = None
    generation: int = 0

    @property
    def space(self) -> str:
        """Changes with anything that may give a passage another vector."""
        return digest([self.base_url, self.model, spaced(self.passage_prefix), self.generation])

    def for_query(self, text: str, seconds: float) -> Embedded:
        return self.fitting(spaced(self.query_prefix), [text[:LONGEST_TEXT]], seconds)

    def for_passages(self, texts: list[str], seconds: float) -> Embedded:
        cut = [text[:LONGEST_TEXT] for text in texts]
        return self.fitting(spaced(self.passage_prefix), cut, seconds)

    def fitting(self, prefix: str, texts: list[str], seconds: float) -> Embedded:
        """Halve a batch that is refused as too big, then a text, so that none stops the rest."""
        try:
            return self.ask([prefix + storable(text) for text in texts], seconds)
        except Failure as failure:
            if not failure.may_be_length or (len(texts) == 1 and len(texts[0]) <= SHORTEST_CUT):
                raise
        if not (half := len(texts) // 2):
            return self.fitting(prefix, [texts[0][: len(texts[0]) // 2]], seconds)
        one, other = (self.fitting(prefix, part, seconds) for part in [texts[:half], texts[half:]])
        return Embedded(
            unit_rows([*one.vectors, *other.vectors], len(texts)),
            one.tokens + other.tokens,
            one.characters + other.characters,
        )

    def ask(self, texts: list[str], seconds: float) -> Embedded:
        status, body = self.post(texts, seconds)
        if status != 200:
            raise self.refusal(status, body.decode(errors="replace"))
        try:
            answer = msgspec.json.decode(body, type=Answer)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            raise Failure(NO_VECTORS) from None
        rows = [item.embedding for item in sorted(answer.data, key=lambda item: item.index)]
        usage = answer.usage or Usage()
        tokens = max(usage.prompt_tokens or usage.total_tokens or 0, 0)
        return Embedded(unit_rows(rows, len(texts)), tokens, sum(map(len, texts)))

    def post(self, texts: list[str], seconds: float) -> tuple[int, bytes]:
        if self.key is None:
            raise Failure(LOST_KEY)
        if not (self.key.isascii() and self.key.isprintable()):
            raise Failure(BAD_KEY)
        headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        asked, body = {"model": self.model, "input": texts}, bytearray()
        try:
            base = httpx2.URL(self.base_url)
            url = base.copy_with(path=base.path.rstrip("/") + PATH)
            with (
                deadline.http_client(seconds, verify=tls.context()) as client,
                client.stream("POST", url, json=asked, headers=headers) as response,
            ):
                for chunk in response.iter_bytes():
                    body += chunk
                    if len(body) > BYTES_A_VECTOR * len(texts):
                        break
        except httpx2.TimeoutException:
            raise Failure(TOO_SLOW) from None
        except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError):
            raise Failure(UNREACHABLE) from None
        return response.status_code, bytes(body)

    def refusal(self, status: int, said: str) -> Failure:
        """A server may quote a wrong key, or part of it."""
        if status in {401, 403}:
            return Failure(BAD_KEY, f"HTTP {status}")
        may_be_length = status in {400, 413, 422} or (status == 500 and ABOUT_LENGTH.search(said))
        url = httpx2.URL(self.base_url)
        for secret in filter(None, [self.key, url.password, *url.params.values()]):
            said = said.replace(secret, "…")
        quote = storable(" ".join(said.split())[:LONGEST_QUOTE])
        return Failure(REFUSED, f"HTTP {status}: {quote}", may_be_length=bool(may_be_length))


def spaced(prefix: str) -> str:
    """Forms and the environment lose the space at its end."""
    return f"{prefix.strip()} " if prefix.strip() else ""


def unit_rows(rows: list, count: int) -> np.ndarray:
    sizes = set(map(len, rows))
    if len(rows) != count or len(sizes) != 1 or not 0 < sizes.pop() <= MOST_DIMENSIONS:
        raise Failure(NO_VECTORS)
    with np.errstate(over="ignore"):
        lengths = np.linalg.norm(found := np.array(rows), axis=1, keepdims=True)
    if not np.isfinite(lengths).all():
        raise Failure(NO_VECTORS)
    return (found / np.where(lengths, lengths, 1)).astype(np.float32)
