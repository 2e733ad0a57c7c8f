"""Embedding, in the background, whatever has no vector from the model in use.

What is left to do is read from the tables each time, so a change of model or a dead worker needs
no care of its own.
"""

from collections.abc import Callable
from datetime import datetime, timedelta
from hashlib import sha256

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from tools_admin.lib import threads
from tools_admin.models import Block, Passage, Tool, ToolVector, ToolVersion
from tools_admin.search import embedder, index, tools, vectors
from tools_admin.search.endpoint import Endpoint, Failure

LEASE = timedelta(seconds=embedder.REQUEST_SECONDS + 30)
RETRY_AFTER = timedelta(seconds=30)
SAVE_VECTOR = "UPDATE tools_admin_passage SET space = %s, vector = %s WHERE id = %s"


def tools_left(space: str) -> QuerySet[ToolVersion]:
    """Drafts too, which scenarios try. A catalog that is never searched is sent nowhere."""
    if Tool.objects.count() <= tools.MAX_OFFERED:
        return ToolVersion.objects.none()
    live, drafts = Tool.objects.values("published"), Tool.objects.values("draft")
    return ToolVersion.objects.filter(Q(pk__in=live) | Q(pk__in=drafts)).exclude(
        vector__space=space
    )


def blocks_left(space: str) -> QuerySet[Block]:
    return Block.objects.filter(source__removed_at=None).exclude(complete_in=space)


def is_due() -> bool:
    """Whether there is work that nobody is doing."""
    if not (endpoint := embedder.current()):
        return False
    state = embedder.state_of(endpoint)
    if state.lease_until and state.lease_until > timezone.now():
        return False
    # A problem with nothing left to embed is over, which a worker notes.
    space = endpoint.space
    return bool(state.batch_problem) or blocks_left(space).exists() or tools_left(space).exists()


def work(should_stop: Callable[[], bool] = lambda: False) -> None:
    """Safe to call from many workers at once: only one of them gets the lease."""
    lease = None
    while (endpoint := embedder.current()) and (lease := renewed(endpoint, lease)):
        try:
            has_more = not should_stop() and (some_tools(endpoint) or some_passages(endpoint))
        except Failure as failure:
            retry_at = timezone.now() + RETRY_AFTER
            embedder.note(endpoint, batch_problem=str(failure), lease_until=retry_at)
            return
        if not has_more:
            embedder.note(endpoint, batch_problem="", lease_until=None)
            return
        if embedder.state_of(endpoint).batch_problem:
            embedder.note(endpoint, batch_problem="")


def renewed(endpoint: Endpoint, ours: datetime | None) -> datetime | None:
    """The new end of the lease, which also tells whose it is, or None if another worker has it."""
    with transaction.atomic():
        state, now = embedder.locked_state(endpoint), timezone.now()
        if state.lease_until and state.lease_until != ours and state.lease_until > now:
            return None
        state.lease_until = now + LEASE
        state.save()
        return state.lease_until


def embedded(endpoint: Endpoint, texts: list[str]) -> list[bytes]:
    threads.release_connection()
    answer = endpoint.for_passages(texts, embedder.REQUEST_SECONDS)
    return list(map(vectors.packed, embedder.accept(endpoint, answer)))


def some_tools(endpoint: Endpoint) -> bool:
    space = endpoint.space
    if not (versions := list(tools_left(space).order_by("pk")[: endpoint.batch_size])):
        return False
    made = embedded(endpoint, [tools.text_of(one.definition) for one in versions])
    rows = [
        ToolVector(version=version, space=space, vector=vector)
        for version, vector in zip(versions, made, strict=True)
    ]
    with transaction.atomic():
        ToolVector.objects.bulk_create(
            rows,
            update_conflicts=True,
            update_fields=["space", "vector"],
            unique_fields=["version"],
        )
    return True


def some_passages(endpoint: Endpoint) -> bool:
    space = endpoint.space
    if not (block := blocks_left(space).defer("sketch").order_by("pk").first()):
        return False
    left = block.passages.exclude(space=space).order_by("place")[: endpoint.batch_size]
    if rows := list(left.values_list("pk", "title", "heading", "text")):
        made = embedded(endpoint, [index.whole_text(*said) for _, *said in rows])
        saved = [(space, vector, row[0]) for row, vector in zip(rows, made, strict=True)]
        with index.locked(block.source_id):
            index.run_for_each(SAVE_VECTOR, saved)
            # It may have been complete for an earlier model, which may come back.
            Block.objects.filter(pk=block.pk).update(complete_in="")
    else:
        finish(block, space)
    return True


def finish(block: Block, space: str) -> None:
    """Sketch the block's vectors. It is complete unless a passage came or went meanwhile."""
    present = Passage.objects.filter(block=block, space=space).order_by("place")
    if not (stored := dict(present.values_list("place", "vector"))):
        return
    sketch = vectors.Sketch.of(stored).packed()
    row = Block.objects.filter(pk=block.pk)
    with index.locked(block.source_id):
        row.update(sketch=sketch, sketch_space=space, sketch_digest=sha256(sketch).hexdigest())
        row.filter(lengths=block.lengths).update(complete_in=space)


def progress(space: str) -> tuple[int, int]:
    """How many passages and tools are still to be embedded."""
    passages = Passage.objects.filter(block__in=blocks_left(space)).exclude(space=space)
    return passages.count(), tools_left(space).count()
