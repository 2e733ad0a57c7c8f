"""`agentsite messengers`: set up Slack and Telegram."""

import json
from typing import Any

from django.conf import settings
from django.core.management import CommandError, CommandParser

from agentsite.management.base import SiteCommand
from agentsite.messengers import links
from agentsite.messengers.registry import SERVICES
from agentsite.messengers.service import Service
from agentsite.messengers.slack.api import SLACK
from agentsite.messengers.telegram.api import TELEGRAM
from chat.notifications.transport import Undelivered
from tools_admin.models import Tool


class Command(SiteCommand):
    help = "Sets up Slack and Telegram, and says what is wrong with them."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        actions.add_parser("manifest", help="print the manifest to make the Slack app from")
        actions.add_parser("webhook", help="have Telegram send the bot's updates to this site")
        actions.add_parser("check", help="ask each service whether it is set up as it should be")

    def do_manifest(self, options: dict[str, Any]) -> None:
        require_public_address()
        self.say(*json.dumps(SLACK.manifest(), indent=2).splitlines())

    def do_webhook(self, options: dict[str, Any]) -> None:
        if not TELEGRAM.is_on:
            raise CommandError("Set AGENTSITE_TELEGRAM_TOKEN and AGENTSITE_TELEGRAM_SECRET first.")
        require_public_address()
        try:
            TELEGRAM.set_webhook()
        except Undelivered as failure:
            raise CommandError(described(TELEGRAM, failure)) from None
        self.say(f"Telegram now sends the bot's updates to {TELEGRAM.endpoint}.")

    def do_check(self, options: dict[str, Any]) -> None:
        if not any(service.is_on for service in SERVICES.values()):
            raise CommandError("Neither AGENTSITE_SLACK_TOKEN nor AGENTSITE_TELEGRAM_TOKEN is set.")
        require_public_address()
        count = 0
        for service in SERVICES.values():
            if not service.is_on:
                self.say(f"{service.title}: not set up.")
                continue
            problems = problems_of(service)
            count += len(problems)
            for line in problems or [f"in order. Staff linked: {links.working(service).count()}."]:
                self.say(f"{service.title}: {line}")
        tools = Tool.objects.filter(decide_in_messengers=True).order_by("name")
        self.say(f"Tools that may be decided there: {', '.join(map(str, tools)) or 'none'}.")
        if count:
            raise CommandError(f"Problems found: {count}.")


def require_public_address() -> None:
    if not settings.AGENTSITE_URL.startswith("https://"):
        raise CommandError("Set AGENTSITE_URL to an https address that the internet can reach.")


def problems_of(service: Service) -> list[str]:
    try:
        return list(service.problems())
    except Undelivered as failure:
        return [described(service, failure)]


def described(service: Service, failure: Undelivered) -> str:
    token = f"AGENTSITE_{service.name.upper()}_TOKEN"
    return f"A request to {service.title} failed ({failure}). Check {token} and the network."
