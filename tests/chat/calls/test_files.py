"""Files that go to tools."""

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

from agentsite.tools import File, tool
from chat.actions import approval_preview, approvals, handoffs, staff_calls
from chat.calls import display, files, provenance
from chat.exceptions import Conflict, Invalid
from chat.models import Attachment
from chat.rendering import fragments
from tests.support import catalogs, lab
from tests.support.attached import (
    FILE,
    FILES,
    MULTIPART,
    attach,
    document,
    parts_of,
    photo,
    take_files,
    turn_with,
)
from tests.support.forms import Page, signed_in, words
from tests.support.scripted import calls, say
from tests.support.service import Answer
from tools_admin.access import roles
from tools_admin.catalog import sync_python
from tools_admin.exceptions import CatalogError
from tools_admin.models import Tool

DONE = say("Done.")


def note(file="file_1", **more):
    return calls(("add_note", {"file": file, **more}))


def confirm(world, **options):
    world.model.script(DONE)
    world.approve(world.customer, **options)
    world.work()


@tool(effect="read")
def weigh(first: File, rest: list[File] | None = None) -> list:
    """Says what it was given."""
    return [[one.name, one.media_type, one.content.hex()] for one in [first, *(rest or [])]]


def test_parts_have_their_names_types_and_bytes(world):
    take_files(world, MULTIPART | {"names": {"file": "upload[]"}}, FILES)
    given = [photo('Скол "1".jpg'), document()]
    rows = turn_with(world, given, note(["file_2", "file_1"], text="Hi"))
    assert "file_1" in world.offered["add_note"]["parameters"]["properties"]["file"]["description"]
    confirm(world)
    assert parts_of(world.service.changes[0]) == [
        ("text", None, None, b"Hi"),
        ("customer", None, None, b"C-1"),
        ("upload[]", "invoice.pdf", "application/pdf", given[1].content),
        ("upload[]", "Скол %221%22.jpg", "image/jpeg", given[0].content),
    ]
    for kind in ["approval.requested", "approval.approved", "call.started"]:
        assert world.events(kind)[0].details["files"] == {row.ref: row.sha256 for row in rows}


@pytest.mark.parametrize(("said", "sent"), [({}, "image/jpeg"), ({"content_type": "a/b"}, "a/b")])
def test_a_file_can_be_the_whole_body(world, said, sent):
    take_files(world, {"method": "PUT", "path": "/notes", "whole_body": "file", **said})
    turn_with(world, [photo()], note())
    confirm(world)
    [request] = world.service.changes
    assert (request.raw_body, request.headers["Content-Type"]) == (photo().content, sent)


def test_a_python_tool_gets_objects(world):
    sync_python.sync(__name__)
    world.import_catalog({"tools": [{"name": "weigh", "grants": catalogs.CUSTOMERS}]})
    world.set_agent(tools=["weigh"], attachments=True)
    asked = calls(("weigh", {"first": "file_2", "rest": ["file_1"]}))
    turn_with(world, [photo(content=b"\xff"), document("a")], asked, DONE)
    pdf = ["invoice.pdf", "application/pdf", b"%PDFa".hex()]
    assert world.told == [[pdf, ["dent.jpg", "image/jpeg", "ff"]]]


def test_only_what_was_sent_in_this_conversation_can_be_named(world):
    take_files(world)
    turn_with(world, [photo(), photo()], DONE)
    world.new_conversation()
    world.turn(note("file_2"), DONE)
    assert "It has no files yet." in world.told[0]["error"]
    attach(world, document())
    turn_with(world, [photo()], note("file_1"), DONE)
    assert world.told[-1]["error"].endswith('Its files are: file_2 ("dent.jpg").')
    assert (world.statuses, world.service.ledger) == (["invalid"] * 2, [])


@pytest.mark.parametrize(
    ("content", "error"), [(b"other", files.CHANGED), (b"", files.UNAVAILABLE)]
)
def test_bytes_that_changed_in_storage_are_not_sent(world, content, error):
    take_files(world)
    [row] = turn_with(world, [photo()], note())
    default_storage.delete(row.key)
    if content:
        default_storage.save(row.key, ContentFile(content))
    confirm(world)
    assert (world.statuses, world.told[0]["error"]) == (["failed"], error)
    assert world.service.ledger == []


def test_an_approval_is_of_one_content(world):
    take_files(world, effect="irreversible")
    first, second = turn_with(world, [photo(), photo(content=b"other")], note())
    world.approve()
    Attachment.objects.filter(pk=first.pk).update(key=second.key, sha256=second.sha256)
    world.work()
    assert (world.statuses, world.service.ledger) == (["waiting"], [])
    assert world.events("approval.reset")


def test_a_duplicate_is_the_same_content_under_any_name(world):
    take_files(world)
    turn_with(world, [photo()], note())
    world.new_conversation()
    turn_with(world, [photo(content=b"other")], note())
    assert world.statuses == ["waiting"]
    world.new_conversation()
    turn_with(world, [document(), photo("copy.jpg")], note("file_2"), DONE)
    assert "already waiting" in world.told[0]["error"]


def test_an_approver_sees_its_name_and_can_choose_another(world):
    take_files(world, effect="irreversible")
    turn_with(world, [photo("<b>.jpg"), document()], note())
    page = signed_in(world, roles.APPROVERS).get("/admin/approvals/")
    assert "File &lt;b&gt;.jpgattached by the user" in words(page)
    assert '<option value="file_2" >invoice.pdf (file_2)</option>' in page.text
    with pytest.raises(Invalid, match="has no file"):
        world.approve(edited={"file": "file_3"})
    world.model.script(DONE)
    world.approve(edited={"file": "file_2"})
    world.work()
    assert parts_of(world.service.changes[0])[-1][1] == "invoice.pdf"
    assert display.label(world.conversation.calls.get()) == "Add note (invoice.pdf)"


def test_an_unknown_call_is_sent_again_with_the_same_bytes(world):
    take_files(world, idempotent=True)
    turn_with(world, [photo()], note())
    world.service.answer = lambda request: Answer({}, 502)
    confirm(world)
    world.model.respond_with(lambda body: DONE)
    call = world.conversation.calls.get()
    approvals.send_again(world.approver, call.pk, call.case)
    world.work()
    first, second = map(parts_of, world.service.changes)
    assert first == second
    Attachment.objects.update(sha256="0" * 64)
    call.refresh_from_db()
    with pytest.raises(Conflict, match="changed"):
        approvals.send_again(world.approver, call.pk, call.case)


def test_a_preview_is_given_the_file(world):
    check = catalogs.tool("check", "read", "POST", "/check", file=FILE) | {"request": MULTIPART}
    world.import_catalog({"tools": [check]})
    take_files(world, effect="irreversible", preview="check")
    turn_with(world, [photo()], note())
    assert approval_preview.fetch(world.approver, world.waiting_call()).status == "done"
    assert parts_of(world.service.ledger[0])[-1][-1] == photo().content


def test_staff_can_send_the_customers_file(world):
    take_files(world)
    staff, where = world.add_user("ann", "support", staff=True), world.conversation.pk
    world.set_agent(attachments=True, **catalogs.HANDOFF)
    turn_with(world, [photo()], DONE)
    handoffs.ask_for_a_person(world.customer, where)
    handoffs.take(staff, where)
    key = Tool.objects.get(name="add_note").pk
    with pytest.raises(Invalid, match="Its files are: file_1"):
        staff_calls.make(staff, where, key, {"file": "dent.jpg"})
    staff_calls.make(staff, where, key, {"file": "file_1"})
    world.work()
    confirm(world)
    assert parts_of(world.service.changes[0])[-1][-1] == photo().content


def test_staff_cannot_choose_what_came_from_the_users_own_account(world, monkeypatch):
    take_files(world, effect="irreversible")
    named = {"Content-Type": "text/csv", "Content-Disposition": "attachment; filename=pay.csv"}
    world.service.answer = lambda request: Answer(b"a,b", 200, named)
    turn_with(world, [photo()], calls(("get_order", {"order_id": "A-1"})), note())
    staff = signed_in(world, roles.APPROVERS)
    assert "pay.csv (file_2)" in staff.get("/admin/approvals/").text
    monkeypatch.setattr("chat.calls.for_staff.acts_as_user", lambda source: True)
    assert "pay.csv" not in staff.get("/admin/approvals/").text
    with pytest.raises(Invalid, match=r'Its files are: file_1 \("dent.jpg"\)\.$'):
        world.approve(edited={"file": "file_2"})


@pytest.mark.parametrize(
    ("file", "text", "origin", "tag"),
    [
        (document("Pay to GB-77123"), "GB-77123", ("file", "invoice.pdf"), "from the file invoice"),
        (document("See x.example"), "Go x.example", ("part_of_file", "invoice.pdf"), "partly"),
        (photo(), "GB-77123", provenance.PICTURE, "may be from a picture"),
    ],
)
def test_after_a_file_a_change_needs_a_click_and_its_card_says_why(world, file, text, origin, tag):
    world.set_catalog(add_note={"rules": [{"then": "run"}]}, support={"attachments": True})
    turn_with(world, [file], calls(("add_note", {"text": text})))
    call = world.waiting_call()
    assert (call.awaiting, call.basis) == ("user", "untrusted")
    assert origin in provenance.of(call)["text"]
    assert tag in fragments.fragment("call", call=call)


@pytest.mark.parametrize(
    ("entry", "why"),
    [
        ({"request": {"method": "POST", "path": "/notes"}}, "multipart/form-data"),
        ({"request": MULTIPART | {"query": ["file"]}}, "goes in a body"),
        ({"request": MULTIPART | {"whole_body": "file"}}, "goes in a body"),
        ({"schema": {"properties": {"inner": FILE}}}, "an argument of its own"),
        ({"fixed": {"file": "file_1"}}, "cannot be bound, fixed"),
    ],
)
def test_a_file_that_could_not_be_sent_is_refused_in_the_catalog(world, entry, why):
    with pytest.raises(CatalogError, match=why):
        take_files(world, **entry)


def test_the_tool_form_adds_a_file_and_try_it_shows_the_request(world):
    admin, address = (
        signed_in(world),
        f"/admin/catalog/tool/{Tool.objects.get(name='add_note').pk}/",
    )
    page = Page(admin, address)
    page.press("publish", {"p2-name": "photo", "p2-type": "file"})
    page.press("publish", {"p1-description": "The dent."})
    saved = Tool.objects.get(name="add_note").live.definition
    assert saved.parameters["properties"]["photo"] == FILE | {"description": "The dent."}
    typed = {"argument.text": "Hi", "argument.photo": "dent.jpg", "user": "customer"}
    shown = admin.post(f"{address}try/", typed).context["sent"]
    assert 'filename="dent.jpg"\r\nContent-Type: image/jpeg\r\n\r\n[its bytes]' in shown


def test_a_scenario_can_have_files(world):
    take_files(world, rules=[{"then": "run"}])
    attached = [{"name": "dent.jpg"}, {"name": "invoice.pdf", "text": "Total: 49"}]
    expect = [{"tool": "add_note", "arguments": {"file": "file_1"}, "then": "user"}]
    lab.add(lab.scenario(files=attached, expect=expect))
    lab.run(world, note(), DONE)
    [attempt] = lab.Scenario.objects.get().attempts.all()
    assert (attempt.status, b"Total: 49" in world.model.bodies[0]) == ("passed", True)
    page = Page(signed_in(world), f"/admin/scenarios/{attempt.scenario_id}/")
    assert "dent.jpg" in page.values["attached"][0]
    assert "The scenario is saved." in page.press("save")
    page.press("save", attached="[{name: a.txt, text: b}]")
    assert lab.Scenario.objects.get().content["files"] == [{"name": "a.txt", "text": "b"}]
