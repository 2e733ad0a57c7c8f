from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from agentsite.backups import restoring
from agentsite.management.base import SiteCommand, progress_bar


class Command(SiteCommand):
    help = "Fills an empty database and the data folder from a backup."

    def prepare(self) -> None:
        """The tables are made as they were in the backup, and migrated only afterwards."""

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument(
            "--check-waiting",
            action="store_true",
            help="treat changes that were waiting for approval as unknown outcomes too",
        )

    def handle(self, *, file: Path, check_waiting: bool, **_: Any) -> None:
        with progress_bar("rows") as bar:
            restored = restoring.restore(file, bar.update, check_waiting=check_waiting)
        self.say(f"Restored the site as it was at {restored.made_at[:19].replace('T', ' ')} UTC.")
        if restored.unknown:
            self.say(f"Unfinished changes, for staff to check in the queue: {restored.unknown}.")
        if restored.waiting:
            self.say(
                f"Requests still waiting: {restored.waiting}. If the site ran on after the backup, "
                "check that each was not already carried out before approving it."
            )
