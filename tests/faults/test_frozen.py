"""A process that stops in mid-transaction, and keeps its connection open."""

import os
import time

import httpx2
import psycopg
import pytest

from tests.support import catalogs
from tests.support.scripted import say
from tests.support.site import SEVERAL, Site

POOL_SIZE, DAPHNES_PATIENCE_SECONDS = 10, 10
FREEZE_HOLDING_THE_LOG = """
import os, signal
from audit import log
with log.exclusive():
    os.kill(os.getpid(), signal.SIGSTOP)
"""


@pytest.mark.services
def test_a_frozen_process_does_not_hold_up_the_others_for_ever(tmp_path, model, service):
    with Site(tmp_path, model.url, SEVERAL, AGENTSITE_LEASE_SECONDS="3") as site:
        site.import_catalog(catalogs.shop(service.url))
        customer = site.add_user("customer", "--group", "customers")
        site.start()
        model.respond_with(lambda body: say("Hello."))
        frozen = site.spawn("shell", "-c", FREEZE_HOLDING_THE_LOG)
        assert os.WIFSTOPPED(os.waitpid(frozen.pid, os.WUNTRACED)[1])

        state = customer.wait_for(customer.say("Hello?"), "idle", 60)

        assert state["messages"][-1]["text"] == "Hello."


@pytest.mark.services
def test_callers_who_give_up_take_no_database_connection_with_them(tmp_path, model, service):
    with Site(tmp_path, model.url, SEVERAL) as site:
        site.import_catalog(catalogs.shop(service.url))
        customer = site.add_user("customer", "--group", "customers")
        site.start()
        model.respond_with(lambda body: say("Hello."))
        path = f"/conversations/{customer.post('/conversations', agent='support')['id']}"
        with psycopg.connect(site.env["DATABASE_URL"]) as holder:
            holder.execute("SELECT * FROM chat_conversation FOR UPDATE")
            for _ in range(POOL_SIZE):
                with pytest.raises(httpx2.TimeoutException):
                    customer.client.post(f"{site.url}/api{path}/stop", timeout=0.3)
            time.sleep(DAPHNES_PATIENCE_SECONDS + 4)
            assert "took too long to shut down" in site.output

        assert customer.wait_for(customer.say("Hello?"), "idle")["messages"][-1]["text"] == "Hello."
