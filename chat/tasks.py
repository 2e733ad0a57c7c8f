from collections.abc import Callable
from typing import Any
from uuid import UUID

from celery import shared_task
from django.conf import settings

from chat.engine import runner, tool_step
from chat.runtime import dispatch, process
from chat.runtime.fair_share import shares
from chat.scenarios import suggestions, worker
from tools_admin.search import backlog


def task(name: str) -> Callable[[Callable[[str], None]], Any]:
    """A Celery task that a draining process waits for, but does not begin."""

    def register(work: Callable[[str], None]) -> Any:
        @shared_task(name=name)
        def run(key: str) -> None:
            with process.busy():
                if not process.draining.is_set():
                    work(key)
                elif settings.REDIS_URL:  # With no other worker, the next start finds the work.
                    dispatch.send(name, key)

        return run

    return register


@task(dispatch.RUN_TURN)
def run_turn(key: str) -> None:
    """Run the turn, and then those that were put aside to leave room for other users."""
    turn: int | None = int(key)
    while turn:
        before = process.current_turn.set(turn)
        try:
            runner.run_turn(turn)
        finally:
            process.current_turn.reset(before)
        turn = shares.next_turn()
        # With every other thread taken, others may be waiting in the broker, and go first.
        while turn and (shares.free_threads() <= 1 or process.draining.is_set()):
            dispatch.send(dispatch.RUN_TURN, str(turn))
            turn = shares.next_turn() if process.draining.is_set() else None


@task(dispatch.EMBED)
def embed(key: str) -> None:
    backlog.work(process.draining.is_set)


@task(dispatch.RUN_CALL)
def run_call(key: str) -> None:
    tool_step.run_alone(UUID(key))


@task(dispatch.REHEARSE)
def rehearse(key: str) -> None:
    worker.take_one()


@task(dispatch.SUGGEST)
def suggest(key: str) -> None:
    suggestions.perform(int(key))
