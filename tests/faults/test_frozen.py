"""A process that stops in mid-transaction, and keeps its connection open."""

import os

import pytest

from tests.support import catalogs
from tests.support.scripted import say
from tests.support.site import SEVERAL, Site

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
