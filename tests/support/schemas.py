"""All that migrations leave in a database, in a form that can be compared."""

from django.db import connection

OTHER_THINGS = {
    "sqlite": "SELECT name FROM sqlite_master WHERE type IN ('trigger', 'view')",
    "postgresql": """
        SELECT relname FROM pg_class
        WHERE relnamespace = 'public'::regnamespace AND relkind NOT IN ('r', 'i')
        UNION SELECT tgname FROM pg_trigger WHERE NOT tgisinternal
        UNION SELECT proname FROM pg_proc WHERE pronamespace = 'public'::regnamespace
        UNION SELECT extname FROM pg_extension
    """,
}


def lines():
    """Neither the order of columns counts, nor the names that a database gives to constraints."""
    seen = connection.introspection
    with connection.cursor() as cursor:
        for table in seen.table_names():
            for column in seen.get_table_description(cursor, table):
                yield f"{table} {column}"
            for constraint in seen.get_constraints(cursor, table).values():
                yield f"{table} {constraint}"
            cursor.execute(f"SELECT COUNT(*) FROM {table}")
            yield f"{table} has {cursor.fetchone()[0]} rows"
        cursor.execute(OTHER_THINGS[connection.vendor])
        yield from (name for (name,) in cursor.fetchall())
