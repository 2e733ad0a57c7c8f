"""`agentsite acceptstorage`: go on with this storage, after the files were moved or lost."""

from typing import Any

from agentsite.management.base import SiteCommand
from audit import log
from tools_admin.storage import mark


class Command(SiteCommand):
    help = "Makes this process's storage the site's. Files that it lacks stay missing."

    def handle(self, **_: Any) -> None:
        mark.renew(log.COMMAND_LINE)
        self.say("This storage is now the site's. Any files that it lacks stay missing.")
