"""What `openapi import` and `mcp sync` share: their filter, and taking in what was read."""

from dataclasses import dataclass
from typing import Any

from django.core.management import CommandError

from agentsite.management.reports import import_report
from audit import log
from tools_admin.catalog import sync_sources
from tools_admin.catalog.operation_filter import Filter
from tools_admin.definitions.proposal import Proposal
from tools_admin.models import Source


def add_filter_arguments(parser: Any) -> None:
    for option, about in [
        ("--include", "import only what matches: a name, path, method or tag, with * for anything"),
        ("--exclude", "leave out what matches; both can be repeated"),
    ]:
        parser.add_argument(option, action="append", default=[], metavar="PATTERN", help=about)


@dataclass(frozen=True)
class Outcome:
    source: Source
    applied: sync_sources.Applied
    entries: list[sync_sources.Entry]
    left_out: int
    unmatched: list[str]

    def report(self, say: Any) -> None:
        say(*import_report(self.source, self.applied, self.entries, self.left_out))
        if self.unmatched:
            raise CommandError(
                f"No operation matches {', '.join(self.unmatched)}, so none was imported. "
                "A pattern matches a whole name, path, method or tag; write * for the rest."
            )


def take_in(source: Source, proposals: list[Proposal], wanted: Filter) -> Outcome:
    """All that was read is remembered, so what the filter leaves out is not taken for gone."""
    applied = sync_sources.remember(log.COMMAND_LINE, source, proposals)
    if not (wanted.include or wanted.exclude):
        return Outcome(source, applied, sync_sources.take(log.COMMAND_LINE, source), 0, [])
    every = sync_sources.compare(source)
    unmatched = wanted.unmatched(every)
    chosen = [] if unmatched else list(filter(wanted.lets_in, every))
    sync_sources.take(log.COMMAND_LINE, source, [e.key for e in chosen if e.state != "removed"])
    return Outcome(source, applied, chosen, len(every) - len(chosen), unmatched)
