"""Measures this tree, the released commit and other frameworks side by side.

With no part named, it runs those that have a target. See docs/performance.md.
"""

import argparse
import asyncio
import resource
import sys
import time
import traceback

from tests.benchmarks.speed import (
    embedding,
    extras,
    gateway_reads,
    inbox,
    mcp_sessions,
    report,
    rig,
    targets,
)

# After memory is read, and before the last part imports its big catalog.
OTHERS = [*embedding.PARTS, *mcp_sessions.PARTS, *gateway_reads.PARTS, *inbox.PARTS]
WITH_TARGETS = [*targets.PARTS[:-1], *OTHERS, targets.PARTS[-1]]
PARTS = {part.__name__: part for part in [*WITH_TARGETS, *extras.PARTS]}


def main():
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--smoke", action="store_true", help="tiny sizes, to see that it runs")
    parser.add_argument("--peers", action="store_true", help="more peers than LangGraph, in cpu")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part called {', '.join(unknown)}")
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    broken = []
    with rig.Bench(options.smoke, options.peers) as bench:
        for part in [PARTS[name] for name in options.parts] or WITH_TARGETS:
            print(f"\n{part.__name__}: {part.__doc__.splitlines()[0]}", flush=True)
            began = time.monotonic()
            try:
                asyncio.run(part(bench))
            except Exception:  # The other parts' figures are still worth having.
                traceback.print_exc()
                broken.append(part.__name__)
            print(f"    ({time.monotonic() - began:.0f} s)")
        print("", *report.verdicts, sep="\n")
    if options.smoke:
        print("These sizes are too small for the figures to mean anything.")
    if broken:
        sys.exit(f"These parts broke: {', '.join(broken)}.")


main()
