"""One user's slow turns leave threads for everyone else."""

import threading

import pytest

from chat.runtime.fair_share import Shares
from tests.support import catalogs
from tests.support.scripted import say
from tests.support.site import ONE_PROCESS, SEVERAL, Site
from tests.support.waiting import until


@pytest.mark.slow
@pytest.mark.parametrize("setup", [ONE_PROCESS, pytest.param(SEVERAL, marks=pytest.mark.services)])
def test_a_user_is_answered_while_another_has_more_slow_turns_than_there_are_threads(
    tmp_path, model, service, setup
):
    released = threading.Event()
    model.respond_with(
        lambda body: say(released, "Late.") if "Slow" in str(body["messages"]) else say("Hello.")
    )
    with Site(tmp_path, model.url, setup, AGENTSITE_WORKER_THREADS="8") as site:
        site.start().import_catalog(catalogs.shop(service.url))
        greedy, other = (site.add_user(name, "--group", "customers") for name in ["a", "b"])
        slow = [greedy.say("Slow") for _ in range(12)]
        until(lambda: len(model.requests) == 4)
        assert other.wait_for(other.say("Hi"), "idle", 15)["messages"][-1]["text"] == "Hello."
        until(lambda: "waiting its turn" in greedy.get(f"/conversations/{slow[-1]}")["progress"])
        released.set()
        for one in slow:
            assert greedy.wait_for(one, "idle", 15)["messages"][-1]["text"] == "Late."
        assert len(model.requests) == 13


def test_busy_users_end_up_level_and_leave_room_for_newcomers(settings):
    settings.CELERY_WORKER_CONCURRENCY = 64
    shares, running = Shares(), []
    for user in [1, 2, 3]:
        running += [user for n in range(200) if shares.take(user, user * 1000 + n)]
    assert shares.running == {1: 32, 2: 16, 3: 1}
    for _ in range(100):
        shares.give_back(running.pop(0))
        if turn := shares.next_turn():
            assert shares.take(turn // 1000, turn)
            running.append(turn // 1000)
    assert shares.running == {1: 16, 2: 16, 3: 16}
