"""Time imports of many operations, and the longest that each holds the database's writer.

python -m tests.benchmarks.big_import [OPERATIONS]
"""

import contextlib
import io
import json
import os
import sys
import time

import django
from django.conf import settings
from django.core.management import call_command
from django.db import connection


def operation(number, about):
    size = {"name": "size", "in": "query", "description": about, "schema": {"type": "integer"}}
    return {"get": {"operationId": f"find{number}", "summary": about, "parameters": [size]}}


def document(count, about):
    paths = {f"/things{number}": operation(number, about) for number in range(count)}
    return {"openapi": "3.0.3", "info": {"title": "Big", "version": "1"}, "paths": paths}


def catalog(count):
    tool = {"source": "big", "description": "Adds a thing.", "grants": ["group:clients"]}
    tools = [
        tool | {"name": f"add{number}", "request": {"method": "POST", "path": f"/things{number}"}}
        for number in range(count)
    ]
    return {"tools": tools}


def timed(title, command, content, *options):
    path = settings.AGENTSITE_DATA_DIR / "big.json"
    path.write_text(json.dumps(content))
    holds = [(0, 0)]

    def watch(execute, sql, *rest):
        outcome = execute(sql, *rest)
        if sql.startswith("BEGIN"):
            began[:] = time.perf_counter(), time.process_time()
        return outcome

    def commit():
        real_commit()
        holds.append((time.perf_counter() - began[0], time.process_time() - began[1]))

    began, started = [], time.process_time()
    real_commit, connection.commit = connection.commit, commit
    with connection.execute_wrapper(watch), contextlib.redirect_stdout(io.StringIO()):
        call_command(command, "import", str(path), *options, stdout=io.StringIO())
    del connection.commit
    wall, cpu = (max(figures) for figures in zip(*holds, strict=True))
    print(
        f"{title}: {time.process_time() - started:.1f} s of CPU; the longest of {len(holds) - 1} "
        f"transactions took {wall:.2f} s, or {cpu:.2f} s of CPU",
        flush=True,
    )


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    connection.settings_dict["OPTIONS"]["init_command"] = "PRAGMA secure_delete=ON"  # As in use.
    call_command("migrate", verbosity=0)
    count = int(sys.argv[1]) if sys.argv[1:] else 5000
    source = ["--source", "big", "--base-url", "https://api.example.com"]
    timed("A new document", "openapi", document(count, "Finds a thing."), *source)
    timed("Every operation changed", "openapi", document(count, "Looks for a thing."), *source)
    timed("A new catalog file", "catalog", catalog(count))
