"""Taking a connection from the pool."""

import psycopg
import pytest
from django.db import NotSupportedError, OperationalError, connection, transaction

from agentsite.server.postgresql import base
from audit.lib import sql
from tools_admin.lib import threads

pytestmark = [
    pytest.mark.skipif(connection.vendor == "sqlite", reason="SQLite has no pool"),
    pytest.mark.django_db(transaction=True),
]


def in_another_thread(query):
    return threads.in_background(sql.rows, query).result(20)


def test_a_pooled_connection_that_has_died_is_passed_over():
    [(process,)] = in_another_thread("SELECT pg_backend_pid()")
    sql.rows("SELECT pg_terminate_backend(%s, 5000)", process)
    for _ in range(connection.pool.max_size):
        assert in_another_thread("SELECT 1") == [(1,)]


def test_it_gives_up_on_a_pooler_that_accepts_connections_and_answers_no_query(monkeypatch):
    def refuse(*arguments):
        raise psycopg.OperationalError("query_wait_timeout")

    monkeypatch.setattr(base, "run", refuse)
    monkeypatch.setattr(base, "LATELY_SECONDS", 0)
    with pytest.raises(OperationalError):
        in_another_thread("SELECT 1")
    monkeypatch.undo()
    assert in_another_thread("SELECT 1") == [(1,)]


@pytest.mark.parametrize("is_direct", [True, False])
def test_a_frequent_query_is_prepared_only_in_a_session_of_our_own(monkeypatch, is_direct):
    connection.ensure_connection()
    assert base.known[connection.connection].is_direct
    monkeypatch.setattr(base.known[connection.connection], "is_direct", is_direct)
    query = f"SELECT %s + 1 AS {is_direct}_sum"
    assert [sql.frequent_rows(query, n) for n in [1, 2]] == [[(2,)], [(3,)]]
    kept = "SELECT 1 FROM pg_prepared_statements WHERE statement LIKE %s"
    assert len(sql.rows(kept, f"%{is_direct}_sum")) == is_direct


def test_a_prepared_query_outlives_changes_to_its_table_and_the_end_of_its_session(request):
    def names():
        return sql.frequent_rows("SELECT name FROM changing WHERE id = %s", 1)

    create = "CREATE TABLE changing AS SELECT 1 AS id, 'a'::varchar(5) AS name"
    widen = "ALTER TABLE changing ALTER name TYPE varchar(%d)"
    sql.run(create)
    request.addfinalizer(lambda: sql.run("DROP TABLE changing"))
    assert names() == [("a",)]
    for change in [
        "ALTER TABLE changing ADD more int",
        f"DROP TABLE changing; {create}",
        widen % 6,
    ]:
        threads.in_background(sql.run, change).result(20)
        assert names() == [("a",)]

    threads.in_background(sql.run, widen % 7).result(20)
    with pytest.raises(NotSupportedError), transaction.atomic():
        names()
    with transaction.atomic():
        assert names() == [("a",)]

    [(process,)] = sql.rows("SELECT pg_backend_pid()")
    in_another_thread(f"SELECT pg_terminate_backend({process}, 5000)")
    connection.close()
    assert names() == [("a",)]
