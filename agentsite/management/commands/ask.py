"""`agentsite ask`: have one turn in the terminal."""

import sys
import time
from contextlib import suppress
from typing import Any

from django.core.management import CommandError, CommandParser

from agentsite.management.base import SiteCommand
from agentsite.server import startup
from audit import sealer
from audit.lib.text import to_json
from audit.models import Event
from chat.actions import answers, messaging
from chat.calls import citations
from chat.engine import runner
from chat.exceptions import Conflict
from chat.models import CallStatus, Conversation, Turn
from chat.runtime import site_url
from tools_admin.access import rights
from tools_admin.models import User
from tools_admin.sources.questions import Answer

# The exit code. 1 is a failure, and 2 a mistake in the arguments.
LEFT_WAITING = 3


class Command(SiteCommand):
    help = f"Has one turn in the terminal. Exits with {LEFT_WAITING} if a call waits for a person."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--user", required=True, metavar="NAME")
        parser.add_argument("--agent", help="default: the user's only agent")
        parser.add_argument("text")

    def handle(self, *, user: str, agent: str | None, text: str, **_: Any) -> None:
        startup.load_python_tools()
        if not (asker := User.objects.filter(username=user, is_active=True).first()):
            raise CommandError(f"There is no active user called {user}.")
        conversation = messaging.start_with_message(asker, agent or only_agent(asker), text)
        while (turn := conversation.last_turn()) and (turn.is_working or decline_questions(turn)):
            runner.run_turn(turn.pk)  # Does nothing if a worker got there first.
            time.sleep(0.05)
        self.show(conversation)
        if turn and turn.status == "waiting":
            held = [call for call in turn.calls.all() if call.awaits_connection]
            for name in sorted({str(call.source) for call in held}):
                self.say(f"{user} has to connect an account at {name}.")
            self.say(f"Waiting for a person: {site_url.of_site()}/chat/{conversation.pk}/")
            sealer.seal()
            sys.exit(LEFT_WAITING)
        if turn and turn.status == "failed":
            raise CommandError(why_failed(turn))

    def show(self, conversation: Conversation) -> None:
        for message in conversation.messages.filter(role="assistant").prefetch_related("calls"):
            lines = [citations.as_plain_text(message)] if message.text else []
            for call in message.calls.all():
                lines.append(f"[{call.status}] {call.name} {to_json(call.arguments)}")
            self.say(*lines)


def why_failed(turn: Turn) -> str:
    """Whoever has the terminal runs the site, so they get the cause as well as the notice."""
    notice = turn.messages.filter(role="notice").latest("pk").text
    failure = Event.objects.filter(kind="turn.failed", turn=turn.pk).first()
    cause = failure.details.get("detail", "") if failure else ""
    return f"{notice}\n{cause}".strip()


def decline_questions(turn: Turn) -> bool:
    """True while a tool is still running, since it would not outlive this command."""
    running = turn.calls.filter(status=CallStatus.RUNNING)
    for call in running:
        if call.is_asking:
            with suppress(Conflict):
                answers.answer(turn.user, call.pk, call.question["id"], Answer("decline"))
    return bool(running) or not Turn.objects.filter(pk=turn.pk, status=turn.status).exists()


def only_agent(user: User) -> str:
    names = [agent.name for agent in rights.agents_for(user)]
    if not names:
        raise CommandError(f"No agent has been granted to {user}.")
    if len(names) > 1:
        raise CommandError(f"Choose one with --agent: {', '.join(names)}.")
    return names[0]
