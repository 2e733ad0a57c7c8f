"""The model is given what the tool sent, or is told why not."""

import io
import json
import zipfile

import anyio
import pytest
from mcp.server import MCPServer

from tests.support.mcp_server import text
from tests.support.results import from_http, from_mcp, from_python
from tools_admin import execute

NAME = "Пётр"
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
NOT_DATA = ["4.10", "1e5", "null", "true", '"quoted"', " 007 ", "12345678901234567890.10"]


def xml(encoding, name=NAME):
    return f'<?xml version="1.0" encoding="{encoding}"?>\r\n<a b="&lt;"><name>{name}</name></a>'


def test_text_stays_text(world):
    assert [from_mcp(world, text(one)) for one in NOT_DATA] == NOT_DATA
    assert [from_http(world, one.encode(), "text/plain") for one in NOT_DATA] == NOT_DATA


@pytest.mark.parametrize(
    ("result", "told"),
    [
        (text("Out of date.", structuredContent={"a": 1}), [{"a": 1}, "Out of date."]),
        (text('{\n "a": 1\n}', "Old.", structuredContent={"a": 1}), [{"a": 1}, "Old."]),
        (text('{"a": 2}', structuredContent={"a": 1}), [{"a": 1}, {"a": 2}]),
        (text("4.10", structuredContent={"result": 4.1}), [{"result": 4.1}, "4.10"]),
        (text('[{"a": 1}]', structuredContent={"result": [{"a": 1}]}), {"result": [{"a": 1}]}),
    ],
)
def test_text_beside_a_structure_is_dropped_only_if_it_is_a_copy(world, result, told):
    assert from_mcp(world, result) == told


@pytest.mark.parametrize(
    ("kind", "value"),
    [(str, "4.10"), (int, 4), (list[str], ["a", "1"]), (list[str], []), (dict[str, int], {"a": 1})],
)
def test_the_copies_that_the_sdk_makes_are_dropped(world, kind, value):
    def find() -> kind:
        return value

    server = MCPServer("desk")
    server.add_tool(find)
    result = anyio.run(server.call_tool, "find", {}).model_dump(by_alias=True, exclude_none=True)
    assert result["content"]
    assert from_mcp(world, result) == result["structuredContent"]


def test_json_is_read_in_the_encoding_that_it_has(world):
    written = json.dumps({"name": NAME}, ensure_ascii=False)
    for encoding, kind in [
        ("utf-16", "application/json"),
        ("utf-16-be", "application/problem+json"),
        ("utf-32", "application/json; charset=utf-8"),
        ("utf-8", "application/json; charset=iso-8859-1"),
        ("utf-16", "text/plain"),
        ("cp1251", "application/json; charset=windows-1251"),
    ]:
        assert from_http(world, written.encode(encoding), kind) == {"name": NAME}, kind


def test_xml_is_read_in_the_encoding_that_it_names(world):
    for written, encoding, kind in [
        (xml("windows-1251"), "cp1251", "application/xml"),
        (xml("windows-1251"), "cp1251", "text/xml; charset=iso-8859-1"),
        (xml("windows-1251"), "cp1251", "text/plain"),
        (xml("windows-1251", "Пётр & сын"), "cp1251", "application/xml"),
        (xml("Shift_JIS", "山田"), "shift_jis", "application/soap+xml"),
        (xml("utf-16"), "utf-16", "application/xml"),
        (xml("utf-16"), "utf-8", "application/xml"),
        (f"<a>{NAME}</a>", "utf-16", "application/xml"),
        (f"<a>{NAME}</a>", "koi8-r", "text/xml; charset=koi8-r"),
    ]:
        assert from_http(world, written.encode(encoding), kind) == written, (encoding, kind)
    body = xml("windows-1251").encode("cp1251")
    assert from_http(world, body, "text/xml", keep=["name", "@b"]) == {"@b": "<", "name": NAME}


def test_entities_are_not_expanded(world, tmp_path):
    (tmp_path / "private").write_text("private words")
    growing = "".join(f'<!ENTITY e{n} "{f"&e{n + 1};" * 10}">' for n in range(12))
    for written in [
        f'<!DOCTYPE a [{growing}<!ENTITY e12 "x">]><a b="&e0;">&e0;</a>',
        f'<!DOCTYPE a [<!ENTITY e SYSTEM "{(tmp_path / "private").as_uri()}">]><a>&e;</a>',
        f'<!DOCTYPE a SYSTEM "{world.service.url}/a.dtd"><a>&e;</a>',
    ]:
        assert from_http(world, written.encode(), "application/xml") == written
    assert {request.path for request in world.service.ledger} == {"/orders/A-1"}


def test_a_spreadsheet_is_not_text(world):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("xl/workbook.xml", "<workbook/>")
    body = file.getvalue()
    for kind in [XLSX, "application/vnd.oasis.opendocument.text", "application/zip; name=a.xml"]:
        told = from_http(world, body, kind)
        assert (told["bytes"], "text" in told) == (len(body), False)


def test_bytes_that_do_not_decode_are_said_to_be_so(world):
    body = NAME.encode("cp1251")
    said = "(4 bytes that cannot be shown, because they are not utf-8 text)"
    for kind in ["text/csv", "application/json", "text/xml; charset=utf-8"]:
        assert from_http(world, body, kind) == said
    assert "not hex text" in from_http(world, body, "text/plain; charset=hex")
    assert from_http(world, body, "text/plain", 400)["error"].endswith(said)
    assert from_python(world, body) == said


def test_a_cut_inside_a_character_loses_only_that_character(world, monkeypatch):
    monkeypatch.setattr(execute, "MAX_BYTES", 7)
    for encoding, beginning in [("utf-8", "Пёт"), ("utf-16", "Пё")]:
        told = from_http(world, NAME.encode(encoding), f"text/plain; charset={encoding}")
        assert told["beginning"] == beginning


def test_a_result_within_the_cap_is_whole_however_it_is_spaced(world, monkeypatch):
    monkeypatch.setattr(execute, "MAX_BYTES", 5000)
    compact = json.dumps([1] * 2000, separators=(",", ":"))
    assert from_http(world, compact.encode()) == from_mcp(world, text(compact)) == [1] * 2000


def test_what_no_database_can_store_is_replaced(world):
    assert from_http(world, b'{"a\\u0000": ["\\ud83d"]}') == {"a\ufffd": ["\ufffd"]}
