"""Every version must import the catalog and the scenarios that the second release exported."""

import zipfile

from audit import log
from chat.scenarios.formats import scenario_file
from tests.first_release import make as first
from tests.second_release import make
from tests.support import lab
from tests.support.scripted import calls, say
from tools_admin.catalog import export, importer, sync_python
from tools_admin.definitions.connection import VARIABLE
from tools_admin.files import reader


def as_expected(body):
    last = body["messages"][-1]
    if last["role"] == "tool":
        return say("That is done.")
    is_a_note = "Note" in last["content"]
    return calls(
        ("add_note", {"text": "call"}) if is_a_note else ("get_order", {"order_id": "A-1"})
    )


def test_nothing_in_them_is_lost_and_the_scenarios_pass(world, tmp_path, monkeypatch):
    with zipfile.ZipFile(make.ARCHIVE) as archive:
        catalog, scenarios = (tmp_path / f"{name}.yaml" for name in ["catalog", "scenarios"])
        archive.extractall(tmp_path, [catalog.name, scenarios.name])
    for name in VARIABLE.findall(catalog.read_text()):
        monkeypatch.setenv(name, f"{name.lower()}-of-another-site-with-enough-bytes")
    sync_python.sync(first.TOOLS)
    importer.import_file(log.COMMAND_LINE, catalog)
    stored, now = reader.read(catalog), export.content()
    for section in ["sources", "tools", "agents", "websites"]:
        by_name = {entry["name"]: entry for entry in now[section]}
        for entry in stored[section]:
            assert {key: by_name[entry["name"]].get(key) for key in entry} == entry

    scenario_file.import_file(log.COMMAND_LINE, scenarios)
    world.model.respond_with(as_expected)
    assert [row.sides[0].passed_every_time for row in lab.run(world).rows] == [True] * 3
