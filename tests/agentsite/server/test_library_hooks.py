"""The undocumented hooks that the server uses. If one moves, mend it before raising its bound."""

import inspect
import subprocess
import sys
import threading

import kombu
from celery.worker.consumer import Consumer

from agentsite.server import memory_broker

# Importing Daphne's server installs Twisted's reactor, so it has a process of its own.
DAPHNES_HOOKS = """
import inspect
from daphne.server import Server
for name in ["handle_reply", "listen_success", "listen_error"]:
    assert f"self.{name}" in inspect.getsource(Server), name
    print(len(inspect.signature(getattr(Server, name)).parameters))
"""


def test_daphne_calls_the_methods_that_are_overridden():
    assert (
        subprocess.check_output([sys.executable, "-c", DAPHNES_HOOKS]).split() == b"3 2 2".split()
    )


def test_celerys_consumer_can_be_told_to_leave_a_queue():
    inspect.signature(Consumer.call_soon).bind("consumer", print, "queue")
    assert list(inspect.signature(Consumer.cancel_task_queue).parameters) == ["self", "queue"]


def test_a_task_wakes_the_worker_that_waits_for_one():
    with kombu.Connection(transport=memory_broker.Transport) as broker:
        queue, received = kombu.Queue("waking", routing_key="waking"), []
        with broker.Consumer(queue, callbacks=[lambda body, _: received.append(body)], no_ack=True):
            threading.Timer(0.05, broker.Producer().publish, ["task", "waking"]).start()
            while not received:
                broker.drain_events(timeout=10)  # It raises unless it is woken.
    assert received == ["task"]
