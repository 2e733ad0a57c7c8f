"""Files that come from tools."""

import base64

import pytest

from agentsite.tools import File
from chat.calls import display
from chat.models import Attachment
from tests.support import catalogs
from tests.support.attached import parts_of, png, take_files
from tests.support.results import from_http, from_mcp, from_python, told
from tests.support.scripted import calls, say
from tests.support.service import Answer
from tools_admin import storage
from tools_admin.sources import returned_files

ZIP = b"PK\x05\x06" + bytes(18)
CSV = "order,total\r\nA-1,49.00\r\n"


def download(world, body, kind, disposition="attachment"):
    headers = {"Content-Type": kind, "Content-Disposition": disposition}
    world.service.answer = lambda request: Answer(body, 200, headers)
    return told(world, "get_order", order_id="A-1")


def kept(world):
    return [(one.name, storage.get(one.key)) for one in world.conversation.attachments.all()]


def blob(content, **block):
    return {"type": "resource", "resource": {"blob": base64.b64encode(content).decode(), **block}}


@pytest.mark.parametrize("kind", ["http", "mcp", "python"])
def test_a_picture_from_any_kind_of_tool_reaches_a_model_that_sees(world, settings, kind):
    settings.AGENTSITE_MODEL_SEES = "yes"
    block = {"type": "image", "mimeType": "image/png", "data": base64.b64encode(png()).decode()}
    facts = {
        "http": lambda: from_http(world, png(), "image/png"),
        "mcp": lambda: from_mcp(world, {"content": [block]}),
        "python": lambda: from_python(world, {"chart": File("chart.png", png())})["chart"],
    }[kind]()
    file = world.conversation.calls.get().attachments.get()
    assert (facts["file"], facts["name"].endswith(".png")) == (file.ref, True)
    _, image = world.model.requests[-1]["messages"][-1]["content"]
    assert base64.b64decode(image["image_url"]["url"].split(",")[1]) == storage.get(
        file.preview_key
    )


def test_a_documents_text_is_told_and_is_untrusted(world):
    world.set_catalog(add_note={"rules": [{"then": "run"}]})
    named = "attachment; filename=a.txt; filename*=UTF-8''..%2F%D1%81%D1%87%D1%91%D1%82.txt"
    facts = download(world, b"Pay to GB-77123", "application/octet-stream", named)
    assert (facts["name"], facts["text"]) == ("счёт.txt", "Pay to GB-77123")
    assert [row.value for row in display.result_rows(world.conversation.calls.get())] == [
        "счёт.txt"
    ]
    world.turn(calls(("add_note", {"text": "GB-77123"})))
    assert world.waiting_call().basis == "untrusted"


def test_text_keeps_its_tools_name_and_is_named_by_its_content_if_it_has_none(world):
    download(world, b"Two plates", "application/octet-stream")
    from_python(world, File("visit.ics", "BEGIN:VCALENDAR"))
    names = Attachment.objects.order_by("created_at").values_list("name", flat=True)
    assert list(names) == ["get_order.txt", "visit.ics"]


def test_what_cannot_be_read_is_still_a_download_and_can_go_to_another_tool(world):
    take_files(world, rules=[{"then": "run"}])
    assert "cannot be read" in download(world, ZIP, "application/zip", "inline")["note"]
    assert kept(world) == [("get_order.zip", ZIP)]
    world.service.reset()
    world.turn(calls(("add_note", {"file": "file_1"})), say("Sent."))
    assert parts_of(world.service.changes[0])[-1][-1] == ZIP


def test_text_is_told_as_ever_and_is_a_download_only_if_it_says_so(world):
    assert from_http(world, CSV.encode(), "text/csv") == CSV
    assert download(world, b'{"a": 1}', "application/json", "attachment; filename=f.txt") == {
        "a": 1
    }
    assert kept(world) == []
    assert download(world, CSV.encode(), "text/csv", 'attachment; filename="all.csv"') == CSV
    assert kept(world) == [("all.csv", CSV.encode())]
    assert "all.csv" in world.model.requests[-1]["messages"][-1]["content"]


def test_blobs_keep_their_places_among_an_mcp_results_parts(world):
    broken = {"type": "image", "mimeType": "image/png", "data": "not base64!"}
    content = [{"type": "text", "text": "Here."}, blob(ZIP, uri="file:///a/b%20c.zip"), broken]
    text, file, note = from_mcp(world, {"content": content})
    assert (text, file["file"], "cannot be shown" in note) == ("Here.", "file_1", True)
    assert kept(world) == [("b c.zip", ZIP)]


def test_no_file_gets_past_kept_fields_or_carries_a_credential(world):
    assert "credentials" in from_http(world, ZIP + catalogs.TOKEN.encode(), "application/zip")
    assert "cannot be shown" in from_http(world, ZIP, "application/zip", keep=["total"])
    value = {"total": 1, "all": File("all.zip", ZIP)}
    assert from_python(world, value, keep=["total"]) == {"total": 1}
    assert kept(world) == []


def test_limits_lose_the_file_and_never_the_answer(world, monkeypatch):
    monkeypatch.setattr(returned_files, "MAX_FILES", 2)
    monkeypatch.setattr(returned_files, "MAX_BYTES", 30)
    monkeypatch.setattr("chat.attachments.limits.FILES_A_CONVERSATION", 1)
    files = [File("a.zip", ZIP + more) for more in (bytes(9), b"1", b"2", b"3")]
    too_big, first, no_room, too_many = from_python(world, files)
    assert (too_big, too_many) == (returned_files.TOO_BIG, returned_files.TOO_MANY)
    assert (first["file"], "at most 1 files" in no_room["note"]) == ("file_1", True)
    assert world.statuses == ["done"]


def test_a_change_is_done_though_its_file_cannot_be_stored(world, monkeypatch):
    def refuse(content):
        raise storage.StorageError("It is full.")

    monkeypatch.setattr(storage, "put", refuse)
    world.set_catalog(add_note={"rules": [{"then": "run"}]})
    world.service.answer = lambda request: Answer(ZIP, 200, {"Content-Type": "application/zip"})
    assert told(world, "add_note", text="Hi")["note"].endswith("It is full.")
    assert world.statuses == ["done"]
