from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from agentsite import install
from agentsite.management.base import SiteCommand
from audit import log
from tools_admin import catalog_import


class Command(SiteCommand):
    help = "Works with the catalog of sources, tools and agents."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        importing = actions.add_parser("import", help="import a YAML or JSON catalog file")
        importing.add_argument("file", type=Path)

    def handle(self, *, file: Path, **_: Any) -> None:
        install.load_python_tools()
        counts = catalog_import.import_file(log.COMMAND_LINE, file)
        parts = [f"{count} {kind}{'' if count == 1 else 's'}" for kind, count in counts.items()]
        self.say(f"Imported {', '.join(parts)}.")
