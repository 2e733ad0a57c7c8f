"""A file is read as it was meant, or refused with the line and the cause."""

import json

import pytest

from audit import log
from audit.lib.text import to_json
from tools_admin.access import roles
from tools_admin.catalog import export, importer
from tools_admin.exceptions import CatalogError
from tools_admin.files import yaml_loader, yaml_writer
from tools_admin.models import Source, Tool
from tools_admin.sources import openapi

CATALOG = """\
sources:
  - {name: shop, base_url: "http://127.0.0.1:9001", headers: {Api-Version: 1.10}}
tools:
  - name: find
    source: shop
    description: Finds.
    request: {method: POST, path: /find}
    parameters:
      required: [x]
      properties:
        x: PART
"""
DOCUMENT = """\
openapi: 3.0.3
components: {schemas: {Code: {type: string}}}
paths:
  /find:
    get:
      parameters:
        - name: x
          in: query
          required: yes
          schema:
            PART
"""
CODES = ["01234", "1.10", "+15550109876", "1e3", "True"]
BARE = f"[{', '.join(CODES)}]"
TEXT = {"type": "string"}


@pytest.fixture
def load(db, tmp_path):
    roles.ensure_roles()

    def load(text, name="catalog.yaml"):
        (tmp_path / name).write_text(text)
        importer.import_file(log.COMMAND_LINE, tmp_path / name)
        return Tool.objects.get().live.definition

    return load


def operation(part):
    return openapi.read(DOCUMENT.replace("PART", part).encode()).proposals[0].definition


@pytest.fixture(params=["catalog", "large catalog", "openapi"])
def part_from(request, load):
    """The part is on line 11 of each."""
    padding = "# Ё😀" + "." * yaml_loader.LARGE_YAML if "large" in request.param else ""

    def read(part):
        if request.param == "openapi":
            return operation(part).parameters["properties"]["x"]
        text = CATALOG.replace("sources:", f"sources:  {padding}").replace("PART", part)
        return load(text.replace("\n", "\r\n")).parameters["properties"]["x"]

    return read


def test_what_was_meant_is_read(part_from):
    for written, meant in [
        (f"{{type: string, enum: {BARE}}}", {"enum": CODES}),
        (f"{{type: [string, 'null'], enum: {BARE}}}", {"enum": CODES}),
        (
            f"{{type: array, items: {{type: string, enum: {BARE}}}, default: [1.10]}}",
            {"items": TEXT | {"enum": CODES}, "default": ["1.10"]},
        ),
        ("{anyOf: [{type: string}, {type: 'null'}], default: 1.10}", {"default": "1.10"}),
        ("{enum: [01234, 1.10]}", {"enum": CODES[:2]}),
        ("{type: integer, enum: [01, 010], maximum: 012}", {"enum": [1, 10], "maximum": 12}),
        ("{type: number, enum: [100,200,1.10]}", {"enum": [100, 200, 1.1]}),
        (
            "{description: Order number, such as A-1024, or 7., type: string}",
            {"description": "Order number, such as A-1024, or 7."} | TEXT,
        ),
        ("description: Such as #1024 or #7.", {"description": "Such as #1024 or #7."}),
        ("description: A number.  # 2 digits", {"description": "A number."}),
        ("description: “Any”", {"description": "“Any”"}),
        ("{type: number, min: 1, max: 500}", {"minimum": 1, "maximum": 500}),
        ("{type: string, max: 500}", {"maxLength": 500}),
        ("{<<: [{type: integer}, {type: string, maximum: 9}], maximum: 5}", {"maximum": 5}),
    ]:
        read = part_from(written if written[0] == "{" else f"\n            {written}")
        assert {key: read.get(key) for key in meant} == meant, written


def test_what_is_in_doubt_is_refused_with_the_line(part_from):
    for written, cause in [
        ("{type: number, minimum: 1,000}", "1,000 has a comma"),
        ("{type: number, maximum: 9,99}", "9,99 has a comma"),
        ("{type: number, maximum: '1,000'}", "number like 1000"),
        ("{type: number, enum: [1,000]}", "1,000 has a comma"),
        ("{type: number, enum: [1,500, 2,500]}", "1,500 has a comma"),
        ("{type: string, default: red, green}", "a comma ends the value of default"),
        ("{type: number, maximum:500}", "space after the colon"),
        ("{type: number, maximum\xa0: 500}", "no-break"),
        ("{type: number, maximum:\xa0500}", "no-break"),
        ("{type: number, maximum: 500\xa0}", "no-break"),
        ("{type: string, enum: [“a”, “b”]}", "curly quotes"),
        ("{type: number, maximum: .inf}", ".inf has no equal"),
        ("{type: !include a.yaml}", "!include has no equal"),
        ("{type: number, 200: a, '200': b}", "duplicate key"),
    ]:
        with pytest.raises(CatalogError, match=f"line 11: .*{cause}"):
            part_from(written)


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("{max: 500}", "max would limit nothing"),
        ("{type: number, max_value: 500}", "max_value"),
        ("{type: string, regex: a}", "regex would limit nothing"),
        ("{type: string, choices: [a]}", "choices would limit nothing"),
        ("{type: array, items: {type: number, maximun: 5}}", "did you mean maximum"),
        ("{type: string, maximum: 500}", "maximum does not apply to string"),
        ("{type: string, description: A size, for example: big}", "“for example” is not a keyword"),
        ("{type: string, description: A size, e.g.: big}", "“e.g.” is not a keyword"),
        (r'{type: string, pattern: "\bcat\b"}', "backspace"),
    ],
)
def test_a_limit_that_would_limit_nothing_is_refused(load, written, cause):
    with pytest.raises(CatalogError, match=f"line 11: find: parameters.properties.x.*{cause}"):
        load(CATALOG.replace("PART", written))


def test_notes_in_a_schema_stay_and_so_does_text_elsewhere(load):
    rule = (
        "    rules: [{when: {x: {not: {enum: [01234, 1.10, 5]}}}, then: deny, message: No, sorry}]"
    )
    definition = load(CATALOG.replace("PART", "{type: string, unit: kg, x-max: 5}") + rule)
    assert definition.parameters["properties"]["x"] == TEXT | {"unit": "kg", "x-max": 5}
    assert definition.rules[0].when == {"x": {"not": {"enum": ["01234", "1.10", "5"]}}}
    assert definition.rules[0].message == "No, sorry"
    assert Source.objects.get().access().connection.headers == {"Api-Version": "1.10"}


def test_an_export_opens_whatever_its_schemas_hold(load):
    load(CATALOG.replace("PART", "{type: string}"))
    content = export.content()
    part = TEXT | {"minimum": 1, "0": None, "such as A-1024.": None, "options": {"a": 1.5}}
    content["tools"][0]["parameters"]["properties"]["x"] = part
    for name, text in [
        ("a.yaml", yaml_writer.as_yaml(content)),
        ("a.json", to_json(content, indent=2) + "\n"),
    ]:
        assert load(text, name).parameters["properties"]["x"] == part
    with pytest.raises(CatalogError, match=r"find: parameters\.properties\.x: minimum does not"):
        load(json.dumps(content), "a.json")


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.json", "", "it is empty"),
        ("a.json", "\ufeff \n", "it is empty"),
        ("a.yaml", "# Nothing yet.\n", "it is empty"),
        ("a.json", '{\n"tools":\xa0[]}', "line 2: a no-break"),
        ("a.json", '{\n"tools": [],\n}', "a comma after the last item"),
        ("a.json", '{\n// Ours\n"tools": []}', "line 2: a comment"),
        ("a.json", '{"a": "NaN",\n"tools": NaN}', "line 2: NaN has no equal"),
        ("a.json", '{"tools": [],\n"tools": []}', "line 2: found duplicate key"),
        ("a.json", "{\n“tools”: []}", "line 2: curly quotes"),
        ("a.yaml", CATALOG.replace("source: ", "source:\xa0"), "line 5: a no-break"),
        ("a.yaml", CATALOG.replace("source: ", "source\xa0: "), "line 5: a no-break"),
        ("a.yaml", CATALOG.replace("sources:", "sources:\xa0"), "line 1: a no-break"),
        ("a.yaml", CATALOG.replace("x: PART", "x:\n          type:\xa0a"), "line 12: a no-break"),
        ("a.yaml", CATALOG.replace("    source", "\xa0\xa0\xa0\xa0source"), "line 5: a no-break"),
        ("a.yaml", CATALOG.replace("    source", "\tsource"), "line 5: a tab"),
        ("a.yaml", f"```yaml\n{CATALOG}```", "line 1: a Markdown fence"),
    ],
    ids=lambda value: value[:20],
)
def test_a_refusal_names_the_cause(load, name, text, cause):
    with pytest.raises(CatalogError, match=cause):
        load(text, name)


@pytest.mark.parametrize("example", ["!!binary aGk=", ".nan", "!!set {a}", "{{id}}", "{a: 1,000}"])
def test_one_odd_example_does_not_refuse_a_document(example):
    definition = operation(f"{{type: integer, example: {example}, x-sample: {example}}}")
    assert definition.parameters["properties"]["x"] == {"type": "integer"}
    assert definition.parameters["required"] == ["x"]


def test_a_parameter_is_not_dropped_for_how_its_place_is_spelled():
    def proposal(place):
        text = DOCUMENT.replace("in: query", f"in: {place}").replace("PART", "type: string")
        return openapi.read(text.encode()).proposals[0]

    assert proposal("Query").definition.parameters["properties"] == {"x": TEXT}
    assert "does not say where it goes" in proposal("qeury").problem


def test_a_type_is_found_through_a_reference():
    definition = operation("{allOf: [$ref: '#/components/schemas/Code'], enum: [1.10, 007]}")
    assert definition.parameters["properties"]["x"]["enum"] == ["1.10", "007"]
