"""`agentsite backup`: write the database and the keys to a file."""

from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from agentsite.backups import dump
from agentsite.management.base import SiteCommand, progress_bar


class Command(SiteCommand):
    help = "Writes the database and the keys to a new file, even while the site runs."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *, file: Path, **_: Any) -> None:
        with progress_bar("rows") as bar:
            rows = dump.back_up(file, bar.update)
        self.say(f"Wrote {rows:,} rows and the keys to {file}. Keep it as secret as the keys.")
