"""`agentsite backup`: write the database, the keys and stored files to a file."""

from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser

from agentsite.backups import dump
from agentsite.management.base import SiteCommand, progress_bar
from agentsite.server import storage_check

MISSING_SHOWN = 10


class Command(SiteCommand):
    help = "Writes the database, the keys and stored files to a new file, even while the site runs."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *, file: Path, **_: Any) -> None:
        storage_check.require_shared()
        with progress_bar("rows") as bar:
            rows, files = dump.back_up(file, bar.update)
        what = f"{rows:,} rows, {files.count:,} stored files" if files.count else f"{rows:,} rows"
        self.say(f"Wrote {what} and the keys to {file}. Keep it as secret as the keys.")
        if files.missing:
            raise CommandError(
                f"The backup can be restored, but lacks files that the storage has lost "
                f"({len(files.missing):,}): {', '.join(files.missing[:MISSING_SHOWN])}"
            )
