"""Which tests CI leaves out on PostgreSQL."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from django.db import IntegrityError

from tests.support import repeating


def note(*statements, count=10, always=False):
    return {"statements": statements, "count": count, "always": always}


def test_only_tests_that_add_no_statement_are_left_out():
    notes = {
        "race": note(1, always=True),
        "same race": note(1, always=True),
        "as the race": note(1),
        "short": note(1, 2, 3),
        "long": note(2, 3, count=100),
        "long and alone": note(3, 4, count=1000),
    }
    assert repeating.needless(notes) == {"as the race", "long"}


def test_the_number_of_rows_makes_no_new_statement_but_a_column_does():
    one = repeating.shape_of("INSERT INTO t (a, b) VALUES (%s, %s)")
    assert repeating.shape_of("INSERT INTO t (a, b) VALUES (%s, %s), (%s, %s)") == one
    assert repeating.shape_of("INSERT INTO t (a, c) VALUES (%s, %s)") != one


def test_values_that_postgresql_may_refuse_are_noted():
    values = ["plain", "a\0", 7, 2**15, 2**31]
    assert list(repeating.hazards_in(values)) == ["NUL", "over 16 bits", "over 32 bits"]


@pytest.mark.parametrize(
    ("sql", "is_in_a_transaction", "races"),
    [("UPDATE t", False, True), ("SELECT 1", True, True), ("SELECT 1", False, False)],
)
def test_another_thread_races_if_it_writes_or_may_lock(sql, is_in_a_transaction, races):
    with ThreadPoolExecutor() as pool:
        assert pool.submit(repeating.may_race, sql, [], is_in_a_transaction).result() == races
    assert not repeating.may_race(sql, [], is_in_a_transaction)


def test_a_test_that_breaks_a_constraint_is_always_repeated(tmp_path, monkeypatch):
    def refuse(*_):
        raise IntegrityError

    monkeypatch.setattr(repeating.connection_created, "connect", lambda receiver: None)
    noting, database = repeating.Noting(tmp_path), SimpleNamespace(in_atomic_block=False)
    with pytest.raises(IntegrityError):
        noting.note(refuse, "INSERT INTO t", [], False, {"connection": database})
    assert noting.always
