"""The demo's source of documents. Each step is taken once: the log knows, even after a removal."""

from pathlib import Path

from django.contrib.auth.models import Group

from agentsite.demo import website
from audit import log
from audit.models import Event
from tools_admin.catalog import importer, sources, versions
from tools_admin.documents import folders, library
from tools_admin.models import Agent, Source, Tool

SOURCE, TOOL = "help", "search_help"
SCENARIOS = ["answers from the help pages", "looks for a detail in the help pages"]


def add_search() -> bool:
    """Return whether it added the source, and gave the agent its tool."""
    agent = Agent.objects.filter(name=website.AGENT).first()
    was_added = Event.objects.filter(kind="source.created", subject=SOURCE).exists()
    is_taken = sources.called(SOURCE) or Tool.objects.filter(name=TOOL).exists()
    if was_added or is_taken or not (agent and Group.objects.filter(name=website.GROUP).exists()):
        return False
    importer.import_file(log.SYSTEM, Path(__file__).with_name("help.yaml"))
    live, tool = agent.live.definition, Tool.objects.get(name=TOOL)
    with_it = live.model_copy(update={"tools": [*live.tools, str(tool.pk)]})
    versions.publish_untried(log.SYSTEM, agent, with_it, "With the help pages")
    return True


def add_pages() -> None:
    """Outside any transaction, since it stores files. A worker indexes them."""
    source = Source.objects.filter(name=SOURCE).first()
    is_ours = Event.objects.filter(
        kind="source.created", subject=SOURCE, actor=log.SYSTEM.get_username()
    ).exists()
    has_had_pages = Event.objects.filter(kind="document.added", subject=SOURCE).exists()
    if source and is_ours and not has_had_pages:
        for name, path in folders.find([Path(__file__).with_name("help")]).files.items():
            library.add(log.SYSTEM, source, name, path.read_bytes())
