"""The Celery task that indexes documents, and the sweep that sends it again."""

import logging
import threading

from chat.runtime import dispatch, process
from chat.tasks import task
from tools_admin.documents import indexing, library
from tools_admin.lib import threads

logger = logging.getLogger(__name__)

at_work = threading.Lock()


@task(dispatch.INDEX_DOCUMENTS)
def index_documents(_source: str) -> None:
    """It gives Celery's thread straight back. Each process indexes in one thread of its own.

    That thread does whatever is due, for any source.
    """
    if at_work.acquire(blocking=False):
        threads.in_background(work_until_done)


def work_until_done() -> None:
    def is_stopping() -> bool:
        return process.draining.is_set() or process.stopping.is_set()

    try:
        with process.busy():
            while not is_stopping() and indexing.do_next(is_stopping=is_stopping):
                pass
    except Exception:
        logger.exception("Indexing failed, and is left to the sweeper")
    finally:
        at_work.release()


def sweep() -> None:
    """For a lost task, a dead worker, a removed source, and what a command left queued."""
    if not at_work.locked() and library.has_work():
        dispatch.on_commit(dispatch.INDEX_DOCUMENTS, 0)
