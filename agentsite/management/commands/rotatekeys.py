"""`agentsite rotatekeys`: change the key that signs `signed_user` tokens."""

from typing import Any

from django.core.management import CommandParser

from agentsite.management.base import SiteCommand
from audit import log
from tools_admin.sources.signed import keys


class Command(SiteCommand):
    help = "Signs signed_user tokens with the next key, ahead of the monthly rotation."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--revoke", action="store_true", help="after a leak: withdraw every key at once"
        )

    def handle(self, *, revoke: bool, **_: Any) -> None:
        if revoke:
            keys.revoke_all(log.COMMAND_LINE)
        key = keys.signing() if revoke else keys.rotate(log.COMMAND_LINE)
        self.say(f"The key {key} signs from {key.signs_from:%Y-%m-%d %H:%M:%S} UTC.")
        if revoke:
            self.say("Services trust the old keys until they fetch /.well-known/jwks.json again.")
