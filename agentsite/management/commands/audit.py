from typing import Any

from django.core.management import CommandParser

from agentsite.management.base import SiteCommand
from audit import chain
from audit.models import Event
from audit.text import to_json


class Command(SiteCommand):
    help = "Verifies or exports the audit log."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        actions.add_parser("verify", help="exit 1 if the log was altered")
        actions.add_parser("export", help="write the log to stdout as JSON Lines")

    def handle(self, *, action: str, **_: Any) -> None:
        if action == "verify":
            return self.say(f"All {chain.verify()} audit events are intact.")
        for event in Event.objects.select_related("payload").order_by("number").iterator(100):
            self.stdout.write(
                to_json(event.facts() | {"details": event.details, "seal": event.seal})
            )
