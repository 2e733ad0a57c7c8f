"""`agentsite audit`: verify, export or erase from the audit log."""

import re
import sys
import time
from argparse import ArgumentTypeError
from typing import Any

from django.core.management import CommandError, CommandParser
from django.db.models import Count, Min
from django.utils import timezone

from agentsite.accounts import erase_person
from agentsite.management.base import SiteCommand, progress_bar
from audit import chain, export, log, sealer
from audit.models import Head
from audit.search import Search
from chat.actions import erasure
from chat.exceptions import Refused
from chat.models import Scenario
from tools_admin import storage
from tools_admin.access import people
from tools_admin.models import User

FILTERS = {
    "text": "TEXT",
    "user": "NAME",
    "tool": "NAME",
    "status": "STATUS",
    "origin": "chat|gateway",
    "since": "DATE",
    "until": "DATE",
}


def head(text: str) -> tuple[int, str]:
    if not (found := re.fullmatch(r"([1-9]\d*):([0-9a-f]{64})", text.strip())):
        raise ArgumentTypeError("give NUMBER:SEAL, as an earlier `audit verify` printed it")
    return int(found[1]), found[2]


class Command(SiteCommand):
    help = "Verifies, exports or erases content from the audit log."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        verifying = actions.add_parser("verify", help="exit 1 if the log was altered")
        verifying.add_argument("--head", type=head, help="a head noted earlier, as NUMBER:SEAL")
        exporting = actions.add_parser("export", help="write the log to stdout")
        exporting.add_argument("--format", choices=list(export.FORMATS), default="jsonl")
        for name, value in FILTERS.items():
            exporting.add_argument(f"--{name}", metavar=value)
        of_erasing = actions.add_parser(
            "erase", help="erase a person and their conversations for good"
        )
        of_erasing.add_argument("--user", required=True, metavar="NAME")

    def do_verify(self, options: dict[str, Any]) -> None:
        waiting = sealer.unsealed().aggregate(count=Count("*"), oldest=Min("at"))
        if waiting["oldest"]:
            age = (timezone.now() - waiting["oldest"]).total_seconds()
            self.stderr.write(
                f"Events to seal first: {waiting['count']}. The oldest has waited {age:.0f} s."
            )
        with progress_bar("events", (Head.objects.first() or Head()).number) as bar:
            count, seal = chain.verify(options["head"], bar.update)
        self.say(f"All {count} audit events are intact.", f"Head: {count}:{seal}")

    def do_export(self, options: dict[str, Any]) -> None:
        search = Search({name: options[name] for name in FILTERS})
        for name, errors in search.errors.items():
            raise CommandError(f"--{name}: {errors[0]}")
        events = search.events()
        with progress_bar("events") as bar:
            if sys.stdout.isatty():  # The lines themselves would tear through it.
                bar.close()
            if not bar.disable:
                bar.reset(events.count())
            for line in export.FORMATS[options["format"]](events):
                # As bytes, so that the file is UTF-8 whatever the terminal's encoding is.
                sys.stdout.buffer.write(line.encode())
                bar.update()
        sys.stdout.flush()

    def do_erase(self, options: dict[str, Any]) -> None:
        if not (user := User.objects.filter(username=options["user"]).first()):
            raise CommandError(f"There is no user called {options['user']}.")
        try:
            erased = erase_person.erase(log.COMMAND_LINE, user)
        except Refused as refusal:
            raise CommandError(str(refusal)) from None
        self.say(f"Conversations erased: {erased.conversations}.")
        for name in erased.scenarios:
            self.say(f"Scenario removed: {name}")
        if not erased.kept:
            self.say(
                f"The account is erased. What stays is under the name {people.pseudonym(user)}."
            )
            if count := Scenario.objects.filter(user=user).count():
                self.say(f"Scenarios that test nothing until you give them another user: {count}.")
        if erasure.left_in_wal.is_set():
            self.say("Waiting for a backup or another reader to end, to clear the last copy.")
        while erasure.left_in_wal.is_set():
            time.sleep(1)
            erasure.empty_wal()
        try:
            storage.delete_due()  # No worker may be running to do it.
        except storage.StorageError:
            self.say("Their files could not be deleted yet. The site's workers will keep trying.")
        if erased.kept:
            raise CommandError(
                f"Conversations kept because something in them is still open: {erased.kept}. "
                "The account is deactivated but not erased. "
                "Decide or check their requests, then run this again."
            )
