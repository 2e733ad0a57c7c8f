"""Running scenarios from the command line, with progress and a summary."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import wait

from django.conf import settings

from audit import log
from chat.billing import spending
from chat.models import OPEN_ATTEMPT, Attempt, Run
from chat.runtime import process
from chat.scenarios import recordings, report, runs, worker
from tools_admin.lib import threads

LOOK_SECONDS = 0.2


def follow(
    run: Run, recording_store: recordings.RecordingStore, say: Callable[[str], None]
) -> None:
    """Work on the run and report each attempt, until the run has ended. Ctrl-C cancels it."""
    total, renewed_at = run.attempts.count(), time.monotonic()
    told: set[int] = set()
    lanes = [
        threads.in_background(work, run, recording_store)
        for _ in range(1 if run.is_replay else run.lanes)
    ]
    try:
        while True:
            finished, working = wait(lanes, LOOK_SECONDS, "FIRST_EXCEPTION")
            for lane in finished:
                lane.result()
            ended = set(run.attempts.exclude(status__in=OPEN_ATTEMPT).values_list("pk", flat=True))
            for attempt in report.light(run.attempts.filter(pk__in=ended - told)):
                told.add(attempt.pk)
                say(f"[{len(told)}/{total}] {outcome_of(attempt, run)}")
            if not working:
                return
            if time.monotonic() - renewed_at >= process.renewal_seconds():
                process.update(Run.objects.filter(pk=run.pk), lease_until=process.lease_end())
                renewed_at = time.monotonic()
    finally:
        runs.cancel(log.COMMAND_LINE, run)


def outcome_of(attempt: Attempt, run: Run) -> str:
    model = f" ({run.sides[attempt.side]['model'] or 'live'})" if len(run.sides) > 1 else ""
    problem = f": {attempt.why_not}" if attempt.problem else ""
    return f"{attempt.status:<6} {attempt.scenario}{model}{problem}"


def work(run: Run, recording_store: recordings.RecordingStore) -> None:
    while True:
        if attempt := worker.claim(run):
            worker.perform(attempt, recording_store)
        elif run.attempts.filter(status__in=OPEN_ATTEMPT).exists():
            threads.release_connection()
            time.sleep(LOOK_SECONDS)
        else:
            return


def summary(run: Run, results: report.Report) -> Iterator[str]:
    for number, side in enumerate(run.sides):
        facts = results.summary(number)
        flaky = [row for row in results.rows if row.sides[number].verdict == "flaky"]
        line = f"{facts['always']} of {facts['scenarios']} passed"
        if run.repeat > 1:
            line += f" all {run.repeat} times (pass^{run.repeat} {facts['pass_k']:.1f}%,"
            line += f" pass^1 {facts['pass_1']:.1f}%)"
        cost = f"{facts['cost'] / spending.BILLION:.4f} {settings.AGENTSITE_CURRENCY}"
        line += f". Tokens: {'about ' if facts['is_estimate'] else ''}{facts['tokens']:,}."
        line += f" Cost: {'unknown' if facts['unpriced'] else cost}."
        yield f"{side['model'] or 'live'}: {line}" if len(run.sides) > 1 else line
        yield from (f"  flaky: {row.scenario}" for row in flaky)
    for verdict in ["broke", "fixed"]:
        yield from (f"  {verdict}: {name}" for name in results.names(verdict))
