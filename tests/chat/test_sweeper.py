"""When the sweeper runs each of its jobs."""

from collections import Counter

from chat.sweeper import Schedule


def test_each_job_keeps_its_own_interval():
    ran = []
    schedule = Schedule({lambda: ran.append("quick"): 0, lambda: ran.append("slow"): 60})
    for second in range(0, 122, 2):
        schedule.run_due(second)
    assert Counter(ran) == {"quick": 61, "slow": 3}


def test_a_job_with_more_to_do_runs_in_every_round_until_it_is_done():
    has_more = [True, True, False, False]
    schedule = Schedule({lambda: has_more.pop(0): 60})
    for second in range(10):
        schedule.run_due(second)
    assert has_more == [False]


def test_a_job_that_fails_waits_its_interval_and_stops_no_other(caplog):
    ran = []
    schedule = Schedule({lambda: 1 / 0: 60, lambda: ran.append("other"): 0})
    schedule.run_due(0)
    schedule.run_due(2)
    assert (ran, caplog.messages) == (["other", "other"], ["The sweep failed"])
