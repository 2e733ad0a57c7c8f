import threading

import pytest
from django.db import transaction
from django.utils import translation

from tests.support.waiting import until
from tools_admin.lib import threads
from tools_admin.models import User


@pytest.fixture(autouse=True)
def no_idle_threads(monkeypatch):
    monkeypatch.setattr(threads, "idle", [])


def test_a_thread_is_used_again_without_the_last_calls_language():
    first = threads.in_background(lambda: translation.activate("ru") or threading.current_thread())
    until(lambda: threads.idle)
    second = threads.in_background(lambda: (threading.current_thread(), translation.get_language()))
    assert second.result(5) == (first.result(), "en")


def test_calls_that_hang_hold_up_neither_others_nor_the_exit():
    released = threading.Event()
    hanging = [threads.in_background(released.wait, 30) for _ in range(2 * threads.MOST_IDLE)]
    assert threads.in_background(threading.current_thread).result(5).daemon
    released.set()
    assert all(one.result(5) for one in hanging)


@pytest.mark.django_db(transaction=True)
def test_a_transaction_that_a_call_leaves_open_does_not_reach_the_next():
    def leave_open():
        transaction.atomic().__enter__()
        User.objects.create(username="half")
        return threading.current_thread()

    thread = threads.in_background(leave_open).result(5)
    until(lambda: threads.idle or not thread.is_alive())
    assert threads.in_background(User.objects.filter(username="half").count).result(5) == 0
