"""The embedding model in use: where it is set, how it is doing, and a query's vector."""

from __future__ import annotations

import logging
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from typing import Any

from cryptography.fernet import InvalidToken
from django.conf import settings
from django.db import connection, transaction
from django.dispatch import Signal
from django.utils import timezone
from django.utils.translation import gettext_noop

from audit import log
from tools_admin.lib import threads
from tools_admin.models import EmbeddingModel, EmbeddingState
from tools_admin.models.embeddings import ONLY_ROW
from tools_admin.search.endpoint import TOO_SLOW, Embedded, Endpoint, Failure, explained
from tools_admin.search.lazy import np

logger = logging.getLogger(__name__)

# After a query has failed, no search waits for the model for this long.
PAUSE = timedelta(seconds=30)
# A request is left open long after the search has gone on: Ollama loads a model only while one is.
REQUEST_SECONDS = 120
OPENAI = "https://api.openai.com/v1"
OTHER_SIZE = gettext_noop(
    "The embedding model's vectors have changed in size, so it is another model now. "
    "Press “Embed everything again”."
)

# Sent with `endpoint`, `tokens`, `characters` and `user`, for the app that keeps the bills.
used = Signal()


@dataclass(frozen=True)
class Meaning:
    """A query's vector, which can be compared only with those of its space."""

    space: str
    vector: np.ndarray


def current() -> Endpoint | None:
    """What the console says goes first, even if it says that the model is switched off."""
    if row := EmbeddingModel.objects.first():
        return stored(row) if row.enabled else None
    return from_environment() if settings.AGENTSITE_EMBEDDING_MODEL else None


def stored(row: EmbeddingModel) -> Endpoint:
    try:
        key = row.read_key()
    except InvalidToken:
        key = None
    prefixes = row.query_prefix, row.passage_prefix
    return Endpoint(
        row.base_url, row.model, key, *prefixes, row.batch_size, row.price, generation()
    )


def from_environment() -> Endpoint:
    """The chat model's key is used only at the chat model's address."""
    address, key = settings.AGENTSITE_EMBEDDING_BASE_URL, settings.AGENTSITE_EMBEDDING_API_KEY
    if not address:
        address, key = settings.OPENAI_BASE_URL or OPENAI, key or settings.OPENAI_API_KEY
    price = settings.AGENTSITE_EMBEDDING_PRICE
    return Endpoint(
        address.rstrip("/"),
        settings.AGENTSITE_EMBEDDING_MODEL,
        key,
        settings.AGENTSITE_EMBEDDING_QUERY_PREFIX,
        settings.AGENTSITE_EMBEDDING_PASSAGE_PREFIX,
        settings.AGENTSITE_EMBEDDING_BATCH_SIZE,
        Decimal(price) if price else None,
        generation(),
    )


def generation() -> int:
    return EmbeddingState.objects.values_list("generation", flat=True).first() or 0


def state_of(endpoint: Endpoint) -> EmbeddingState:
    return EmbeddingState.objects.filter(space=endpoint.space).first() or EmbeddingState()


def problems(endpoint: Endpoint) -> list[str]:
    """For administrators, in their language. Each stays until the same kind of request succeeds."""
    state = state_of(endpoint)
    found = dict.fromkeys([state.batch_problem, state.query_problem])
    return [explained(problem) for problem in found if problem]


def locked_state(endpoint: Endpoint) -> EmbeddingState:
    """Call it in a transaction. What was known of another model is forgotten."""
    state, _ = EmbeddingState.objects.select_for_update().get_or_create(pk=ONLY_ROW)
    if state.space != endpoint.space:
        state = EmbeddingState(ONLY_ROW, generation=state.generation, space=endpoint.space)
    return state


def note(endpoint: Endpoint, **facts: Any) -> None:
    """The log is told when a problem begins, and not each time that it is met again."""
    with transaction.atomic():
        if not (now := current()) or now.space != endpoint.space:
            return
        state = locked_state(endpoint)
        problem = facts.get("query_problem") or facts.get("batch_problem")
        if problem and not (state.query_problem or state.batch_problem):
            why = problem.partition("\n")[0]
            log.record("embeddings.failed", log.SYSTEM, endpoint.model, {"why": why})
            logger.warning("Search goes on by words. %s", why)
        for name, value in facts.items():
            setattr(state, name, value)
        state.save()


def charge(endpoint: Endpoint, tokens: int, characters: int, user: str = "") -> None:
    name = user or log.SYSTEM.get_username()
    used.send(None, endpoint=endpoint, tokens=tokens, characters=characters, user=name)


def accept(endpoint: Endpoint, answer: Embedded, user: str = "") -> np.ndarray:
    """Bill the answer, and return its vectors if they are of the size that its space has."""
    charge(endpoint, answer.tokens, answer.characters, user)
    size = answer.vectors.shape[1]
    if not (known := state_of(endpoint).dimensions):
        note(endpoint, dimensions=size)
    elif known != size:
        raise Failure(OTHER_SIZE)
    return answer.vectors


def meaning_of(endpoint: Endpoint, query: str, user: str = "") -> Meaning | None:
    """None if the model fails or is slow, and then `state_of` says why."""
    if connection.in_atomic_block:
        raise transaction.TransactionManagementError("A transaction must not wait for a model.")
    state = state_of(endpoint)
    is_paused = state.query_failed_at and timezone.now() < state.query_failed_at + PAUSE
    if is_paused or not query.strip():
        return None
    threads.release_connection()
    pending = threads.in_background(endpoint.for_query, query, REQUEST_SECONDS)
    try:
        try:
            answer = pending.result(settings.AGENTSITE_EMBEDDING_SECONDS)
        except TimeoutError:
            charge(endpoint, 0, len(query), user)  # The provider will, too.
            raise Failure(TOO_SLOW) from None
        [vector] = accept(endpoint, answer, user)
    except Failure as failure:
        # Only the status is kept of what the server said, which may quote what a user wrote.
        problem = f"{failure.sentence}\n{failure.said.partition(':')[0]}"
        note(endpoint, query_problem=problem, query_failed_at=timezone.now())
        return None
    if state.query_problem:
        note(endpoint, query_problem="", query_failed_at=None)
    return Meaning(endpoint.space, vector)
