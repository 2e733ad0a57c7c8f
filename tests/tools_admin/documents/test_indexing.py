"""A document's life: queued, indexed, replaced and removed, with workers that die on the way."""

import pytest
from django.core.exceptions import PermissionDenied
from django.utils import timezone

from agentsite.console.changes import removal
from audit import log
from tests.support import help_pages
from tests.support.help_pages import add, index, sha256, texts
from tests.support.stored_files import contents_of
from tools_admin import search, storage
from tools_admin.documents import indexing, library
from tools_admin.models import Document, DocumentPart, Passage

OLD, NEW = "Returns\nYou have 30 days.", "Returns\nYou have 60 days."


class Killed(BaseException):
    pass


@pytest.fixture
def source(world, monkeypatch):
    help_pages.read_in_process(monkeypatch)
    monkeypatch.setattr(indexing, "PASSAGES_A_PART", 2)
    return help_pages.give_source(world)


def long_text(word):
    return "Manual\n" + "\n\n".join(f"{word}{number} " * 120 for number in range(7))


def let_time_pass():
    Document.objects.exclude(due_at=None).update(due_at=timezone.now())


def on_each_write(monkeypatch, hook):
    prepare = search.prepare
    monkeypatch.setattr(search, "prepare", lambda *given: hook() or prepare(*given))


def test_every_change_is_logged_with_its_hash(world, source, files_folder):
    assert [add(source, "a.txt", OLD), add(source, "a.txt", OLD)] == ["added", "unchanged"]
    index()
    assert add(source, "a.txt", NEW) == "replaced"
    assert texts(source, "days") == ["You have 30 days."]
    index()
    assert texts(source, "days") == ["You have 60 days."]
    document = Document.objects.get()
    storage.delete_due()
    assert contents_of(files_folder) == [NEW.encode()]
    library.remove(log.COMMAND_LINE, document)
    library.remove(log.COMMAND_LINE, document)
    assert (texts(source, "days"), Passage.objects.count(), library.has_work()) == ([], 0, False)
    storage.delete_due()
    assert contents_of(files_folder) == []
    logged = {
        kind: [event.details["sha256"] for event in world.events(f"document.{kind}")]
        for kind in ["added", "replaced", "indexed", "removed"]
    }
    old, new = sha256(OLD), sha256(NEW)
    assert logged == {"added": [old], "replaced": [new], "indexed": [old, new], "removed": [new]}


def test_only_an_administrator_changes_documents(world, source):
    add(source, "a.txt", OLD)
    with pytest.raises(PermissionDenied):
        library.add(world.approver, source, "b.txt", b"Text")
    with pytest.raises(PermissionDenied):
        library.remove(world.approver, Document.objects.get())


def test_a_replacement_that_cannot_be_read_leaves_the_old_one(source):
    for text in [OLD, "broken"]:
        add(source, "a.txt", text)
        index()
    document = Document.objects.get()
    assert (document.status, document.note) == ("failed", "The file has no text in it.")
    assert texts(source, "days") == ["You have 30 days."]


def test_a_long_document_stays_whole_while_a_killed_replacement_is_taken_over(source, monkeypatch):
    add(source, "a.txt", long_text("old"))
    index()
    old, writes = set(Passage.objects.values_list("pk", flat=True)), []

    def look_and_die_once():
        writes.append(Passage.objects.filter(pk__in=old).count())
        if len(writes) == 3:
            raise Killed

    on_each_write(monkeypatch, look_and_die_once)
    add(source, "a.txt", long_text("new"))
    with pytest.raises(Killed):
        index()
    assert not library.has_work()
    let_time_pass()
    index()
    assert writes == [7] * 7
    assert sorted(one.text[:4] for one in Passage.objects.all()) == [f"new{n}" for n in range(7)]
    assert (Document.objects.get().passages, DocumentPart.objects.count()) == (7, 4)


def test_a_search_finds_one_version_of_a_long_document_at_every_step(source, monkeypatch):
    def look():
        seen.append({text[:3] for text in texts(source, "6 5 4 old new")})

    seen = []
    add(source, "a.txt", long_text("old"))
    index()
    on_each_write(monkeypatch, look)
    add(source, "a.txt", long_text("new"))
    while indexing.do_next():
        look()
    assert seen == [{"old"}] * 4 + [{"new"}] * 4


def test_a_worker_whose_file_was_replaced_meanwhile_writes_no_more(source, monkeypatch):
    add(source, "a.txt", long_text("old"))

    def replace():
        if Passage.objects.exists():
            add(source, "a.txt", NEW)

    on_each_write(monkeypatch, replace)
    index()
    assert [one.text for one in Passage.objects.all()] == ["You have 60 days."]


def test_a_stopping_worker_hands_its_document_back(source):
    add(source, "a.txt", long_text("old"))
    indexing.do_next(is_stopping=lambda: True)
    assert list(library.due().values_list("status", "tries")) == [("queued", 0)]


def test_a_file_that_kills_every_worker_is_given_up(source):
    add(source, "a.txt", OLD)
    for _ in range(indexing.MOST_TRIES):
        indexing.claim(Document.objects.get())
        let_time_pass()
    index()
    assert Document.objects.get().note == "Indexing was interrupted too many times."
    assert add(source, "a.txt", OLD) == "added"


def test_it_is_tried_again_when_the_storage_is_back(source, monkeypatch):
    def down(key):
        raise storage.StorageError("It is down.")

    add(source, "a.txt", OLD)
    with monkeypatch.context() as patch:
        patch.setattr(storage, "get", down)
        index()
    assert Document.objects.get().status == "queued"
    let_time_pass()
    index()
    assert list(Document.objects.values_list("status", "note")) == [("done", "")]


def test_a_removed_source_takes_its_documents_along(world, source):
    add(source, "a.txt", OLD)
    index()
    add(source, "b.txt", NEW)
    dependants = removal.dependants(source)
    assert "Documents, which are deleted: 2." in [one.what for one in dependants]
    removal.remove(log.COMMAND_LINE, source, removal.digest_of(dependants))
    index()
    assert [model.objects.count() for model in (Document, DocumentPart, Passage)] == [0, 0, 0]
    assert len(world.events("document.removed")) == 2
