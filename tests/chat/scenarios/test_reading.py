import pytest
import yaml
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection

from audit import log
from chat.models import Scenario
from chat.scenarios.formats import scenario_file
from tests.support import lab
from tests.support.forms import signed_in
from tools_admin.exceptions import CatalogError

FILE = """\
scenarios:
  - name: 1.10
    agent: support
    user: customer
    say:
      - 007
      - 12.50
      - True
      - Where is order #1024?
    answer_has: +15550109876
    expect:
      - tool: add_note
        arguments: {text: {$any_of: [1.10, 5, {$contains: 0.50}]}}
        result: {zip: 01234, total: 1.10}
      - tool: refund
        arguments: {amount: 050}
        error: 404
  - name: own
    say: Hi
    tools: [{name: f, description: F., parameters: {properties: {v: {type: string}}}}]
    expect: [{tool: f, arguments: {v: 2.0}}]
"""


def load(world, text):
    (path := world.folder / "scenarios.yaml").write_text(text)
    scenario_file.import_file(log.COMMAND_LINE, path)
    return scenario_file.as_yaml(Scenario.objects.order_by("pk"))


def test_text_keeps_its_characters_and_a_number_stays_a_number(world):
    exported = load(world, FILE)
    first, second = yaml.safe_load(exported)["scenarios"]
    assert first["name"] == "1.10"
    assert first["say"] == ["007", "12.50", "True", "Where is order #1024?"]
    assert first["answer_has"] == ["+15550109876"]
    assert first["expect"] == [
        {
            "tool": "add_note",
            "arguments": {"text": {"$any_of": ["1.10", "5", {"$contains": "0.50"}]}},
            "result": {"zip": "01234", "total": 1.1},
        },
        {"tool": "refund", "arguments": {"amount": 50}, "error": "404"},
    ]
    assert second["expect"][0]["arguments"] == {"v": "2.0"}
    assert load(world, exported) == exported
    assert load(world, FILE.replace("050", "'50'")) == exported


def test_a_comma_that_cuts_a_value_is_refused_with_its_line(world):
    with pytest.raises(CatalogError, match="line 16: 1,000 has a comma"):
        load(world, FILE.replace("050", "1,000"))


def test_the_form_reads_arguments_by_their_tool(world):
    admin = signed_in(world)
    typed = {"name": "a", "agent": "support", "user": "customer", "mode": "ordered", "say0": "Hi"}
    typed |= {"tool0": "add_note", "press": "save", "result0": "{a: 1,000}"}
    page = admin.post("/admin/scenarios/new/", typed | {"arguments0": "text:\xa01.10"})
    assert "line 1: a no-break" in page.text
    assert "line 1: 1,000 has a comma" in page.text
    typed |= {"arguments0": "text: 1.10"}
    admin.post("/admin/scenarios/new/", typed | {"result0": "Order #5 is sent"})
    (call,) = yaml.safe_load(scenario_file.as_yaml(Scenario.objects.all()))["scenarios"][0][
        "expect"
    ]
    assert (call["arguments"], call["result"]) == ({"text": "1.10"}, "Order #5 is sent")


def test_an_upload_is_read_like_a_file(world):
    upload = SimpleUploadedFile("scenarios.yaml", FILE.encode())
    signed_in(world).post("/admin/scenarios/import/", {"file": upload})
    assert scenario_file.as_yaml(Scenario.objects.order_by("pk")) == load(world, FILE)


def test_an_import_makes_no_query_for_each_scenario(world, django_assert_max_num_queries):
    entries = [lab.scenario(f"tracks {number}") for number in range(60)]
    for _ in range(2):
        with django_assert_max_num_queries(20):
            lab.add(*entries)
    assert Scenario.objects.count() == len(world.events("scenario.created")) == 60


def test_a_new_scenario_opens_where_inserting_many_rows_gives_no_ids(world, monkeypatch):
    """As with SQLite before 3.35."""
    monkeypatch.setattr(type(connection.features), "can_return_rows_from_bulk_insert", False)
    typed = {"name": "a", "agent": "support", "user": "customer", "mode": "none", "say0": "Hi"}
    saved = signed_in(world).post("/admin/scenarios/new/", typed | {"press": "save"})
    assert saved.url == f"/admin/scenarios/{Scenario.objects.get().pk}/"
