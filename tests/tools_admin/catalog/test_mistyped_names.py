"""A model or a group that does not exist is refused by name."""

import pytest
from django.contrib.auth.models import Group

from audit import log
from tests.support import catalogs
from tests.support.forms import Page, signed_in
from tests.support.scripted import say
from tests.support.site import Site
from tools_admin.catalog import export, importer
from tools_admin.exceptions import CatalogError
from tools_admin.files import yaml_writer
from tools_admin.models import Agent


@pytest.mark.parametrize("key", ["model", "fallback"])
def test_a_mistyped_model_is_refused_in_the_console_and_in_a_file(world, key):
    world.add_model("spare", world.model.url)
    problem = "there is no model called spar (known: spare, scripted)"
    page = Page(signed_in(world), f"/admin/catalog/agent/{Agent.objects.get().pk}/")
    for press in ["draft", "publish"]:
        assert problem in page.press(press, {key: "spar"})
    with pytest.raises(CatalogError) as raised:
        world.set_agent(**{key: "spar"})
    assert f"{key}: {problem}" in str(raised.value)
    assert Agent.objects.get().versions.count() == 1
    assert "now live" in page.press("publish", {key: "spare"})


def test_a_model_at_the_environments_address_is_named_as_such(world, settings):
    world.set_agent(model="env:big:7b")
    world.turn(say("Hello."))
    assert world.model.requests[0]["model"] == "big:7b"
    settings.OPENAI_BASE_URL = settings.OPENAI_MODEL = ""
    with pytest.raises(CatalogError, match="no model called env:small"):
        world.set_agent(model="env:small")


def test_a_name_that_is_live_already_holds_up_no_edit(world, settings):
    world.set_agent(model="scripted")
    settings.OPENAI_MODEL = "newer"
    world.set_agent(model="scripted", instructions="Be brief.")
    world.turn(say("Hello."))
    assert world.model.requests[0]["model"] == "scripted"


@pytest.mark.parametrize(
    ("key", "problem"),
    [
        ("approvers", "there is no group called suport (did you mean support?)"),
        ("grants", "there is no group called suport (did you mean support?)"),
        ("denied", "there is no group called suport"),
    ],
)
def test_a_mistyped_group_is_refused(world, key, problem):
    world.add_user("agent", "support", staff=True)
    entry = catalogs.shop("")["tools"][2] | {key: ["group:suport"]}
    with pytest.raises(CatalogError) as raised:
        world.import_catalog({"tools": [entry]})
    assert problem in str(raised.value)
    assert not Group.objects.filter(name="suport").exists()


@pytest.mark.parametrize("lists_groups", [True, False])
@pytest.mark.parametrize(("typed", "problem"), [("suport", "did you mean support"), ("sup", "sup")])
def test_a_group_mistyped_into_an_export_is_refused(world, lists_groups, typed, problem):
    world.add_user("agent", "support", staff=True)
    content = {
        key: part for key, part in export.content().items() if lists_groups or key != "groups"
    }
    content["tools"][2]["approvers"] = [f"group:{typed}"]
    (world.folder / "export.yaml").write_text(yaml_writer.as_yaml(content))
    with pytest.raises(CatalogError, match=f"there is no group called .*{problem}"):
        importer.import_file(log.COMMAND_LINE, world.folder / "export.yaml")


def test_an_export_needs_no_list_of_groups_on_a_new_site_unless_one_looks_mistyped(db, tmp_path):
    def import_with(*approvers):
        tool = catalogs.shop("")["tools"][2] | {"approvers": list(approvers)}
        source = {"name": tool["source"], "base_url": "http://127.0.0.1:9"}
        content = {"sources": [source], "tools": [tool], "agents": []}
        (tmp_path / "export.yaml").write_text(yaml_writer.as_yaml(content))
        importer.import_file(log.COMMAND_LINE, tmp_path / "export.yaml")

    with pytest.raises(CatalogError, match=r"finanse \(did you mean finance"):
        import_with("group:finance", "group:finanse")
    import_with("group:finance")
    assert Group.objects.filter(name="finance").exists()


def test_an_import_creates_the_groups_that_it_grants_to_unless_one_looks_mistyped(world):
    Group.objects.filter(name="customers").delete()
    tools = catalogs.shop("")["tools"]
    for wrong in [
        {"grants": ["group:custmers"]},
        {"grants": ["group:approvers"]},
        {"approvers": ["group:finance"]},
    ]:
        with pytest.raises(CatalogError, match="there is no group called"):
            world.import_catalog({"tools": [tools[0], tools[1] | wrong]})
    world.import_catalog({"tools": [tools[0] | {"grants": ["group:region1", "group:region2"]}]})
    assert Group.objects.filter(name__startswith="region").count() == 2


def test_an_export_brings_its_groups_to_a_new_site(site, tmp_path):
    site.import_catalog(catalogs.shop("http://127.0.0.1:9", refund={"approvers": ["group:cash"]}))
    exported = site.run("catalog", "export").stdout
    (tmp_path / "new").mkdir()
    (tmp_path / "new" / "moved.yaml").write_text(exported)
    with Site(tmp_path / "new", "", SOURCE_SHOP_AUTHORIZATION="Bearer new") as new:
        new.run("catalog", "import", "moved.yaml")
        assert new.run("catalog", "export").stdout == exported


def test_a_later_import_creates_a_group_too(world):
    world.set_catalog(refund={"grants": ["group:wholesale"], "approvers": ["group:finance"]})
    (world.folder / "export.yaml").write_text(yaml_writer.as_yaml(export.content()))
    Group.objects.filter(name__in=["wholesale", "finance"]).delete()
    importer.import_file(log.COMMAND_LINE, world.folder / "export.yaml")
    assert Group.objects.filter(name__in=["wholesale", "finance"]).count() == 2

    world.import_catalog({"agents": [{"name": "trade", "grants": ["group:resellers"]}]})
    assert Group.objects.filter(name="resellers").exists()
