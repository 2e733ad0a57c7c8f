"""What the SQLite backend adds to Django's: a queue of writers, and connections used again."""

import pytest
from django.contrib.auth.models import Group
from django.db import connection, transaction

from agentsite.server.sqlite import base
from audit.lib import sql
from tools_admin.lib import threads

pytestmark = [
    pytest.mark.django_db(transaction=True),
    pytest.mark.skipif(connection.vendor != "sqlite", reason="this is the SQLite backend"),
]


@pytest.mark.parametrize("is_rolled_back", [False, True])
def test_a_transaction_has_the_writers_place_until_it_ends(is_rolled_back):
    with transaction.atomic():
        assert base.writer.locked()
        transaction.set_rollback(is_rolled_back)
    assert not base.writer.locked()


def test_a_connection_is_used_again_and_sees_what_was_written_since():
    Group.objects.bulk_create(Group(name=name) for name in "abc")

    def read_half():
        rows = Group.objects.iterator(chunk_size=1)
        next(rows)
        return connection.connection, rows

    used, _unfinished = threads.in_background(read_half).result(5)
    Group.objects.create(name="d")
    counting = threads.in_background(lambda: (Group.objects.count(), connection.connection))
    assert counting.result(5) == (Group.objects.count(), used)


def test_placeholders_are_converted_as_django_would(monkeypatch):
    """The short cut overrides an undocumented method."""
    assert sql.rows("SELECT '100%%s', %s", "%s") == [("100%s", "%s")]
    assert sql.rows("SELECT %(one)s, %(one)s", one=1) == [(1, 1)]
    monkeypatch.delattr("django.db.backends.sqlite3.base.FORMAT_QMARK_REGEX")
    assert sql.rows("SELECT %s", "%%") == [("%%",)]
