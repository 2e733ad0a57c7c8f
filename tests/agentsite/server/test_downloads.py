"""A download from a real server, by a caller who is slow or leaves."""

import httpx2
import pytest

from tests.support.accounts import PASSWORD, link_in
from tests.support.visitor import Visitor

pytestmark = pytest.mark.slow

# 60 MB, which is more than the buffers of a connection hold.
FILL_THE_LOG = """
from audit import log
with log.exclusive():
    for number in range(1200):
        log.record("test.noted", log.SYSTEM, "", {"filler": f"{number:050000}"})
"""


def test_an_export_is_made_no_faster_than_it_is_read(site):
    site.start()
    link = link_in(site.run("adduser", "auditor", "--staff", "--group", "Auditors").stdout)
    site.run("shell", "-c", FILL_THE_LOG)
    with Visitor(site.url) as auditor:
        auditor.submit(auditor.get(link), new_password1=PASSWORD, new_password2=PASSWORD)
        auditor.cookies.clear()
        auditor.sign_in("auditor")
        with auditor.stream("GET", "/admin/audit/export.jsonl") as given_up:
            assert next(given_up.iter_bytes())
        with auditor.stream("GET", "/admin/audit/export.jsonl") as export:
            site.run("audit", "export")  # Time enough for the server to run to the end.
            site.run("adduser", "latecomer")
            assert b"latecomer" in export.read()
    assert httpx2.get(f"{site.url}/healthz").status_code == 200
    assert "Traceback" not in site.all_output
