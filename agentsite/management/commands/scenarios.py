"""`agentsite scenarios`: import, run and export scenarios, and write fine-tuning data."""

import random
import sys
from pathlib import Path
from typing import Any
from uuid import UUID

from django.conf import settings
from django.core.management import CommandError, CommandParser
from django.db.models import Q, QuerySet

from agentsite.management.base import SiteCommand
from agentsite.server import startup
from audit import log
from chat.models import Conversation, Run, Scenario
from chat.runtime import site_url
from chat.scenarios import recordings, report, runs, terminal
from chat.scenarios.fixtures import Side
from chat.scenarios.formats import bfcl, junit, scenario_file, training
from tools_admin.models import Agent


class Command(SiteCommand):
    help = "Imports, runs and exports scenarios."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        importing = actions.add_parser("import", help="import a YAML or JSON scenario file")
        importing.add_argument("file", type=Path)
        importing.add_argument("--bfcl", action="store_true", help="the file holds BFCL cases")
        importing.add_argument(
            "--answers",
            type=Path,
            metavar="FILE",
            help="their answers; default: possible_answer/ beside it",
        )
        exporting = actions.add_parser("export", help="write scenarios to stdout")
        running = actions.add_parser("run", help="run scenarios; exit 1 if one fails")
        running.add_argument("--repeat", type=int, default=1, metavar="K")
        running.add_argument("--replay", action="store_true", help="use recordings, and no model")
        running.add_argument(
            "--recordings",
            type=Path,
            metavar="FOLDER",
            help="write them here, or with --replay read them",
        )
        running.add_argument("--junit", type=Path, metavar="FILE")
        running.add_argument("--model", default="", help="in place of each agent's own")
        running.add_argument("--against", metavar="MODEL", help="also run this one, and compare")
        running.add_argument("--sample", type=int, metavar="N", help="only this many, at random")
        running.add_argument("--seed", type=int, default=0, help="for --sample; default: 0")
        examples = actions.add_parser("training", help="write examples for fine-tuning")
        examples.add_argument("folder", type=Path)
        examples.add_argument(
            "--conversation",
            type=UUID,
            action="append",
            default=[],
            metavar="ID",
            help="besides those chosen in the console",
        )
        examples.add_argument("--held-out", type=float, default=training.HELD_OUT, metavar="SHARE")
        for action in [exporting, running, examples]:
            action.add_argument("--agent")

    def handle(self, *args: Any, **options: Any) -> None:
        startup.load_python_tools()
        super().handle(**options)

    def do_import(self, options: dict[str, Any]) -> None:
        path = options["file"]
        if options["bfcl"] or options["answers"]:
            content = bfcl.read(path, options["answers"])
            count = scenario_file.import_content(log.COMMAND_LINE, content, path.name)
        else:
            count = scenario_file.import_file(log.COMMAND_LINE, path)
        self.say(f"Imported {count} scenario{'' if count == 1 else 's'}.")

    def do_export(self, options: dict[str, Any]) -> None:
        scenarios = of_agent(Scenario, options["agent"])
        sys.stdout.buffer.write(scenario_file.as_yaml(scenarios).encode())
        sys.stdout.flush()

    def do_run(self, options: dict[str, Any]) -> None:
        run, folder = begin(options), options["recordings"]
        terminal.follow(run, recordings.RecordingStore(folder), self.say)
        results = report.of(run)
        if options["junit"]:
            options["junit"].write_bytes(junit.xml_of(results))
        self.say(
            "",
            *terminal.summary(run, results),
            f"Details: {site_url.of_site()}/admin/scenarios/runs/{run.pk}/",
        )
        if failing := sum(not row.sides[-1].passed_every_time for row in results.rows):
            raise CommandError(f"{failing} of {len(results.rows)} scenarios did not pass.")

    def do_training(self, options: dict[str, Any]) -> None:
        if not 0 <= options["held_out"] < 1:
            raise CommandError("--held-out is a share from 0 to less than 1, such as 0.1.")
        for key in options["conversation"]:
            if not (conversation := Conversation.objects.filter(pk=key).first()):
                raise CommandError(f"There is no conversation {key}.")
            if conversation.is_deleted:
                raise CommandError(f"The conversation {key} was deleted by its user.")
        wanted = Q(for_training=True) | Q(pk__in=options["conversation"])
        conversations = of_agent(Conversation, options["agent"]).filter(wanted)
        scenarios = of_agent(Scenario, options["agent"])
        found = training.export(log.COMMAND_LINE, scenarios, conversations, options["held_out"])
        if not any(found.values()):
            raise CommandError(
                "No scenario has passed on what is live, and no conversation is chosen."
            )
        options["folder"].mkdir(parents=True, exist_ok=True)
        for name, lines in found.items():
            (options["folder"] / name).write_text("".join(lines), encoding="utf-8", newline="\n")
            self.say(f"{options['folder'] / name}: {len(lines)} examples")


def of_agent(model: Any, name: str | None) -> QuerySet[Any]:
    if name and not Agent.objects.filter(name=name).exists():
        raise CommandError(f"There is no agent called {name}.")
    return model.objects.filter(agent__name=name) if name else model.objects.all()


def begin(options: dict[str, Any]) -> Run:
    """Start the run, checking its paths first so that a bad one wastes no money."""
    folder, is_replay = options["recordings"], options["replay"]
    if folder and is_replay and not folder.is_dir():
        raise CommandError(f"There is no folder {folder}.")
    if folder and options["against"]:
        raise CommandError("A folder holds one model's recordings, so leave out --against.")
    if options["junit"] and options["junit"].is_dir():
        raise CommandError(f"--junit takes a file's name, and {options['junit']} is a folder.")
    for needed in filter(None, [folder, options["junit"] and options["junit"].parent]):
        needed.mkdir(parents=True, exist_ok=True)
    scenarios = list(of_agent(Scenario, options["agent"]))
    if (size := options["sample"]) is not None:
        by_name = sorted(scenarios, key=lambda one: one.name)
        scenarios = random.Random(options["seed"]).sample(by_name, max(0, min(size, len(by_name))))
    sides = [Side(model=options["model"])]
    if options["against"]:
        sides.append(Side(model=options["against"]))
    return runs.start(
        log.COMMAND_LINE,
        options["agent"] or "",
        runs.plan_for(scenarios, sides),
        sides,
        options["repeat"],
        is_replay=is_replay,
        is_local=bool(is_replay or folder or not settings.REDIS_URL),
    )
