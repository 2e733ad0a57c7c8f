"""Handing work to Celery. A task gets an id and nothing else."""

import logging
from uuid import UUID

from celery import current_app
from django.db import transaction

logger = logging.getLogger(__name__)

RUN_TURN = "agentsite.run_turn"
RUN_CALL = "agentsite.run_call"
NOTIFY = "agentsite.notify"
REHEARSE = "agentsite.rehearse"


def send(task: str, key: str, delay: float = 0) -> None:
    try:
        current_app.send_task(task, [key], countdown=delay or None, retry=False)
    except Exception as error:
        logger.warning("The broker took no task, so the sweeper will send it again: %s", error)


def on_commit(task: str, key: int | UUID, delay: float = 0) -> None:
    transaction.on_commit(lambda: send(task, str(key), delay))
