"""All deadlines share one thread."""

from tests.support.waiting import until
from tools_admin.lib.deadline import Deadline


def test_a_short_deadline_passes_beside_a_long_one_and_one_that_was_met_does_not():
    with Deadline(3600) as long:
        with Deadline(0) as first:
            until(lambda: first.has_passed)
        with Deadline(0.2) as met:
            pass
        was_met = not met.has_passed
        with Deadline(0.2) as short:
            until(lambda: short.has_passed)
    assert (long.has_passed, met.has_passed) == (False, not was_met)
