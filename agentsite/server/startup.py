"""Bringing the data folder, the database and the catalog up to date before any command."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings
from django.db import OperationalError, connection
from filelock import FileLock

from agentsite.server import key_check, schema
from chat.billing import budgets
from tools_admin.access import roles, sensitive_attributes
from tools_admin.catalog import sync_python, sync_sources

TRY_LOCK = f"SELECT pg_try_advisory_xact_lock({0xA6E27})"


def prepare(*, check_keys: bool) -> None:
    with one_process_at_a_time():
        schema.migrate()
        if check_keys:
            key_check.check()
            roles.ensure_roles()
            budgets.ensure_default()
            sensitive_attributes.mask_history()
            sync_sources.heed_stored_listings()


def load_python_tools() -> None:
    for module in settings.AGENTSITE_TOOL_MODULES:
        sync_python.sync(module)


@contextmanager
def one_process_at_a_time() -> Iterator[None]:
    if connection.vendor == "sqlite":
        with FileLock(settings.AGENTSITE_DATA_DIR / "setup.lock", mode=0o600):
            Path(connection.settings_dict["NAME"]).touch(mode=0o600)
            with connection.cursor() as cursor:
                cursor.execute("PRAGMA journal_mode=WAL")
            yield
        return
    import psycopg  # It is slow to import.

    try:  # Outside the pool, which would retry for half a minute and then hide the cause.
        own = psycopg.connect(**connection.get_connection_params())
    except psycopg.OperationalError as error:
        raise OperationalError(str(error).splitlines()[0]) from error
    # The lock is a transaction's, since PgBouncer lends a session for no longer. A process that
    # waited inside one could take the session that the holder needs for its work.
    with own:
        while own.execute(TRY_LOCK).fetchone() != (True,):
            own.rollback()
            time.sleep(0.1)
        own.execute("SET LOCAL idle_in_transaction_session_timeout=0")
        yield
