"""Chooses the database tests to repeat on PostgreSQL, from what they did on SQLite.

Most tests make only statements that others make too. With AGENTSITE_TEST_STATEMENTS set to a new
folder, the run on SQLite notes each test's statements there, and the run on PostgreSQL leaves out
the tests that add none. A test that has no note is always repeated.
"""

import inspect
import json
import os
import re
import threading
import zlib
from functools import cache
from pathlib import Path

import pytest
from django.db import IntegrityError, connection
from django.db.backends.signals import connection_created

ROOT = Path(__file__).parents[2]
PRODUCT = tuple(f"{ROOT / name}/" for name in ["agentsite", "audit", "chat", "tools_admin"])
# They only pass on the statements of their callers.
GO_BETWEENS = (f"{ROOT}/audit/lib/", f"{ROOT}/tools_admin/lib/")
# Its threads are a part of any turn that calls a tool.
TOOL_STEP = f"{ROOT}/chat/engine/tool_step.py"


@cache
def shape_of(sql):
    """The same however many values or rows it lists, and whatever its savepoint is called."""
    return re.sub(r"(\(%s\))(, \1)+", r"\1", re.sub(r"%s(, %s)+|\d+", "%s", sql))


def hazards_in(values):
    """What SQLite takes and PostgreSQL may refuse."""
    for value in values.values() if isinstance(values, dict) else values or ():
        if isinstance(value, str) and ("\0" in value or "\\u0000" in value):
            yield "NUL"
        elif isinstance(value, int) and not -(2**15) <= value < 2**15:
            yield "over 16 bits" if -(2**31) <= value < 2**31 else "over 32 bits"


def places_in_product():
    """The lines that led here, the last first."""
    frame, places, passed = inspect.currentframe(), [], []
    while frame := frame.f_back:
        file = frame.f_code.co_filename
        if file.startswith(GO_BETWEENS):
            passed.append((file, frame.f_lineno))
        elif file.startswith(PRODUCT):
            places.append((file, frame.f_lineno))
    return places or passed


def may_race(sql, places, is_in_a_transaction):
    """Whether it writes beside the test's own thread, or may hold a lock there."""
    is_write = sql.startswith(("INSERT", "UPDATE", "DELETE"))
    if (
        not (is_write or is_in_a_transaction)
        or threading.current_thread() is threading.main_thread()
    ):
        return False
    return not places or places[-1][0] != TOOL_STEP


@cache
def depends_on_data(sql):
    """Each database has its own way to match text and to cut dates."""
    return bool(re.search(r" LIKE |django_\w+\(", sql))


def enough_of(notes):
    """Few and short tests that between them make every statement."""
    left = {test: set(note["statements"]) for test, note in sorted(notes.items())}
    chosen = set()
    while left := {test: new for test, new in left.items() if new}:
        best = max(left, key=lambda test: len(left[test]) / notes[test]["count"])
        chosen.add(best)
        left = {test: new - left[best] for test, new in left.items()}
    return chosen


class Noting:
    """The plugin of the run on SQLite."""

    def __init__(self, folder):
        self.file = folder / f"{os.getpid()}.jsonl"
        self.pytest_runtest_logstart()
        connection_created.connect(self.watch)

    def watch(self, connection, **_):
        if self.note not in connection.execute_wrappers:
            connection.execute_wrappers.insert(0, self.note)

    def note(self, execute, sql, values, many, context):
        places, is_in_a_transaction = places_in_product(), context["connection"].in_atomic_block
        if may_race(sql, places, is_in_a_transaction) or depends_on_data(sql):
            self.always = True
        self.count += 1
        facts = {"in a transaction"} if is_in_a_transaction else set()
        facts.update(() if many else hazards_in(values))
        try:
            return execute(sql, values, many, context)
        except Exception as error:  # On PostgreSQL it also ends the transaction.
            facts.add(type(error).__name__)
            # One statement can break several constraints, and a test may make it by itself.
            self.always |= isinstance(error, IntegrityError)
            raise
        finally:
            if places:
                self.statements.add((places[0], shape_of(sql), *sorted(facts)))

    def pytest_runtest_logstart(self):
        self.statements, self.count, self.always = set(), 1, False

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self, item):
        report = yield
        if report.when == "call" and report.passed and item.get_closest_marker("django_db"):
            note = {
                "statements": [zlib.crc32(repr(one).encode()) for one in self.statements.copy()],
                "count": self.count,
                "always": self.always or bool(item.get_closest_marker("both_databases")),
            }
            with self.file.open("a") as file:
                print(json.dumps([item.nodeid, note]), file=file)
        return report


def needless(notes):
    """The tests without which every statement is still made."""
    made = {one for note in notes.values() if note["always"] for one in note["statements"]}
    others = {
        test: note | {"statements": set(note["statements"]) - made}
        for test, note in notes.items()
        if not note["always"]
    }
    return others.keys() - enough_of(others)


class Choosing:
    """The plugin of the run on PostgreSQL."""

    def __init__(self, folder):
        self.folder = folder

    def pytest_collection_modifyitems(self, config, items):
        lines = [line for file in self.folder.iterdir() for line in file.read_text().splitlines()]
        left_out = needless(dict(map(json.loads, lines)))
        config.hook.pytest_deselected(items=[item for item in items if item.nodeid in left_out])
        items[:] = [item for item in items if item.nodeid not in left_out]


def plug_into(config):
    if folder := os.environ.get("AGENTSITE_TEST_STATEMENTS"):
        plugin = Noting if connection.vendor == "sqlite" else Choosing
        config.pluginmanager.register(plugin(Path(folder)))
