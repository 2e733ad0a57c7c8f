"""Erasing a busy approver from a big log: python -m tests.benchmarks.big_erasure [EVENTS]

Meanwhile this process writes events, and times how long each has to wait.
"""

import sys
import time
from concurrent.futures import ThreadPoolExecutor

from tests.benchmarks.big_log import EVENTS, big_site, time_command


def main():
    big_site(int(sys.argv[1]) if sys.argv[1:] else EVENTS)
    from audit import log
    from audit.models import Event

    time_command("verify")
    waits = []
    with ThreadPoolExecutor() as pool:
        erasing = pool.submit(time_command, "erase --user approver")
        while not erasing.done():
            began = time.perf_counter()
            log.record("test", log.SYSTEM, "")
            waits.append(time.perf_counter() - began)
            time.sleep(0.02)
    erasing.result()
    amended = Event.objects.exclude(amended_in=None).count()
    print(f"{amended:,} events amended; the longest of {len(waits)} writes took {max(waits):.2f} s")
    time_command("verify")


if __name__ == "__main__":
    main()
