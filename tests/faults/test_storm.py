"""Short seeded runs of `make faults`."""

import pytest

from tests.faults.storm import services
from tests.faults.storm.run import ONE_PROCESS, SEVERAL, run
from tests.support import needs

OF_THE_SITE = {
    SEVERAL: ["worker killed", "Daphne paused", "Redis restarted", "PostgreSQL crashed"],
    ONE_PROCESS: ["server killed", "disk full", "restored from a backup"],
}
OF_THE_OTHERS = [
    "model: drops in mid-answer",
    "tool server: drops after acting",
    "tool server: refuses",
    "tool server: fails after a top-up",
    "MCP server: raises after writing",
    "token endpoint: drops after rotating",
]


@pytest.mark.services
@pytest.mark.parametrize("setup", [SEVERAL, ONE_PROCESS])
def test_the_promises_hold_under_faults(tmp_path, setup):
    data = needs.public_data("tau2_retail")
    if setup == SEVERAL and not services.are_installed():
        needs.missing("needs PostgreSQL and Redis installed")
    kinds = [f"site: {kind}" for kind in OF_THE_SITE[setup]] + OF_THE_OTHERS

    report = run(
        data, tmp_path, setup, seed=1, actions=5, faults=len(kinds), customers=4, only=kinds
    )

    assert {name: found for name, found in report.breaches.items() if found} == {}
    assert report.counts["faults by kind"] == dict.fromkeys(kinds, 1)
    assert report.counts["approved actions"] >= 5
    assert report.counts["of those, through the gateway"].total() > 0
    assert report.counts["unknown outcomes settled"]["happened"] >= 3
    assert report.counts["changes that the model asked for again"].total() > 0
    assert (report.counts["conversations that a restore took back"] > 0) == (setup == ONE_PROCESS)
    assert report.counts["approved actions by status"]["done"] > 0
    assert report.counts["their pages compared"] > 0
    assert report.counts["replies by staff"] > 0
    assert report.counts["files downloaded again"].total() > 0
    assert report.counts["refreshes"]["rotated"] > 0
