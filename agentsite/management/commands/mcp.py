"""`agentsite mcp`: read an MCP server's tools."""

from typing import Any

from django.core.management import CommandError, CommandParser
from django.urls import reverse

from agentsite.management import importing
from agentsite.management.base import SiteCommand
from audit import log
from chat.runtime import site_url
from tools_admin import execute
from tools_admin.catalog import plans, sources
from tools_admin.catalog.operation_filter import Filter
from tools_admin.models import User
from tools_admin.sources import registry
from tools_admin.sources.personal import store


class Command(SiteCommand):
    help = "Reads an MCP source's tools. New and changed ones wait for review."

    def add_arguments(self, parser: CommandParser) -> None:
        syncing = parser.add_subparsers(dest="action", required=True).add_parser("sync")
        syncing.add_argument("source", help="the name of a source of kind mcp")
        syncing.add_argument(
            "--as", dest="username", metavar="USER", help="for a source that acts as its user"
        )
        importing.add_filter_arguments(syncing)

    def handle(self, *, source: str, username: str | None, **options: Any) -> None:
        found = sources.called(source)
        if not found or (kind := registry.kind_of(found)).reads_documents or kind.page:
            raise CommandError(f"There is no MCP source called {source}.")
        user = User.objects.filter(username=username, is_active=True).first()
        if username and not user:
            raise CommandError(f"There is no active user called {username}.")
        if not user and found.connection.acts_as_user:
            raise CommandError(f"{source} acts as its user. Say whom to ask as: --as USER.")
        if user and store.must_connect(found, user):
            page = site_url.of_site() + reverse("connect", args=[found.pk])
            raise CommandError(f"{user} must first connect their own account, at {page}")
        if user:
            with log.locked():
                log.record("source.asked_as", log.COMMAND_LINE, found.name, user=user.username)
        proposals = execute.ask_for_tools(found, user)
        wanted = Filter(options["include"], options["exclude"])
        plans.importing(lambda _: importing.take_in(found, proposals, wanted)).report(self.say)
