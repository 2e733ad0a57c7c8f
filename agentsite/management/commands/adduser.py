"""`agentsite adduser`: create or update a user."""

from typing import Any

from django.core.management import CommandError, CommandParser

from agentsite.accounts import mfa, password_links, tokens
from agentsite.accounts.models import Scope
from agentsite.management.base import SiteCommand
from audit import log
from tools_admin.access import explain, people, roles
from tools_admin.models import User


class Command(SiteCommand):
    help = "Creates or updates a user, and prints a link for setting the password."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--group", action="append", default=[], help="created if need be")
        parser.add_argument("--attr", action="append", default=[], metavar="KEY=VALUE")
        parser.add_argument("--staff", action="store_true", help="may open the console")
        parser.add_argument("--token", action="store_true", help="print a new API token last")
        parser.add_argument(
            "--scope", choices=Scope.values, help="the token's: tools is for the gateway alone"
        )
        parser.add_argument("--revoke-tokens", action="store_true", help="end earlier API tokens")
        parser.add_argument("--remove-two-step", action="store_true", help="for a lost device")
        parser.add_argument("--deactivate", action="store_true", help="end all of their access")

    def handle(self, **options: Any) -> None:
        if options["scope"] and not options["token"]:
            raise CommandError("--scope is the scope of a new token, so it needs --token.")
        # Otherwise a mistyped name would make a new user, and leave the real one's access as it is.
        takes_away = options["deactivate"] or options["remove_two_step"] or options["revoke_tokens"]
        name = User.normalize_username(options["name"])
        if takes_away and not User.objects.filter(username=name).exists():
            raise CommandError(f"There is no user called {name}, so nothing was changed.")
        if options["token"] and User.objects.filter(username=name).exclude(website=None).exists():
            raise CommandError(f"{name} is a website's person, and gets only sessions from it.")
        user = people.save_user(
            log.COMMAND_LINE,
            name,
            groups=options["group"],
            attributes=people.parse_attributes(options["attr"]),
            staff=options["staff"],
        )
        if not user.is_staff and set(options["group"]) & set(roles.ROLES):
            self.say(f"A role has no effect until {user} is made staff with --staff.")
        for role in roles.ROLES:
            if role not in options["group"] and role.lower() in map(str.lower, options["group"]):
                self.say(f"That group is not the role, which is spelled {role}.")
        for warning in explain.missing_attributes(user):
            self.say(warning)
        if options["deactivate"]:
            people.deactivate(log.COMMAND_LINE, user)
        if options["remove_two_step"]:
            mfa.remove(log.COMMAND_LINE, user)
        if not user.is_active:
            self.say(f"{user} is deactivated, and cannot sign in until an admin changes that.")
        elif user.website:
            self.say(f"{user} signs in through the website {user.website}, and has no password.")
        elif password_links.uses_provider(user):
            self.say(f"{user} signs in through the identity provider, and has no password here.")
        else:
            link = password_links.password_link(user)
            self.say(f"{user} can set a password with this one-time link:", link)
        if options["revoke_tokens"]:
            tokens.revoke_all(log.COMMAND_LINE, user)
        if options["token"]:
            token = tokens.issue(log.COMMAND_LINE, user, scope=options["scope"] or Scope.API)
            self.say("API token, shown only now:", token)
