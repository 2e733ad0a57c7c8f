"""Real processes, killed without warning."""

import pytest

from tests.support import catalogs
from tests.support.scripted import calls, say
from tests.support.waiting import until

pytestmark = pytest.mark.slow


def refund(order):
    return calls(("refund", {"order_id": order, "amount": 20}))


def test_an_approval_survives_a_kill_and_a_call_in_flight_is_not_sent_twice(
    each_site, model, service
):
    site = each_site
    site.env["AGENTSITE_LEASE_SECONDS"] = "3"
    site.import_catalog(catalogs.shop(service.url))
    customer = site.add_user("customer", "--group", "customers", "--attr", "customer_id=C-1")
    approver = site.add_user("approver", "--group", "Approvers", "--staff")
    site.start()
    model.script(refund("A-1"), refund("A-2"))
    service.hang()
    in_flight = customer.say("Refund A-1")
    customer.wait_for(in_flight, "waiting")
    approver.approve_the_only_request()
    until(lambda: service.ledger)
    waiting = customer.say("Refund A-2")
    customer.wait_for(waiting, "waiting")

    site.kill()
    service.released.set()
    model.respond_with(lambda body: say("Finished."))
    site.start()
    approver.approve_the_only_request()
    assert customer.wait_for(waiting, "idle")["calls"][0]["status"] == "done"
    assert customer.wait_for(in_flight, "idle")["calls"][0]["status"] == "unknown"
    assert [request.body["order_id"] for request in service.ledger] == ["A-1", "A-2"]

    site.run("audit", "verify")
    stored = b"".join(path.read_bytes() for path in site.data.iterdir()).decode("latin-1")
    assert catalogs.TOKEN not in stored + site.all_output + site.run("audit", "export").stdout
    assert "Traceback" not in site.all_output
