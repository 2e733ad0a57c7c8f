"""`agentsite acceptkeys`: carry on with new keys after the old ones were lost."""

from typing import Any

from agentsite.management.base import SiteCommand
from agentsite.server import key_check
from audit import log


class Command(SiteCommand):
    help = "Uses the data folder's keys from now on, in place of ones that were lost."
    checks_keys = False

    def handle(self, **_: Any) -> None:
        self.say(f"Keys replaced: {', '.join(key_check.accept(log.COMMAND_LINE)) or 'none'}.")
