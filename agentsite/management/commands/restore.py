"""`agentsite restore`: make a site from a backup."""

from pathlib import Path
from typing import Any

from django.core.management import CommandParser

from agentsite.backups import restore
from agentsite.management.base import SiteCommand, progress_bar

AFTER_A_MOVE = "Requests, sessions and tokens are as they were. Never start the old site again."
AFTER_A_RESTORE = """
The site may have run on after that, so:
  Unfinished changes, now unknown, for staff to check under Approvals: {changes}
  Unfinished conversations, halted with a notice to their users: {conversations}
  Pending notifications dropped: {notifications}
  Sessions ended: {sessions}
  API tokens revoked (make new ones with `agentsite adduser NAME --token`): {tokens}
  Users whose recovery codes were cancelled (they make new ones at /accounts/me/): {recovery_codes}
  Connected accounts ended (their owners are asked to connect again): {connections}
  Links to Slack and Telegram ended (staff make them again at /accounts/me/): {messengers}
  Password, invitation and sign-up links no longer work, because secret.key is new.

The backup cannot tell what happened after it was made. Before you let people in:
  Passwords and two-step devices that were replaced since work again. Replace them again.
  Websites have the secrets that they had then, even one that has leaked since. Change them again.
  Deactivations and changes to rights, rules and tools are undone. Make them again.
  People and conversations that were erased since are back. Erase them again.
  Customers who have stopped their mail since get it again. The links that stop it still work.
  Limits and budgets do not count what was used since, so they allow that much more.
  Changes asked for since are in neither the chats nor the audit log. Look in the real systems.
"""
STORAGE_WAS_IN_USE = """\
  The storage already held this site's files. Any that were added since stay in it, and no erasure
  will find them. If the old site still uses it, stop here: restore with a storage of its own.
"""


class Command(SiteCommand):
    help = "Fills an empty database, the data folder and the storage from a backup."

    def prepare(self) -> None:
        """Skip the usual migration: tables are made as in the backup, and migrated afterwards."""

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        kind = parser.add_mutually_exclusive_group()
        kind.add_argument(
            "--check-waiting",
            action="store_true",
            help="the default: make unfinished changes unknown, and end sessions, tokens and links",
        )
        kind.add_argument(
            "--planned-move",
            action="store_true",
            help="keep all of those: only if the site was stopped before the backup, for good",
        )

    def handle(self, *, file: Path, planned_move: bool, **_: Any) -> None:
        with progress_bar("rows") as bar:
            restored = restore.restore(file, bar.update, is_planned_move=planned_move)
        self.say(f"Restored the site as it was at {restored.made_at:%Y-%m-%d %H:%M:%S} UTC.")
        if restored.copied.count:
            self.say(f"Stored files restored: {restored.copied.count:,}.")
        account = AFTER_A_MOVE if planned_move else AFTER_A_RESTORE.format(**restored.ended)
        if restored.copied.found and not planned_move:
            account += STORAGE_WAS_IN_USE
        self.say(*account.splitlines())
