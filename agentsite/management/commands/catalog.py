"""`agentsite catalog`: import, export or lint the catalog."""

import sys
from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser

from agentsite.management.base import SiteCommand
from agentsite.server import startup
from audit import log
from audit.lib.text import to_json
from tools_admin import lint
from tools_admin.catalog import agents, export, importer, plans
from tools_admin.files import yaml_writer
from tools_admin.models import Agent, Tool

PROSE = {"description", "instructions", "examples", "labels"}
LONGEST_CHANGE = 400


class Command(SiteCommand):
    help = "Works with the catalog of sources, tools and agents."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        importing = actions.add_parser("import", help="import a YAML or JSON catalog file")
        importing.add_argument("file", type=Path)
        importing.add_argument("--dry-run", action="store_true", help="only say what would change")
        exporting = actions.add_parser(
            "export", help="write the catalog to stdout, without secrets"
        )
        exporting.add_argument("--format", choices=["yaml", "json"], default="yaml")
        actions.add_parser("lint", help="print design problems; exit 1 if any is an error")

    def do_import(self, options: dict[str, Any]) -> None:
        def work(plan: plans.Plan) -> tuple[importer.Report, list[plans.Change]]:
            startup.load_python_tools()
            return importer.import_file(log.COMMAND_LINE, options["file"]), plan.changes

        report, events = plans.importing(work, dry_run=options["dry_run"])
        changes = [f"{one.kind} {one.subject}: {summary(one)}" for one in events]
        kept = [f"kept in {what}: {', '.join(keys)}" for what, keys in report.kept.items()]
        parts = [f"{n} {kind}{'' if n == 1 else 's'}" for kind, n in report.counts.items()]
        tally = f"Imported {', '.join(parts)}. Changes made: {len(changes)}."
        if options["dry_run"]:
            tally = f"Nothing was imported. Changes that would be made: {len(changes)}."
        self.say(*changes, *kept, tally)

    def do_export(self, options: dict[str, Any]) -> None:
        startup.load_python_tools()
        content = export.content()
        is_json = options["format"] == "json"
        text = to_json(content, indent=2) + "\n" if is_json else yaml_writer.as_yaml(content)
        sys.stdout.buffer.write(text.encode())
        sys.stdout.flush()

    def do_lint(self, options: dict[str, Any]) -> None:
        startup.load_python_tools()
        tools = Tool.objects.select_related("published").order_by("name")
        on = {tool.name for tool in tools if tool.enabled}
        offered = {
            agent.name: [
                name for name in agents.with_names(agent.live.definition).tools if name in on
            ]
            for agent in Agent.objects.filter(enabled=True).order_by("name")
        }
        findings = lint.of_catalog([tool.live.definition for tool in tools], offered)
        for one in findings:
            level = "error" if one.is_error else "warning"
            self.say(
                f"{level}: {one.subject}, {one.field} [{one.code}]: {one.problem}", f"    {one.fix}"
            )
        errors = sum(one.is_error for one in findings)
        tally = f"Errors: {errors}. Warnings: {len(findings) - errors}."
        if errors:
            raise CommandError(tally)
        self.say(tally)


def summary(event: plans.Change) -> str:
    if event.kind.endswith((".created", ".switched")):
        return event.status or "new"
    if event.kind.endswith(".changed"):
        return ", ".join(change_in_words(key, change) for key, change in event.details.items())
    if event.kind.endswith("_changed"):
        return "; ".join(f"{how} {', '.join(who)}" for how, who in event.details.items() if who)
    return to_json(event.details)


def change_in_words(key: str, change: Any) -> str:
    """With both values, unless they are prose or too long for a line."""
    if key in PROSE or not isinstance(change, dict):
        return key
    old, new = to_json(change["from"]), to_json(change["to"])
    return f"{key} {old} -> {new}" if len(old + new) <= LONGEST_CHANGE else key
