"""Making a backup: gzipped JSON Lines.

The first line is a header. Then, for each table, an object describes it and a list holds each row.
Stored files come last, if there are any.
"""

import gzip
import io
import json
import math
import os
import tempfile
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from importlib import metadata
from pathlib import Path
from types import NoneType
from typing import Any

from django.conf import settings
from django.core.management import CommandError
from django.db import connection, transaction
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from agentsite.backups import files, tables
from agentsite.server import key_check
from audit import sealer
from audit.lib.text import json_bytes
from tools_admin.storage import loose

FORMAT = 1
AS_THEY_ARE = {str, int, bool, NoneType}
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
        packed = io.BufferedWriter(gzip.GzipFile("", "wb", 3, draft))  # Most lines are short.
        with packed, closing(lines(copied)) as content:
            for line in content:
                packed.write(written(line) + b"\n")
                rows += isinstance(line, tuple)
                if not isinstance(line, dict):
                    on_row()
        draft.flush()
        os.fsync(draft.fileno())
        draft.close()
        Path(draft.name).rename(path)
    return rows, copied


def written(line: Any) -> bytes:
    """The standard encoder would round the long decimals in a column that holds JSON."""
    if not isinstance(line, tuple):
        return ENCODER.encode(line).encode()
    return json_bytes([one if type(one) in AS_THEY_ARE else column(one) for one in line])


def column(value: Any) -> Any:
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    return value if isinstance(value, str | int | float | dict | list) else tables.as_text(value)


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
