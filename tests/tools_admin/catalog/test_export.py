import json

import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

from agentsite.demo import load
from audit import log
from audit.lib.text import storable
from audit.models import Event
from tests.support import catalogs
from tools_admin.catalog import export, importer
from tools_admin.files import reader, yaml_writer
from tools_admin.models import Source, Tool

TRAPS = [
    "NO",
    "on",
    "y",
    "~",
    "null",
    "1:30",
    "0o7",
    "010",
    "1e3",
    "2030-01-01",
    "<<",
    "=",
    "a ",
    "",
]
TEXT = st.sampled_from(TRAPS) | st.text().map(storable)
VALUES = st.recursive(
    TEXT
    | st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=8,
)


@settings(derandomize=True, database=None, max_examples=150, deadline=None)
@given(VALUES)
@example([*TRAPS, 1e-05, 1e21, "\x85", "\u2028", "два\nслова"])
@example({"k" * 2000: [[1], {"a": []}], "два\nслова": {"a": 1, "b": [2]}})
def test_an_export_reads_the_same_in_both_versions_of_yaml(value):
    text = yaml_writer.as_yaml({"value": value})
    for read in [yaml.safe_load(text), reader.parse(text.encode(), as_json=False)]:
        assert json.dumps(read) == json.dumps({"value": value})


def test_export_and_import_round_trip_with_secrets_by_reference(world, tmp_path, monkeypatch):
    renamed = {"get_order": {"name": "find_order"}}
    Tool.objects.filter(name="get_order").update(name="find_order", imported_as="find_order")
    limit = {"sum": "amount", "total": 9, "hours": 1}
    refund = {"denied": ["user:approver"], "approvers": ["group:finance"], "preview": "find_order"}
    refund |= {"rules": [{"when": {"amount": {"maximum": 5}}, "then": "user", "up_to": limit}]}
    agent = {"tools": ["find_order", "refund"], "after": {"refund": "find_order"}}
    world.set_catalog(**renamed, refund=refund, add_note={"enabled": False}, support=agent)
    load.load()
    content = export.content()
    path = tmp_path / "export.yaml"
    path.write_text(yaml_writer.as_yaml(content))
    assert catalogs.TOKEN not in path.read_text()
    assert content["sources"][-1]["headers"] == {"Authorization": "${SOURCE_SHOP_AUTHORIZATION}"}

    before = Event.objects.count()
    importer.import_file(log.COMMAND_LINE, path)
    assert Event.objects.count() == before

    world.set_catalog(**renamed, support={"tools": []})
    monkeypatch.setenv("SOURCE_SHOP_AUTHORIZATION", "Bearer new")
    importer.import_file(log.COMMAND_LINE, path)
    assert export.content() == content
    shop = Source.objects.get(name="shop")
    assert shop.access().connection.headers == {"Authorization": "Bearer new"}


def test_the_layout_of_an_export_stays_as_earlier_ones_have_it():
    content = {"a": [{"b": "c ", "d": [[1, 2], []]}, '"\t\x7f'], "e\nf": {"g": None, "h": {}}}
    assert yaml_writer.as_yaml(content).splitlines() == [
        "a:",
        "  - b: 'c '",
        "    d:",
        "      -   - 1",
        "          - 2",
        "      - []",
        r'  - "\"\t\x7F"',
        r'? "e\nf"',
        ": g: null",
        "  h: {}",
    ]
