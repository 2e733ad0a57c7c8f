"""The test database's rows, kept so that they can be put back in place of whatever it holds."""

import sqlite3

from django.contrib.contenttypes.models import ContentType
from django.db import connection, transaction

OF_THE_SCHEMA = {"django_content_type", "auth_permission"}


class Snapshot:
    def __init__(self):
        if connection.vendor == "sqlite":
            self.copy = sqlite3.connect(":memory:")
            connection.connection.backup(self.copy)
            return
        self.rows = {}
        self.tables = set(connection.introspection.django_table_names(True)) - OF_THE_SCHEMA
        with connection.cursor() as cursor:
            for table in self.tables:
                with cursor.copy(f"COPY {table} TO STDOUT") as copy:
                    if rows := b"".join(copy):
                        self.rows[table] = rows

    def restore(self):
        if connection.vendor == "sqlite":
            connection.ensure_connection()
            self.copy.backup(connection.connection)
            ContentType.objects.clear_cache()
            return
        with transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("".join(f"DELETE FROM {table};" for table in self.tables))
            for table, rows in self.rows.items():
                with cursor.copy(f"COPY {table} FROM STDIN") as copy:
                    copy.write(rows)
