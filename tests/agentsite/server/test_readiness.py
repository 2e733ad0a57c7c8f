"""A site that cannot store a message is not ready, though it is alive."""

from contextlib import ExitStack

import httpx2
import psycopg
import pytest

from tests.faults.storm.disk import Disk
from tests.support.site import SEVERAL, Site
from tests.support.waiting import until


def ask(site, probe="readyz"):
    return httpx2.get(f"{site.url}/{probe}", timeout=30)


def test_a_full_disk(tmp_path, model):
    with ExitStack() as cleanup:
        disk = Disk(cleanup, tmp_path / "data")
        site = cleanup.enter_context(Site(tmp_path, model.url)).start()
        with disk.full(site.server.pid) as fill:

            def refusal():
                fill()
                return (answer := ask(site)).status_code == 503 and answer.text

            assert "disk is full" in until(refusal, 20)
            assert ask(site, "livez").status_code == 200
        assert ask(site).status_code == 200


@pytest.mark.services
def test_a_read_only_postgresql(tmp_path, model):
    with Site(tmp_path, model.url, SEVERAL) as site:
        assert ask(site.start()).status_code == 200
        with psycopg.connect(site.env["DATABASE_URL"], autocommit=True) as database:
            tables = "SELECT count(*) FROM pg_class WHERE relname LIKE 'readiness%'"
            assert database.execute(tables).fetchone() == (0,)
            database.execute(f"ALTER DATABASE {site.database} SET default_transaction_read_only=on")
            database.execute(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
                "WHERE datname = current_database() AND pid != pg_backend_pid()"
            )
        until(lambda: "read-only" in ask(site).text, 40)
