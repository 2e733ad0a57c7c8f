"""`agentsite openapi`: make tools from an API document."""

import os
from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser

from agentsite.management.base import SiteCommand
from agentsite.management.reports import import_report
from audit import log
from tools_admin.catalog import plans, sources, sync_sources
from tools_admin.definitions.connection import Connection
from tools_admin.files import reader
from tools_admin.models import Source
from tools_admin.sources import openapi, registry


class Command(SiteCommand):
    help = "Makes a tool of each operation in an API document, switched off until reviewed."

    def add_arguments(self, parser: CommandParser) -> None:
        importing = parser.add_subparsers(dest="action", required=True).add_parser("import")
        importing.add_argument("file", help="a JSON or YAML file, or its http(s) address")
        importing.add_argument("--source", required=True, metavar="NAME")
        importing.add_argument("--base-url", metavar="URL", help="needed for a new source")

    def handle(self, *, file: str, source: str, base_url: str | None, **_: Any) -> None:
        is_address = file.startswith(("http://", "https://"))
        content = openapi.fetch(file) if is_address else reader.content_of(Path(file))
        document = openapi.read(content)

        def work(plan: plans.Plan) -> tuple[Source, sync_sources.Applied, list[sync_sources.Entry]]:
            known = plan.first(Source, "name", source)
            connection = known.connection if known else Connection()
            if not registry.named(connection.kind).reads_documents:
                raise CommandError(f"{source} lists its own tools; use `agentsite mcp sync`.")
            if base_url:
                connection = connection.model_copy(update={"base_url": base_url})
                known = sources.save(log.COMMAND_LINE, source, connection, os.environ)
            if not known:
                raise CommandError(f"{source} is a new source, so it needs --base-url.")
            applied = sync_sources.remember(log.COMMAND_LINE, known, document.proposals)
            return known, applied, sync_sources.take(log.COMMAND_LINE, known)

        known, applied, entries = plans.importing(work)
        self.say(*import_report(known, applied, entries))
        if document.auth_hint and not known.connection.has_credentials:
            self.say(document.auth_hint)
