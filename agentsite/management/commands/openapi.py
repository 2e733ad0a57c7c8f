"""`agentsite openapi`: make tools from an API document."""

import os
from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser

from agentsite.management.base import SiteCommand
from agentsite.management.importing import Outcome, add_filter_arguments, take_in
from audit import log
from tools_admin.catalog import plans, sources
from tools_admin.catalog.operation_filter import Filter
from tools_admin.definitions.connection import Connection
from tools_admin.files import reader
from tools_admin.sources import openapi, registry


class Command(SiteCommand):
    help = "Makes a tool of each operation in an API document, switched off until reviewed."

    def add_arguments(self, parser: CommandParser) -> None:
        importing = parser.add_subparsers(dest="action", required=True).add_parser("import")
        importing.add_argument("file", help="a JSON or YAML file, or its http(s) address")
        importing.add_argument("--source", required=True, metavar="NAME")
        importing.add_argument("--base-url", metavar="URL", help="needed for a new source")
        add_filter_arguments(importing)

    def handle(self, *, file: str, source: str, base_url: str | None, **options: Any) -> None:
        is_address = file.startswith(("http://", "https://"))
        content = openapi.fetch(file) if is_address else reader.content_of(Path(file))
        document = openapi.read(content)

        def work(_: plans.Plan) -> Outcome:
            known = sources.called(source)
            connection = known.connection if known else Connection()
            if not registry.named(connection.kind).reads_documents:
                raise CommandError(f"{source} lists its own tools; use `agentsite mcp sync`.")
            if base_url:
                connection = connection.model_copy(update={"base_url": base_url})
                name = sources.name_to_save_under(source, connection)
                known = sources.save(log.COMMAND_LINE, name, connection, os.environ)
            if not known:
                raise CommandError(f"{source} is a new source, so it needs --base-url.")
            wanted = Filter(options["include"], options["exclude"])
            return take_in(known, document.proposals, wanted)

        outcome = plans.importing(work)
        outcome.report(self.say)
        if document.auth_hint and not outcome.source.connection.has_credentials:
            self.say(document.auth_hint)
