"""`agentsite builtin`: the built-in model's server by itself, as a plain endpoint."""

from typing import Any

from django.conf import settings
from django.core.management import BaseCommand, CommandError, CommandParser

from chat.llm import builtin
from chat.llm.builtin import notes
from chat.llm.builtin.runtime.launch import launch


class Command(BaseCommand):
    help = "Serves the built-in model on this machine, as an OpenAI-compatible endpoint."
    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--port", type=int, default=0, help="by default, any free one")

    def handle(self, *, port: int, **_: Any) -> None:
        if not 0 <= port < 2**16:
            raise CommandError("--port must be between 0 and 65535.")
        repo = settings.AGENTSITE_BUILTIN_MODEL or builtin.DEFAULT_REPO
        threads = settings.AGENTSITE_BUILTIN_THREADS
        server = launch(repo, notes.Terminal(), threads=threads, port=port)
        self.stdout.write(f"OPENAI_BASE_URL={server.address}/v1")
        self.stdout.write(f"OPENAI_API_KEY={server.key}")
        self.stdout.write(f"AGENTSITE_CONTEXT_WINDOW={builtin.WINDOW}")
        self.stdout.flush()
        raise CommandError(f"llama.cpp ended with status {server.process.wait()}.")
