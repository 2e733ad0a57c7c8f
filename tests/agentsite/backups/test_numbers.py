"""A backup keeps the digits of numbers."""

import pytest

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
