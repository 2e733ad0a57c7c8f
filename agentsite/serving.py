"""The long-running parts: Daphne, the Celery worker and the sweeper."""

import os
import signal
import sys
import threading
from collections.abc import Callable
from typing import Any

from django.core.management import CommandError

from agentsite.celery import app
from chat import events, process, sweeper
from chat.providers import choosing
from tools_admin import background

WIND_DOWN_SECONDS = 1


def exit_on_signals() -> None:
    def leave(*_: Any) -> None:
        process.wind_down(WIND_DOWN_SECONDS)
        # Not sys.exit, which would wait for threads that are blocked on a model or a tool.
        os._exit(0)

    signal.signal(signal.SIGINT, leave)
    signal.signal(signal.SIGTERM, leave)


def start_worker() -> None:
    worker = app.WorkController(
        pool_cls="threads", without_heartbeat=True, without_mingle=True, without_gossip=True
    )

    def work() -> None:
        worker.start()
        # A process that looks alive but does no work is worse than one that gets restarted.
        print("The Celery worker stopped unexpectedly.", file=sys.stderr, flush=True)
        os._exit(1)

    threading.Thread(target=work, daemon=True).start()
    threading.Thread(target=sweeper.sweep_forever, daemon=True).start()
    sweeper.resend_queued()
    choosing.warm_up()
    background.release_connection()


def serve(host: str, port: int, on_listening: Callable[[int], None]) -> None:
    # Importing Daphne installs Twisted's reactor, which no other command wants.
    from daphne import server
    from daphne.endpoints import build_endpoint_description_strings

    from agentsite.asgi import application

    class Server(server.Server):
        def listen_success(self, listener: Any) -> None:
            bound.append(listener.getHost().port)

        def listen_error(self, failure: Any) -> None:
            cause = getattr(failure.value, "socketError", failure.value)
            problems.append(getattr(cause, "strerror", None) or str(cause))

    def ready() -> None:
        if problems:
            raise CommandError(f"Cannot listen on {host}:{port}: {problems[0]}.")
        on_listening(bound[0])

    bound: list[int] = []
    problems: list[str] = []
    events.send_from(server.twisted_loop)
    endpoints = build_endpoint_description_strings(host=host, port=port)
    Server(application, endpoints, signal_handlers=False, ready_callable=ready).run()
