"""Real processes that start together and are stopped in the middle of their work."""

import json
import threading

import httpx2
import pytest

from tests.support import catalogs
from tests.support.scripted import calls, say
from tests.support.site import SEVERAL, Site
from tests.support.waiting import until

pytestmark = pytest.mark.slow

NOTE = calls(("add_note", {"text": "planted argument"}))


def customer_of(site, service):
    # A lease longer than any test waits, so that nothing is mended by the sweeper.
    site.env["AGENTSITE_LEASE_SECONDS"] = "600"
    site.import_catalog(catalogs.shop(service.url, add_note={"rules": [{"then": "run"}]}))
    return site.add_user("customer", "--group", "customers", "--attr", "customer_id=C-1")


def status_of(site, path):
    return httpx2.get(f"{site.url}/{path}", timeout=30).status_code


def test_processes_that_start_together_migrate_once_and_share_keys(each_site):
    site, each_site.migrates_itself = each_site, True
    starting = [site.spawn("adduser", f"user{number}") for number in range(3)]
    assert [process.wait(120) for process in starting] == [0] * 3, site.all_output
    assert "intact" in site.run("audit", "verify").stdout
    if site.database:
        refused = site.run("worker", check=False, AGENTSITE_DATA_DIR="elsewhere")
        assert (refused.returncode, "another secret.key" in refused.stderr) == (1, True)


def test_sigterm_waits_for_a_change_and_hands_back_a_slow_answer(site, model, service):
    customer = customer_of(site, service)
    site.env |= {"AGENTSITE_DRAIN_SECONDS": "20", "AGENTSITE_LOG_FORMAT": "json"}
    site.start()
    service.hang()
    quick = threading.Event()
    model.script(NOTE, say("So far", threading.Event()), say("Nearly", quick, " there"))
    changing = customer.say("planted message")
    until(lambda: service.ledger)
    slow = customer.say("Take your time")
    until(lambda: len(model.requests) == 2)
    nearly = customer.say("Be quick")
    until(lambda: len(model.requests) == 3)

    site.server.terminate()
    until(lambda: status_of(site, "readyz") == 503)
    quick.set()
    assert (status_of(site, "healthz"), status_of(site, "livez")) == (503, 200)
    late = customer.say("Anyone there?")
    assert customer.wait_for(nearly, "idle")["messages"][-1]["text"] == "Nearly there"
    until(lambda: "Turns in progress are handed back" in site.output)
    service.released.set()
    assert site.server.wait(30) == 0
    assert len(model.requests) == 3

    lines = [json.loads(line) for line in site.output.splitlines()]
    (ended,) = [line for line in lines if line["message"] == "A turn ended."]
    assert (ended["turn"], ended["conversation"], ended["status"]) == (3, nearly, "done")
    for private in ["planted", "/accounts/password/", catalogs.TOKEN, customer.token, "ran out"]:
        assert private not in site.output

    model.respond_with(lambda body: say("Finished."))
    site.start()
    for conversation in [changing, slow, late]:
        assert customer.wait_for(conversation, "idle")["messages"][-1]["text"] == "Finished."
    assert customer.wait_for(changing, "idle")["calls"][0]["status"] == "done"
    assert len(service.ledger) == 1


@pytest.mark.services
def test_a_draining_worker_leaves_new_work_to_the_others(tmp_path, model, service):
    token = "a-token-for-metrics"

    def has_workers(count):
        page = httpx2.get(f"{site.url}/metrics", headers={"Authorization": f"Bearer {token}"})
        return f"agentsite_workers {count}.0" in page.text

    with Site(tmp_path, model.url, SEVERAL, AGENTSITE_METRICS_TOKEN=token) as site:
        customer = customer_of(site, service)
        site.start()
        service.hang()
        model.script(NOTE)
        changing = customer.say("Note this")
        until(lambda: service.ledger, 60)
        site.spawn("worker")
        until(lambda: has_workers(2), 60)

        site.worker.terminate()
        until(lambda: has_workers(1))
        model.respond_with(lambda body: say("Finished."))
        for conversation in [customer.say("Hello") for _ in range(4)]:
            customer.wait_for(conversation, "idle")
        assert site.worker.poll() is None
        service.released.set()
        assert site.worker.wait(30) == 0
        assert customer.wait_for(changing, "idle")["calls"][0]["status"] == "done"
        assert "Traceback" not in site.all_output
