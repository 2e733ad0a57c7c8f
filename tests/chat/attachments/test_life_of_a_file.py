"""From an upload to its erasure."""

import hashlib
import io
import json
import zipfile
from datetime import timedelta

import pytest
from asgiref.sync import async_to_sync
from django.db import connection
from django.utils import timezone

from agentsite.accounts import erase_person
from audit import log
from audit.models import Event
from chat.actions import approvals, attachments, carry_over, conversations, erasure, messaging
from chat.attachments import limits, store
from chat.engine import turn_state
from chat.exceptions import (
    Conflict,
    Forbidden,
    Invalid,
    NotFound,
    TooBig,
    TooFast,
    Unavailable,
    Unsupported,
)
from chat.models import Attachment, Conversation
from tests.support import attached
from tests.support.scripted import calls, say
from tests.support.stored_files import contents_of, sweep_after
from tools_admin import readers, storage
from tools_admin.models import User

NOTE = calls(("add_note", {"file": "file_1"}))
REFUND = calls(("refund", {"order_id": "A-1", "amount": 20}))


@pytest.fixture(autouse=True)
def taking_files(world, files_folder, monkeypatch):
    """Reading has tests of its own, and takes a process for each file."""

    def read(content, name, allowed, owner):
        if b"\0" in content:
            raise readers.Unreadable("no_text")
        return readers.Read("text/plain", name, content, (readers.Section(content.decode()),))

    monkeypatch.setattr(readers, "read", read)
    world.set_agent(attachments=True)


def add(world, content=b"Invoice 17", name="invoice.txt"):
    return attachments.add(world.conversation.user, world.conversation.pk, name, content)


def send(world, text, *files, answer=None, **options):
    world.model.script(answer or say("Thanks."))
    ids = [one.pk for one in files]
    user = world.conversation.user
    messaging.send_message(user, world.conversation.pk, text, attachments=ids, **options)
    world.work()
    world.conversation.refresh_from_db()
    return world.conversation.messages.filter(role="user").last()


def shown(world):
    return [(one.ref, one.message_id) for one in world.conversation.attachments.shown()]


def test_a_message_can_be_only_files(world):
    first, second = add(world), add(world, b"Other", "note.txt")
    assert shown(world) == []
    message = send(world, " ", second, first)
    assert shown(world) == [("file_1", message.pk), ("file_2", message.pk)]
    assert (message.text, world.conversation.title) == ("", "invoice.txt, note.txt")
    assert world.conversation.has_attachments
    with pytest.raises(Invalid, match="Write a message"):
        world.send("")


def test_the_log_holds_hashes_and_neither_names_nor_text(world):
    file = add(world)
    messaging.send_message(world.customer, world.conversation.pk, "See", attachments=[file.pk])
    digest = hashlib.sha256(b"Invoice 17").hexdigest()
    facts = {"file": "file_1", "type": "text/plain", "size": 10, "sha256": digest}
    assert world.events("file.added")[0].details == facts
    assert world.events("message.sent")[0].details["files"] == [facts]
    assert "invoice" not in str([one.details for one in Event.objects.all()]).lower()


def test_only_its_user_adds_files_and_only_where_the_agent_takes_them(world, files_folder):
    file = add(world)
    with pytest.raises(NotFound):
        attachments.add(world.approver, world.conversation.pk, "a.txt", b"a")
    with pytest.raises(NotFound):
        attachments.remove(world.approver, world.conversation.pk, file.pk)
    world.set_agent(attachments=False)
    with pytest.raises(Forbidden):
        add(world)
    with pytest.raises(Forbidden):
        messaging.send_message(world.customer, world.conversation.pk, "a", attachments=[file.pk])
    assert contents_of(files_folder) == [b"Invoice 17"]


def test_a_file_is_sent_once_and_only_in_its_own_conversation(world):
    file, unsent = add(world), add(world)
    send(world, "One", file, key="k")
    user, first = world.customer, world.conversation
    messaging.send_message(user, first.pk, "One", attachments=[file.pk], key="k")
    with pytest.raises(Conflict):
        attachments.remove(user, first.pk, file.pk)
    world.new_conversation()
    for where, what in [(first, file.pk), (world.conversation, unsent.pk), (first, "nonsense")]:
        with pytest.raises(Invalid, match="Attach it again"):
            messaging.send_message(user, where.pk, "Two", attachments=[what])
    assert first.messages.filter(role="user").count() == 1


def test_a_refused_message_leaves_its_files_to_be_sent(world):
    file = add(world)
    world.send("First")
    with pytest.raises(Conflict, match="still answering"):
        messaging.send_message(world.customer, world.conversation.pk, "a", attachments=[file.pk])
    assert list(Attachment.objects.unsent()) == [file]


def test_an_edit_keeps_the_files_and_so_does_writing_again(world):
    message = send(world, "Tpyo", add(world))
    edit = send(world, "", add(world), replaces=message.pk)
    world.model.script(say("Again."))
    answer = world.conversation.messages.last()
    messaging.regenerate(world.customer, world.conversation.pk, answer.pk)
    world.work()
    assert shown(world) == [("file_1", edit.pk), ("file_2", edit.pk)]


def test_a_message_that_led_to_a_change_keeps_its_files_when_edited(world):
    message = send(world, "Refund it", add(world), answer=REFUND)
    world.model.script(say("Paid."))
    world.approve()
    world.work()
    with pytest.raises(Invalid, match="Write a message"):
        messaging.send_message(world.customer, world.conversation.pk, "", replaces=message.pk)
    send(world, "Refund it, please", replaces=message.pk)
    assert shown(world) == [("file_1", message.pk)]


def test_an_approvers_question_can_be_answered_with_a_file(world):
    world.turn(REFUND)
    call = world.waiting_call()
    approvals.ask(world.approver, call.pk, "Is there a receipt?")
    messaging.send_message(world.customer, world.conversation.pk, "", attachments=[add(world).pk])
    assert shown(world) == [("file_1", call.asides.get(role="user").pk)]
    assert world.statuses == ["waiting"]


def test_an_open_queue_hears_of_a_file_that_is_sent_while_a_request_waits(world, monkeypatch):
    world.turn(REFUND)
    file, heard = add(world), []
    monkeypatch.setattr("chat.runtime.events.queue_changed", lambda: heard.append("changed"))
    messaging.send_message(world.customer, world.conversation.pk, "", attachments=[file.pk])
    assert heard == ["changed"]


def test_files_go_along_when_a_conversation_is_carried_over(world):
    message, unsent = send(world, "See", add(world)), add(world)
    person = world.add_user("person", "customers")
    carry_over.conversations(world.customer, person)
    world.conversation.refresh_from_db()
    later = send(world, "And this", unsent)
    assert shown(world) == [("file_1", message.pk), ("file_2", later.pk)]


def test_limits_on_size_and_count(world, monkeypatch, settings, files_folder):
    monkeypatch.setattr(limits, "FILES_A_MESSAGE", 1)
    monkeypatch.setattr(limits, "FILES_A_CONVERSATION", 2)
    settings.AGENTSITE_FILES_MB_PER_USER = 1
    with pytest.raises(TooBig, match="at most 20 MB"):
        add(world, bytes(readers.MAX_BYTES + 1))
    ids = [add(world, b"a" * 600_000).pk, add(world).pk]
    with pytest.raises(TooBig, match="A message can have at most 1"):
        messaging.send_message(world.customer, world.conversation.pk, "a", attachments=ids)
    with pytest.raises(TooBig, match="A conversation can have at most 2"):
        add(world)
    full = world.conversation
    world.new_conversation()
    with pytest.raises(TooBig, match="at most 1 MB of files"):
        add(world, b"b" * 600_000)
    conversations.delete(world.customer, full.pk)
    add(world, b"b" * 600_000)
    storage.delete_due()
    assert contents_of(files_folder) == [b"b" * 600_000]


def test_deleting_a_conversation_spares_what_a_tool_was_given(world, files_folder):
    attached.take_files(world)
    send(world, "Note it", add(world, b"given"), add(world, b"other"), answer=NOTE)
    messaging.stop(world.customer, world.conversation.pk)
    conversations.delete(world.customer, world.conversation.pk)
    storage.delete_due()
    assert contents_of(files_folder) == [b"given"]


def test_uploads_that_race_do_not_pass_a_limit_together(world, monkeypatch, files_folder):
    monkeypatch.setattr(limits, "FILES_A_CONVERSATION", 1)
    prepare = store.prepare

    def overtaken(file):
        assert not connection.in_atomic_block
        monkeypatch.setattr(store, "prepare", prepare)
        add(world, b"quick")
        return prepare(file)

    monkeypatch.setattr(store, "prepare", overtaken)
    with pytest.raises(TooBig):
        add(world, b"slow")
    sweep_after(hours=2)
    assert contents_of(files_folder) == [b"quick"]


def test_removed_and_unreadable_files_count_towards_the_rate(world, monkeypatch):
    monkeypatch.setattr(limits, "UPLOADS_AN_HOUR", 2)
    attachments.remove(world.customer, world.conversation.pk, add(world).pk)
    with pytest.raises(Unsupported):
        add(world, b"\0")
    with pytest.raises(TooFast, match="too many files"):
        add(world)


def test_visitors_from_one_address_share_their_limits(world, monkeypatch):
    monkeypatch.setattr(limits, "VISITORS_UPLOADS_AN_HOUR", 1)
    monkeypatch.setattr(limits, "VISITORS_MB", 1)
    add(world, b"a" * 600_000)
    User.objects.update(network="203.0.113.7")
    neighbour = User.objects.get(pk=world.approver.pk)
    monkeypatch.setattr(User, "is_visitor", True)
    with pytest.raises(TooFast, match="your network"):
        limits.check_rate(neighbour)
    with pytest.raises(TooBig, match="your network"):
        limits.check_room(neighbour, world.conversation, 600_000)


def test_a_storage_that_fails_refuses_the_upload(world, files_folder):
    files_folder.write_text("Not a folder.")
    with pytest.raises(Unavailable, match="not working"):
        add(world)
    assert not Attachment.objects.exists()


def test_files_that_were_never_sent_are_removed_after_a_day(world, files_folder):
    send(world, "See", add(world, b"sent"))
    add(world, b"abandoned")
    Attachment.objects.update(created_at=timezone.now() - timedelta(hours=25))
    add(world, b"recent")
    attachments.remove_abandoned()
    storage.delete_due()
    assert contents_of(files_folder) == [b"recent", b"sent"]
    assert [one.actor for one in world.events("file.removed")] == ["(system)"]


def test_a_conversation_that_was_begun_only_for_files_goes_after_them(world):
    user, agent = world.customer, world.conversation.agent.name
    _empty, abandoned, sent, waiting = (
        attachments.start_conversation(user, agent).pk for _ in range(4)
    )
    files = {one: attachments.add(user, one, "a.txt", b"a") for one in [abandoned, sent]}
    messaging.send_message(user, sent, "", attachments=[files[sent].pk])
    for model in [Attachment, Conversation]:
        model.objects.update(created_at=timezone.now() - timedelta(hours=25))
    attachments.add(user, waiting, "a.txt", b"recent")
    recent = attachments.start_conversation(user, agent).pk
    attachments.remove_abandoned()
    attachments.erase_unused_conversations()
    left = set(user.conversations.values_list("pk", flat=True))
    assert left == {world.conversation.pk, sent, waiting, recent}


def with_a_returned_file(world, name, content):
    world.turn(calls(("get_order", {"order_id": "A-1"})), say("Here."))
    file = store.prepare_returned(world.customer, name, content)
    with turn_state.locked_call(world.conversation.calls.get()) as call:
        store.save_returned(call, file)
    return file


def test_a_tools_file_is_kept_even_if_it_cannot_be_read(world):
    file = with_a_returned_file(world, "label.zpl", b"\0label")
    assert (file.media_type, file.text) == ("application/octet-stream", "")
    assert storage.get(world.conversation.attachments.shown().get().key) == b"\0label"
    assert world.events("file.returned")[0].call == file.call_id


@pytest.mark.parametrize("how", ["retention", "person"])
def test_erasure_deletes_the_bytes(world, settings, files_folder, how):
    with_a_returned_file(world, "label.txt", b"returned")
    send(world, "See", add(world, b"sent"))
    add(world, b"unsent")
    Conversation.objects.update(active_at=timezone.now() - timedelta(days=2))
    world.new_conversation(world.add_user("other", "customers"))
    add(world, b"someone else's")
    if how == "retention":
        settings.AGENTSITE_RETENTION_DAYS = 1
        erasure.apply_retention()
    else:
        erase_person.erase(log.COMMAND_LINE, world.customer)
    storage.delete_due()
    assert contents_of(files_folder) == [b"someone else's"]


@pytest.mark.parametrize(
    ("given", "kept"),
    [
        ("C:\\Users\\ann\\счёт 1.pdf", "счёт 1.pdf"),
        ("../../notes.txt", "notes.txt"),
        ("photo\u202egpj.txt", "photogpj.txt"),
        ("two\r\nlines.txt", "two lines.txt"),
        ("..", "file"),
        ("a" * 300 + ".txt", "a" * 196 + ".txt"),
    ],
)
def test_a_name_is_one_plain_line(given, kept):
    assert store.plain_name(given) == kept


def exported(client, world):
    async def body(response):
        return b"".join([piece async for piece in response])

    response = client.get(f"/chat/{world.conversation.pk}/export.zip")
    with zipfile.ZipFile(io.BytesIO(async_to_sync(body)(response))) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_an_export_has_the_files_under_safe_names(world, client, files_folder):
    with_a_returned_file(world, "CON", b"returned")
    files = [add(world, b"one", "счёт: <1>?.txt"), add(world, b"two", "счёт: <1>?.txt")]
    send(world, "", *files)
    add(world, b"unsent")
    client.force_login(world.customer)
    archive = exported(client, world)
    messages = json.loads(archive.pop("conversation.json"))["messages"]
    assert "> File: `files/2-счёт_1.txt`" in archive.pop("conversation.md").decode()
    paths = {"files/1-CON": b"returned", "files/2-счёт_1.txt": b"one", "files/3-счёт_1.txt": b"two"}
    assert archive == paths
    assert [file["path"] for one in messages for file in one.get("files", [])] == list(paths)

    (files_folder / files[0].key).unlink()
    assert exported(client, world)["missing.txt"].decode().startswith("files/2-счёт_1.txt: ")
    client.force_login(world.approver)
    assert client.get(f"/chat/{world.conversation.pk}/export.zip").status_code == 404
