"""`agentsite documents`: load, list and remove the documents of a source."""

import time
from collections import Counter
from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser

from agentsite.management.base import SiteCommand, progress_bar
from audit import log, sealer
from tools_admin import readers
from tools_admin.catalog import sources
from tools_admin.documents import folders, indexing, library
from tools_admin.exceptions import CatalogError
from tools_admin.models import Document, Source

POLL_SECONDS = 0.2


class Command(SiteCommand):
    help = "Loads, lists or removes the documents of a source. The site need not be running."

    def add_arguments(self, parser: CommandParser) -> None:
        actions = parser.add_subparsers(dest="action", required=True)
        adding = actions.add_parser("add", help="take in files and folders, or what has changed")
        listing = actions.add_parser("list", help="show each document and its state")
        removing = actions.add_parser("remove", help="remove documents by their names")
        for action in [adding, listing, removing]:
            action.add_argument("source", help="the name of a source of kind documents")
        adding.add_argument("paths", nargs="+", type=Path, metavar="PATH")
        adding.add_argument(
            "--prune",
            action="store_true",
            help="remove the documents that are in none of these paths, except the console's",
        )
        removing.add_argument("names", nargs="+", metavar="NAME")

    def do_add(self, options: dict[str, Any]) -> None:
        source, found = source_called(options["source"]), folders.find(options["paths"])
        self.say(*(f"Skipped {path}: {why}" for path, why in found.skipped))
        self.say(*(f"Not read {path}: {why}" for path, why in found.failed))
        counts = Counter({"not read": len(found.failed), "skipped": len(found.skipped)})
        outcomes = self.queue(source, found.files)
        index_all(source)
        counts["not read"] += len(found.files) - len(outcomes)
        for document in source.documents.order_by("name"):
            if outcome := outcomes.get(document.name):
                counts[self.report(document, outcome, found.files[document.name])] += 1
        if options["prune"]:
            counts["removed"] = self.prune(source, found)
        kinds = ["added", "replaced", "unchanged", "removed", "skipped", "not read"]
        self.say(f"{source}: " + ", ".join(f"{counts[kind]:,} {kind}" for kind in kinds) + ".")
        if counts["not read"]:
            sealer.seal()
            raise CommandError("Some files were not read. The rest were taken.")

    def queue(self, source: Source, files: dict[str, Path]) -> dict[str, str]:
        outcomes: dict[str, str] = {}
        with progress_bar("files compared", len(files)) as bar:
            for name, path in files.items():
                try:
                    with path.open("rb") as file:
                        content = file.read(readers.MAX_BYTES + 1)
                    outcomes[name] = library.add(log.COMMAND_LINE, source, name, content)
                except (CatalogError, OSError) as error:
                    bar.clear()
                    why = f"{error.strerror}." if isinstance(error, OSError) else error
                    self.say(f"Not read {path}: {why}")
                bar.update()
        return outcomes

    def report(self, document: Document, outcome: str, path: Path) -> str:
        """Say what came of a file, and return what to count it as."""
        if document.status == Document.Status.FAILED:
            kept = " Its earlier version is still searched." * document.has_earlier_version
            self.say(f"Not read {path}: {document.note}{kept}")
            return "not read"
        if outcome != "unchanged":
            self.say(f"{outcome.capitalize()} {document}: {passages_of(document)}")
        return outcome

    def prune(self, source: Source, found: folders.Found) -> int:
        """A folder that is empty or closed may only be unmounted."""
        if found.failed or not found.files:
            self.say("Nothing was removed, since the paths hold no documents or were not all read.")
            return 0
        loaded = source.documents.filter(is_uploaded=False).order_by("name")
        gone = [document for document in loaded if document.name not in found.files]
        self.remove(gone)
        return len(gone)

    def do_list(self, options: dict[str, Any]) -> None:
        for one in source_called(options["source"]).documents.order_by("name"):
            self.say(
                f"{one.sha256[:12]}  {one.get_status_display():<13}  {one}: {passages_of(one)}"
            )

    def do_remove(self, options: dict[str, Any]) -> None:
        source = source_called(options["source"])
        names = set(map(library.plain_name, options["names"]))
        documents = list(source.documents.filter(name__in=names).order_by("name"))
        if missing := names - {document.name for document in documents}:
            raise CommandError(f"Nothing was removed: {source} has no document {min(missing)}.")
        self.remove(documents)

    def remove(self, documents: list[Document]) -> None:
        for document in documents:
            library.remove(log.COMMAND_LINE, document)
            self.say(f"Removed {document}")


def source_called(name: str) -> Source:
    source = sources.called(name)
    if not (source and library.holds_documents(source)):
        raise CommandError(
            f"There is no source of documents called {name}. Add one in the console, or import a "
            f"catalog file with: sources: [{{name: {name}, kind: documents}}]"
        )
    return source


def index_all(source: Source) -> None:
    """Do the work here, and wait for whatever of it a running site has taken."""
    pending = source.documents.exclude(due_at=None)
    with progress_bar("files indexed", total := pending.count()) as bar:
        while (has_worked := indexing.do_next(source)) or pending.exists():
            if not has_worked:
                source_called(source.name)  # Nobody indexes for one that was removed meanwhile.
                time.sleep(POLL_SECONDS)
            if not bar.disable:
                bar.update(max(total - pending.count() - bar.n, 0))


def passages_of(document: Document) -> str:
    return f"{document.passages:,} passage{'s' * (document.passages != 1)}. {document.note}".strip()
