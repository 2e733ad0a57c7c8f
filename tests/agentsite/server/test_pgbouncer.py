"""A whole site behind the real PgBouncer in transaction mode, with an ordinary DATABASE_URL."""

import os
import shutil
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import psycopg
import pytest

from tests.support import catalogs, needs
from tests.support.scripted import calls, say
from tests.support.site import SEVERAL, Site
from tests.support.waiting import until

pytestmark = pytest.mark.services

# Sessions are wiped after each transaction, so whatever relies on one fails every time.
CONFIGURATION = """
[databases]
* = host={server.hostname} port={server.port}
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = {port}
unix_socket_dir =
auth_type = trust
auth_file = {users}
pool_mode = transaction
default_pool_size = 2
server_reset_query_always = 1
"""
IDLE_LIMIT = """
from django.db import connection, transaction
with transaction.atomic(), connection.cursor() as cursor:
    print(cursor.execute("SHOW idle_in_transaction_session_timeout").fetchone()[0])
"""


@pytest.fixture
def behind_pgbouncer(tmp_path):
    program = shutil.which("pgbouncer") or shutil.which("pgbouncer", path="/usr/sbin")
    server = urlsplit(needs.variable("AGENTSITE_TEST_DATABASE_URL", "a PostgreSQL server"))
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    users, configuration, log = (tmp_path / name for name in ["users", "pgbouncer.ini", "output"])
    users.write_text(f'"{server.username}" "{server.password or ""}"\n')
    configuration.write_text(CONFIGURATION.format(server=server, port=port, users=users))
    command = [program or needs.missing("needs PgBouncer"), configuration]
    if os.getuid() == 0:  # It refuses to stay root.
        command += ["--user", "nobody"]

    def connect(site):
        site.migrates_itself = True
        site.env["DATABASE_URL"] = f"postgres://{server.username}@127.0.0.1:{port}/{site.database}"
        return site

    with log.open("w") as output, subprocess.Popen(command, stderr=output) as process:
        try:
            until(lambda: "process up" in log.read_text() or process.poll() is not None)
            assert process.poll() is None, log.read_text()
            yield connect
        finally:
            process.kill()


def test_a_site_is_set_up_used_backed_up_and_restored(tmp_path, behind_pgbouncer, model, service):
    with behind_pgbouncer(Site(tmp_path, model.url, SEVERAL)) as site:
        # More processes wait to migrate than PgBouncer has sessions.
        with ThreadPoolExecutor() as pool:
            starting = [
                pool.submit(site.add_user, "approver", "--staff", "--group", "Approvers"),
                pool.submit(site.import_catalog, catalogs.shop(service.url)),
                pool.submit(site.run, "audit", "verify"),
            ]
        approver, *_ = [one.result() for one in starting]
        customer = site.add_user("customer", "--group", "customers", "--attr", "customer_id=C-1")
        site.start()
        model.script(calls(("refund", {"order_id": "A-1", "amount": 5})), say("Refunded."))
        conversation = customer.say("Refund A-1.")
        customer.wait_for(conversation, "waiting")
        approver.approve_the_only_request()
        assert customer.wait_for(conversation, "idle")["messages"][-1]["text"] == "Refunded."
        assert len(service.ledger) == 1
        assert site.run("shell", "-v0", "-c", IDLE_LIMIT).stdout.strip() == "30s"
        site.run("backup", "site.backup")
        assert "Traceback" not in site.all_output

    with behind_pgbouncer(Site(tmp_path, model.url, SEVERAL)) as restored:
        restored.run("restore", "site.backup")
        assert "intact" in restored.run("audit", "verify").stdout
        with psycopg.connect(restored.env["DATABASE_URL"]) as database:
            assert database.execute("SELECT status FROM chat_call").fetchall() == [("done",)]
