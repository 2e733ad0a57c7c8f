"""Making a site from a backup, all or nothing."""

import gzip
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import CommandError
from django.core.management.sql import emit_post_migrate_signal
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor

from agentsite.backups import files, in_flight, revoke_access, tables
from agentsite.backups.dump import FORMAT
from agentsite.server import key_check, schema, startup
from audit import log, sealer
from audit.lib.text import from_json
from tools_admin.storage import mark


@dataclass(frozen=True)
class Restored:
    made_at: datetime
    ended: dict[str, int]
    copied: files.Copied


def restore(path: Path, on_row: Callable[[], Any], *, is_planned_move: bool) -> Restored:
    """Unless it is a planned move, the site is taken to have run on after the backup."""
    lines = lines_of(path)
    header = next(lines, None)
    if not isinstance(header, dict) or "agentsite_backup" not in header:
        raise CommandError(f"{path} is not an Agentsite backup.")
    if header["agentsite_backup"] > FORMAT:
        raise CommandError(f"This backup needs Agentsite {header['version']} or later.")
    copied = files.Copied()
    # SQLite can change its schema in a transaction only if foreign keys were switched off before.
    with (
        startup.one_process_at_a_time(),
        files.taken_from(lines, copied) as rest,
        connection.constraint_checks_disabled(),
        transaction.atomic(),
    ):
        refuse_to_overwrite(header["keys"])
        load(rest, tables_as_they_were(header), on_row)
        migrate_to_this_version()
        key_check.use(header["keys"])
        key_check.check()
        sealer.seal()  # First, since this database would give out the same temporary numbers.
        mark.renew(log.COMMAND_LINE)
        facts = {"made_at": header["made_at"], "planned_move": is_planned_move}
        made_at, site_keys, ended = datetime.fromisoformat(header["made_at"]), header["keys"], {}
        if not is_planned_move:
            ended = in_flight.make_safe(made_at) | revoke_access.end_all()
            site_keys = revoke_access.end_links(site_keys)
        log.record("site.restored", log.COMMAND_LINE, "", facts | ended)
        sealer.seal()
        key_check.save(site_keys)
    return Restored(made_at, ended, copied)


def lines_of(path: Path) -> Iterator[Any]:
    try:
        with gzip.open(path, "rt", encoding="utf-8") as packed:
            yield from map(from_json, packed)
    except (gzip.BadGzipFile, EOFError, zlib.error, ValueError):
        raise CommandError(f"{path} is damaged, or is not an Agentsite backup.") from None
    except OSError as error:
        raise CommandError(f"{path} cannot be read: {error.strerror}.") from None


def refuse_to_overwrite(new_keys: dict[str, str]) -> None:
    if connection.introspection.table_names():
        raise CommandError(
            "This database is not empty: restore into a new AGENTSITE_DATA_DIR or a new "
            "PostgreSQL database, before the site's first start."
        )
    folder = settings.AGENTSITE_DATA_DIR
    beside = folder / "db.sqlite3"
    # An earlier restore of this very site may have replaced its signing key.
    differing = {path.name for path in key_check.replaced_by(new_keys)} - {
        revoke_access.SIGNING_KEY
    }
    if connection.vendor != "sqlite" and beside.exists() and differing:
        raise CommandError(f"{folder} holds another site: choose a new AGENTSITE_DATA_DIR.")


def tables_as_they_were(header: dict[str, Any]) -> dict[str, Any]:
    executor = MigrationExecutor(connection)
    targets = [(app, name) for app, name in header["migrations"]]
    if lacking := [target for target in targets if target not in executor.loader.graph.nodes]:
        raise CommandError(
            f"This backup needs the migration {'.'.join(lacking[0])}: use Agentsite "
            f"{header['version']} or later, with the same AGENTSITE_APPS."
        )
    schema.create_at_once(executor.loader, targets)
    return tables.models_in(MigrationExecutor(connection).migrate(targets))


def load(lines: Iterator[Any], models: dict[str, Any], on_row: Callable[[], Any]) -> None:
    """Content types and permissions keep their ids, like every other row."""
    # On PostgreSQL this also defers the foreign keys that the migrations have made immediate.
    connection.check_constraints()
    with connection.cursor() as cursor:
        for table in models:  # A migration may have put rows in, which the backup has too.
            cursor.execute(f"DELETE FROM {connection.ops.quote_name(table)}")
    heading: dict[str, Any] = {}
    rows: list[list[Any]] = []
    for line in lines:
        if rows and (isinstance(line, dict) or len(rows) == tables.BATCH):
            tables.insert(models[heading["table"]], heading["columns"], rows)
            rows = []
        if isinstance(line, list):
            rows.append(line)
            on_row()
        else:
            heading = line
            if heading.get("last_id"):
                tables.set_last_id(models[heading["table"]], heading["last_id"])
    if "end" not in heading:
        raise CommandError("The end of the backup is missing.")
    connection.check_constraints()


def migrate_to_this_version() -> None:
    def check_now(action: str, *_: Any) -> None:
        # PostgreSQL alters no table whose rows still have checks put off.
        if action == "apply_success":
            connection.check_constraints()

    executor = MigrationExecutor(connection, check_now)
    state = executor.migrate(executor.loader.graph.leaf_nodes())
    state.clear_delayed_apps_cache()
    emit_post_migrate_signal(0, False, connection.alias, apps=state.apps, plan=[])
