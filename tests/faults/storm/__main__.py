"""The command behind `make faults`."""

import argparse
import logging
import os
import shutil
import signal
import sys
import tempfile
from pathlib import Path

from tests.faults.storm import services
from tests.faults.storm.run import ONE_PROCESS, SEVERAL, run

MOST_EXAMPLES = 10
ENDING_SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP]


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.faults.storm")
    parser.add_argument("--setup", choices=[SEVERAL, ONE_PROCESS], help="default: both in turn")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--actions", type=int, default=1000, help="approved actions to reach")
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--customers", type=int, default=12, help="conversations at once")
    parser.add_argument("--only", action="append", metavar="FAULT", help="as the report names it")
    options = vars(parser.parse_args())
    setups = [chosen] if (chosen := options.pop("setup")) else [SEVERAL, ONE_PROCESS]
    data = Path(os.environ.get("AGENTSITE_TEST_DATA", "")) / "tau2_retail"
    if not data.is_dir():
        sys.exit("Set AGENTSITE_TEST_DATA to the folder that holds tau2_retail.")
    if SEVERAL in setups and not services.are_installed():
        sys.exit("Install PostgreSQL and Redis, or pass --setup one.")
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%H:%M:%S")
    logging.getLogger("tests.faults").setLevel(logging.INFO)
    for number in ENDING_SIGNALS:
        signal.signal(number, leave)
    are_clean = [run_and_print(data, setup, options) for setup in setups]
    sys.exit(0 if all(are_clean) else 1)


def leave(*_):
    for number in ENDING_SIGNALS:  # A second Ctrl-C must not cut the cleaning up short.
        signal.signal(number, signal.SIG_IGN)
    sys.exit("Interrupted.")


def run_and_print(data, setup, options):
    folder = Path(tempfile.mkdtemp(prefix="storm-"))
    print(f"\nSetup '{setup}', seed {options['seed']}. Logs are in {folder}", flush=True)
    report = run(data, folder, setup, **options)
    for name, value in report.counts.items():
        if isinstance(value, dict):
            value = "".join(f"\n  {count:>6}  {key}" for key, count in sorted(value.items()))
        print(f"{name}: {value}")
    for name, found in report.breaches.items():
        print(f"{name}: {len(found)}", *found[:MOST_EXAMPLES], sep="\n  ")
    print("No breach." if report.is_clean else "FAILED. The logs are kept.", flush=True)
    if report.is_clean:
        shutil.rmtree(folder)
    return report.is_clean


main()
