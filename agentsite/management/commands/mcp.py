"""`agentsite mcp`: read an MCP server's tools."""

from typing import Any

from django.core.management import CommandError, CommandParser

from agentsite.management.base import SiteCommand
from agentsite.management.reports import import_report
from audit import log
from tools_admin import execute
from tools_admin.catalog import plans, sync_sources
from tools_admin.models import Source
from tools_admin.sources import registry


class Command(SiteCommand):
    help = "Reads an MCP source's tools. New and changed ones wait for review."

    def add_arguments(self, parser: CommandParser) -> None:
        syncing = parser.add_subparsers(dest="action", required=True).add_parser("sync")
        syncing.add_argument("source", help="the name of a source of kind mcp")

    def handle(self, *, source: str, **_: Any) -> None:
        found = Source.objects.filter(name=source).first()
        if not found or registry.kind_of(found).reads_documents:
            raise CommandError(f"There is no MCP source called {source}.")
        proposals = execute.ask_for_tools(found)

        def work(_: plans.Plan) -> tuple[sync_sources.Applied, list[sync_sources.Entry]]:
            applied = sync_sources.remember(log.COMMAND_LINE, found, proposals)
            return applied, sync_sources.take(log.COMMAND_LINE, found)

        self.say(*import_report(found, *plans.importing(work)))
