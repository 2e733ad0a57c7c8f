"""`agentsite catalog`: import, export or lint the catalog, and rename or remove things in it."""

import sys
from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser
from pydantic import ValidationError

from agentsite.console.changes import removal
from agentsite.management.base import SiteCommand
from agentsite.server import startup
from audit import log
from audit.lib.text import to_json, without_control_codes
from tools_admin import lint
from tools_admin.catalog import agents, export, export_agent, importer, mentions, plans, renaming
from tools_admin.catalog.removal import KINDS
from tools_admin.exceptions import first_problem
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
        exporting.add_argument("--agent", metavar="NAME", help="only this agent and all it needs")
        linting = actions.add_parser("lint", help="print design problems; exit 1 on any error")
        linting.add_argument("--all", action="store_true", help="also what is switched off")
        naming = actions.add_parser("rename", help="rename a tool, agent, source or model")
        removing = actions.add_parser("remove", help="remove one, and keep its history")
        for action in [naming, removing]:
            action.add_argument("kind", choices=list(KINDS))
            action.add_argument("name")
        naming.add_argument("new_name")
        naming.add_argument("--mend", action="store_true", help="also where a tool is mentioned")
        removing.add_argument("--yes", action="store_true", help="even if something depends on it")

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
        if options["agent"] is None:
            content = export.content()
        else:
            content = export_agent.content(agent := called("agent", options["agent"]))
            notes = export_agent.notes(agent, content)
            if agent.scenarios.exists():
                notes.append("Its scenarios travel apart: see `scenarios export --agent`.")
            sys.stderr.write("".join(f"{without_control_codes(note)}\n" for note in notes))
        is_json = options["format"] == "json"
        text = to_json(content, indent=2) + "\n" if is_json else yaml_writer.as_yaml(content)
        sys.stdout.buffer.write(text.encode())
        sys.stdout.flush()

    def do_lint(self, options: dict[str, Any]) -> None:
        startup.load_python_tools()
        only = {} if options["all"] else {"enabled": True}
        tools = Tool.objects.filter(**only).select_related("published").order_by("name")
        on = {tool.name for tool in tools}
        offered = {
            agent.name: [
                name for name in agents.with_names(agent.live.definition).tools if name in on
            ]
            for agent in Agent.objects.filter(**only).order_by("name")
        }
        findings = lint.of_catalog([tool.live.definition for tool in tools], offered)
        for one in findings:
            level = "error" if one.is_error else "warning"
            self.say(
                f"{level}: {one.subject}, {one.field} [{one.code}]: {one.problem}", f"    {one.fix}"
            )
        errors = sum(one.is_error for one in findings)
        tally = f"Errors: {errors}. Warnings: {len(findings) - errors}."
        if off := Tool.objects.count() - len(on):
            self.say(f"Tools that are switched off, and checked only with --all: {off}.")
        if errors:
            raise CommandError(tally)
        self.say(tally)

    def do_rename(self, options: dict[str, Any]) -> None:
        startup.load_python_tools()
        thing, name = called(options["kind"], options["name"]), options["new_name"]
        old = renaming.old_names(thing, name) if isinstance(thing, Tool) else set()
        mend = [one.key for one in mentions.find(old, name)] if options["mend"] else []
        try:
            renaming.rename(log.COMMAND_LINE, thing, name, mend)
        except ValidationError as error:
            raise CommandError(first_problem(error)) from None
        for one in mentions.find(old, name, live=True):
            how = "publish its draft" if one.key in mend else "--mend changes that"
            self.say(f"{one.target.heading} still mentions the old name: {how}.")
        if thing.name == name:
            self.say(f"It is now called {name}.")
        else:
            self.say("The new name is in a draft. Publish that in the console.")

    def do_remove(self, options: dict[str, Any]) -> None:
        startup.load_python_tools()
        found = removal.dependants(thing := called(options["kind"], options["name"]))
        for one in found:
            self.say(f"{one.row._meta.verbose_name} {one.row}: {one.what}" if one.row else one.what)
        if found and not (options["yes"] or any(one.blocks for one in found)):
            raise CommandError("Nothing was removed. To go ahead, add --yes.")
        removal.remove(log.COMMAND_LINE, thing, removal.digest_of(found))
        self.say(f"{thing} has been removed.")


def called(kind: str, name: str) -> Any:
    if found := KINDS[kind].objects.filter(name=name).first():
        return found
    raise CommandError(f"There is no {kind} called {name}.")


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
