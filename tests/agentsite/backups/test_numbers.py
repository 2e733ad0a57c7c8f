"""A backup keeps the digits of numbers."""

import math
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from agentsite.backups import dump
from audit.lib.numbers import Exact
from tests.agentsite.backups.test_restore import lose_and_restore
from tests.support import catalogs
from tests.support.scripted import calls, say

pytestmark = pytest.mark.slow


def test_a_waiting_refund_is_for_the_same_amount_after_a_move(site, model, service):
    site.import_catalog(catalogs.shop(service.url))
    customer = site.add_user("customer", "--group=customers", "--attr=customer_id=C-1")
    approver = site.add_user("approver", "--group=Approvers", "--staff")
    site.start()
    model.script(calls(("refund", '{"order_id": "A-1", "amount": 90071992547409.93}')), say("Ok."))
    customer.wait_for(customer.say("Refund A-1"), "waiting")
    site.run("backup", "site.backup")
    lose_and_restore(site, "--planned-move")
    assert "90071992547409.93" in approver.client.get(f"{site.url}/api/approvals").text


def test_a_row_is_written_without_loss():
    at = datetime(2030, 1, 2, 3, 4, 5, 6, UTC)
    row = (None, True, 2**63 - 1, 0.1, math.inf, Decimal("1.10"), at, b"\0", "я\n", [Exact("4.10")])
    assert dump.written(row).decode() == (
        '[null,true,9223372036854775807,0.1,"inf","1.10",'
        '"2030-01-02T03:04:05.000006+00:00","AA==","я\\n",[4.10]]'
    )
