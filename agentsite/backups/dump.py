"""Making a backup: gzipped JSON Lines.

The first line is a header. Then, for each table, an object describes it and a list holds each row.
Stored files come last, if there are any.
"""

import gzip
import json
import os
import tempfile
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from importlib import metadata
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import CommandError
from django.db import connection, transaction
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from agentsite.backups import files, tables
from agentsite.server import key_check
from audit import sealer
from audit.lib.numbers import Exact
from audit.lib.text import to_json
from tools_admin.storage import loose

FORMAT = 1
ENCODER = json.JSONEncoder(default=tables.as_text, separators=(",", ":"))


def back_up(path: Path, on_row: Callable[[], Any]) -> tuple[int, files.Copied]:
    """Count the rows and files. The backup has mode 600, and appears whole or not at all."""
    if path.exists():
        raise CommandError(f"{path} already exists.")
    if not path.parent.is_dir():
        raise CommandError(f"There is no folder called {path.parent}.")
    sealer.seal()
    rows, copied = 0, files.Copied()
    with (
        tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as folder,
        tempfile.NamedTemporaryFile(dir=folder, delete=False) as draft,
    ):
        with gzip.GzipFile("", "wb", 3, draft) as packed, closing(lines(copied)) as content:
            for line in content:
                packed.write(f"{written(line)}\n".encode())
                rows += isinstance(line, tuple)
                if not isinstance(line, dict):
                    on_row()
        draft.flush()
        os.fsync(draft.fileno())
        draft.close()
        Path(draft.name).rename(path)
    return rows, copied


def written(line: Any) -> str:
    """The standard encoder would round the long decimals in a column that holds JSON."""
    if not isinstance(line, tuple):
        return ENCODER.encode(line)
    columns = (
        to_json(value) if isinstance(value, dict | list | Exact) else ENCODER.encode(value)
        for value in line
    )
    return f"[{','.join(columns)}]"


@contextmanager
def snapshot() -> Iterator[None]:
    """Every read sees the same moment, and no writer has to wait."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("BEGIN DEFERRED")  # `atomic` would take the write lock.
            try:
                yield
            finally:
                cursor.execute("ROLLBACK")
        return
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
        yield


def lines(copied: files.Copied) -> Generator[Any, None, None]:
    """Files never change, so they are fetched after the snapshot has ended."""
    with tempfile.TemporaryFile("w+") as keys:
        with snapshot():
            yield from database_lines()
            keys.writelines(f"{key}\n" for key in loose.named_keys())
        keys.seek(0)
        yield from files.lines(map(str.strip, keys), copied)
    yield {"end": True}


def database_lines() -> Iterator[Any]:
    loader = MigrationLoader(connection)
    refuse_if_incomplete(loader)
    paths = [settings.AGENTSITE_DATA_DIR / name for name in key_check.FILES]
    yield {
        "agentsite_backup": FORMAT,
        "version": metadata.version("django-agentsite"),
        "made_at": timezone.now(),
        "migrations": loader.graph.leaf_nodes(),
        "keys": {file.name: file.read_text().strip() for file in paths if file.exists()},
    }
    for table, model in tables.models_in(loader.project_state()).items():
        yield {
            "table": table,
            "columns": tables.columns_of(model),
            "last_id": tables.last_id(model),
        }
        yield from tables.rows_of(model)


def refuse_if_incomplete(loader: MigrationLoader) -> None:
    """Tables and columns that this process does not know of would be left out without a word."""
    known = {*loader.disk_migrations}
    known.update(key for one in loader.disk_migrations.values() for key in one.replaces)
    if unknown := sorted(loader.applied_migrations.keys() - known):
        raise CommandError(
            f"The database has the migration {'.'.join(unknown[0])}, which is not installed here: "
            "use the site's own version and AGENTSITE_APPS."
        )
