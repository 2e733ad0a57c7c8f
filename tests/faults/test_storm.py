"""Short seeded runs of `make faults`."""

import pytest

from tests.faults.storm import services
from tests.faults.storm.run import ONE_PROCESS, SEVERAL, run
from tests.support import needs


@pytest.mark.services
@pytest.mark.parametrize(("setup", "kinds"), [(SEVERAL, 22), (ONE_PROCESS, 16)])
def test_the_promises_hold_through_one_fault_of_every_kind(tmp_path, setup, kinds):
    data = needs.public_data("tau2_retail")
    if setup == SEVERAL and not services.are_installed():
        needs.missing("needs PostgreSQL and Redis installed")

    report = run(data, tmp_path, setup, seed=1, actions=10, faults=kinds, customers=8)

    assert {name: found for name, found in report.breaches.items() if found} == {}
    assert len(report.counts["faults by kind"]) == kinds
    assert report.counts["approved actions"] >= 10
    assert report.counts["approved actions by status"]["unknown"] > 0
