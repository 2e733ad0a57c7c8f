"""Times one feature at a small size, at a usual one, and at ten times that."""

import os
import statistics
import sys
import time

RUNS = 3


def _cpu_seconds():
    """This process's, and that of the commands that it has waited for."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def _median_milliseconds(prepare, size, runs):
    waits, cpus = [], []
    for _ in range(runs):
        action = prepare(size)
        began, began_cpu = time.perf_counter(), _cpu_seconds()
        action()
        waits.append(time.perf_counter() - began)
        cpus.append(_cpu_seconds() - began_cpu)
    return statistics.median(waits) * 1000, statistics.median(cpus) * 1000


def is_wanted(name):
    """Whether the command line names this row, or names none."""
    return all(word.casefold() in name.casefold() for word in sys.argv[1:])


def measure(feature, way, unit, small, usual, prepare, runs=RUNS):
    """Print a row of the table. `prepare(size)` is not timed, and returns what is.

    The action must assert that it did the work, since a refusal is quick too.
    """
    if not is_wanted(f"{feature} {way}"):
        return
    sizes = [small, usual, usual * 10]
    waits, cpus = zip(*(_median_milliseconds(prepare, size, runs) for size in sizes), strict=True)
    cells = [
        feature,
        way,
        f"{', '.join(f'{size:,}' for size in sizes)} {unit}",
        *(f"{wait:,.0f}" for wait in waits),
        f"CPU {', '.join(f'{cpu:,.0f}' for cpu in cpus)}",
    ]
    print(f"| {' | '.join(cells)} |", flush=True)
