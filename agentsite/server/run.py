"""The long-running parts: Daphne, the Celery worker and the sweeper.

Each ends its start with `gc.freeze`. A full collection would otherwise walk all the loaded code,
and hold up every stream meanwhile.
"""

import gc
import os
import sys
import threading
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from django.conf import settings
from django.core.management import CommandError

from agentsite.accounts import submit_once
from agentsite.celery import app
from agentsite.documents import tasks as documents
from agentsite.server import backpressure, heartbeat, shutdown
from agentsite.websites import cleanup
from chat import sweeper
from chat.engine.warm_up import warm_up
from tools_admin.lib import threads
from tools_admin.search import passages
from tools_admin.sources.mcp import pool as mcp_sessions

# What the sweeper does beside its own jobs.
JOBS: dict[sweeper.Job, float] = {
    documents.sweep: sweeper.OFTEN,
    mcp_sessions.close_unwanted: sweeper.OFTEN,
    submit_once.sweep: sweeper.EVERY_MINUTE,
    cleanup.sweep: 10 * sweeper.EVERY_MINUTE,
}


def start_worker() -> None:
    worker = app.WorkController(
        pool_cls="threads", without_heartbeat=True, without_mingle=True, without_gossip=True
    )

    def work() -> None:
        worker.start()
        # A process that looks alive but does no work is worse than one that gets restarted.
        print("The Celery worker stopped unexpectedly.", file=sys.stderr, flush=True)
        os._exit(1)

    def leave_tasks_to_others() -> None:
        consumer = worker.consumer  # type: ignore[attr-defined]
        consumer.call_soon(consumer.cancel_task_queue, settings.CELERY_TASK_DEFAULT_QUEUE)

    if settings.REDIS_URL:
        shutdown.before_draining.append(leave_tasks_to_others)
        threading.Thread(target=heartbeat.beat_until_draining, daemon=True).start()
    threading.Thread(target=work, daemon=True).start()
    threading.Thread(target=sweeper.sweep_forever, args=[JOBS], daemon=True).start()
    sweeper.resend_queued()
    warm_up()
    passages.warm_up()
    threads.release_connection()
    gc.freeze()


def serve(host: str, port: int, on_listening: Callable[[int], None]) -> None:
    # Importing Daphne installs Twisted's reactor, which no other command wants.
    from daphne import server
    from daphne.endpoints import build_endpoint_description_strings

    from agentsite.asgi import application
    from agentsite.server import request_bodies

    class Server(server.Server):
        async def handle_reply(self, protocol: Any, message: dict[str, Any]) -> None:
            is_streaming = message.get("more_body") and protocol.channel
            async with backpressure.paced(protocol) if is_streaming else nullcontext():
                await super().handle_reply(protocol, message)

        def listen_success(self, listener: Any) -> None:
            bound.append(listener.getHost().port)

        def listen_error(self, failure: Any) -> None:
            cause = getattr(failure.value, "socketError", failure.value)
            problems.append(getattr(cause, "strerror", None) or str(cause))

    def ready() -> None:
        if problems:
            raise CommandError(f"Cannot listen on {host}:{port}: {problems[0]}.")
        request_bodies.install(site.http_factory)
        on_listening(bound[0])
        gc.freeze()

    bound: list[int] = []
    problems: list[str] = []
    endpoints = build_endpoint_description_strings(host=host, port=port)
    site = Server(
        shutdown.watching(application), endpoints, signal_handlers=False, ready_callable=ready
    )
    site.run()
