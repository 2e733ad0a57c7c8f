"""Handing work to Celery. A task gets an id and nothing else."""

import logging
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.utils.module_loading import import_string

logger = logging.getLogger(__name__)

RUN_TURN = "agentsite.run_turn"
RUN_CALL = "agentsite.run_call"
EMBED = "agentsite.embed"
REHEARSE = "agentsite.rehearse"
SUGGEST = "agentsite.suggest"
INDEX_DOCUMENTS = "agentsite.index_documents"
# Celery would otherwise prepare for a result, and describe the arguments for monitors.
OPTIONS: dict[str, Any] = {"retry": False, "ignore_result": True, "argsrepr": "", "kwargsrepr": ""}


def send(task: str, key: str, delay: float = 0) -> None:
    app = import_string(settings.TASK_APP)  # Celery is slow to import, and few commands use it.
    try:
        app.send_task(task, [key], countdown=delay or None, **OPTIONS)
    except Exception as error:
        logger.warning("The broker took no task, so the sweeper will send it again: %s", error)


def on_commit(task: str, key: int | UUID, delay: float = 0) -> None:
    transaction.on_commit(lambda: send(task, str(key), delay))
