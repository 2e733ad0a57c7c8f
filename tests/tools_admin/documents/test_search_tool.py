"""The tool that a source of documents brings is like any other in the catalog."""

import pytest

from agentsite.console.changes import removal
from audit import log
from tests.support.help_pages import SOURCE, give_source
from tools_admin.catalog import export, export_agent, renaming
from tools_admin.exceptions import CatalogError
from tools_admin.models import Agent, Tool


def searches():
    return Tool.objects.filter(published__source__isnull=False).exclude(
        published__source__name="shop"
    )


def test_a_name_and_a_kind_bring_an_untrusted_read_that_nobody_has(world):
    world.import_catalog({"sources": [SOURCE, SOURCE | {"name": "база знаний"}]})
    assert sorted(map(str, searches())) == ["search_baza_znaniy", "search_help"]
    tool = Tool.objects.get(name="search_help")
    definition = tool.live.definition
    assert (definition.is_read, definition.untrusted) == (True, True)
    assert (definition.argument_names, tool.groups.count()) == (["query"], 0)


def test_a_second_import_changes_nothing(world):
    for _ in range(2):
        give_source(world, description="Searches the help pages.")
    assert [one.versions.count() for one in searches()] == [2]


@pytest.mark.parametrize("whole", [True, False])
def test_an_export_after_renaming_makes_the_same_one_tool_elsewhere(world, whole):
    source = give_source(world, untrusted=False)
    renaming.rename(log.COMMAND_LINE, source, "faq")
    renaming.rename(log.COMMAND_LINE, searches().get(), "find_answer")
    give_source(world, untrusted=False)  # The file still has the old names.
    before = searches().get().live.definition
    exported = export.content() if whole else export_agent.content(Agent.objects.get())
    removal.remove(log.COMMAND_LINE, source, removal.digest_of(removal.dependants(source)))
    world.import_catalog(exported)
    assert searches().get().live.definition == before
    assert (before.source, before.untrusted) == ("faq", False)


@pytest.mark.parametrize(
    ("source", "tool", "said"),
    [
        ({"base_url": "https://help.example"}, {}, "base_url: a source of documents has only"),
        ({}, {"effect": "write"}, "has effect: read"),
        ({}, {"parameters": {"type": "object", "properties": {}}}, "one required string, query"),
        ({}, {"name": "search_halp"}, "it needs a source"),
    ],
)
def test_mistakes_are_named(world, source, tool, said):
    with pytest.raises(CatalogError, match=said):
        world.import_catalog(
            {"sources": [SOURCE | source], "tools": [{"name": "search_help"} | tool]}
        )
