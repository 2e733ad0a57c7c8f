"""`agentsite mcp`: read an MCP server's tools."""

from typing import Any

from django.core.management import CommandError, CommandParser

from agentsite.management.base import SiteCommand
from agentsite.management.reports import import_report
from audit import log
from tools_admin import execute
from tools_admin.catalog import plans, sync_sources
from tools_admin.models import Source, User
from tools_admin.sources import registry


class Command(SiteCommand):
    help = "Reads an MCP source's tools. New and changed ones wait for review."

    def add_arguments(self, parser: CommandParser) -> None:
        syncing = parser.add_subparsers(dest="action", required=True).add_parser("sync")
        syncing.add_argument("source", help="the name of a source of kind mcp")
        syncing.add_argument(
            "--as", dest="username", metavar="USER", help="for a source that acts as its user"
        )

    def handle(self, *, source: str, username: str | None, **_: Any) -> None:
        found = Source.objects.filter(name=source).first()
        if not found or registry.kind_of(found).reads_documents:
            raise CommandError(f"There is no MCP source called {source}.")
        user = User.objects.filter(username=username, is_active=True).first()
        if username and not user:
            raise CommandError(f"There is no active user called {username}.")
        if not user and found.connection.acts_as_user:
            raise CommandError(f"{source} acts as its user. Say whom to ask as: --as USER.")
        if user:
            with log.locked():
                log.record("source.asked_as", log.COMMAND_LINE, source, user=user.username)
        proposals = execute.ask_for_tools(found, user)

        def work(_: plans.Plan) -> tuple[sync_sources.Applied, list[sync_sources.Entry]]:
            applied = sync_sources.remember(log.COMMAND_LINE, found, proposals)
            return applied, sync_sources.take(log.COMMAND_LINE, found)

        self.say(*import_report(found, *plans.importing(work)))
