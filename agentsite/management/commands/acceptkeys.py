"""`agentsite acceptkeys`: carry on with new keys after the old ones were lost."""

from typing import Any

from agentsite.management.base import SiteCommand
from agentsite.server import key_check
from audit import log
from tools_admin.sources.signed import keys


class Command(SiteCommand):
    help = "Uses the data folder's keys from now on, in place of ones that were lost."
    checks_keys = False

    def handle(self, **_: Any) -> None:
        with log.exclusive():
            replaced = key_check.accept(log.COMMAND_LINE)
            if "encryption.key" in replaced:
                keys.revoke_all(log.COMMAND_LINE)
        self.say(f"Keys replaced: {', '.join(replaced) or 'none'}.")
