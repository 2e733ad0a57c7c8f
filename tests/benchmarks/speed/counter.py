"""Counts a process's statements and transactions, in a file that the benchmark reads.

The file is mapped into memory, so that counting adds no system call to what is measured.
"""

import mmap
import os

from django.conf import settings
from django.db.backends.signals import connection_created


def start():
    with (settings.AGENTSITE_DATA_DIR / f"{os.getpid()}.counts").open("w+b") as file:
        file.truncate(16)
        counts = memoryview(mmap.mmap(file.fileno(), 16)).cast("q")

    def count(execute, sql, parameters, many, context):
        database = context["connection"]
        if not sql.startswith("BEGIN"):
            counts[0] += 1 + sql.count("; INSERT")  # Some travel together.
        if database.in_atomic_block and not any(one[1] is ended for one in database.run_on_commit):
            counts[1] += 1
            database.on_commit(ended)
        return execute(sql, parameters, many, context)

    def watch(connection, **_):
        if count not in connection.execute_wrappers:
            connection.execute_wrappers.insert(0, count)

    connection_created.connect(watch, weak=False)


def ended():
    """Waits for the commit of each transaction that has been counted, and so marks it."""
