import threading

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from agentsite.documents import tasks
from tests.support import help_pages
from tests.support.forms import Page, signed_in, words
from tools_admin import readers
from tools_admin.access import roles
from tools_admin.documents import indexing
from tools_admin.models import Document, Tool


@pytest.fixture
def page(world, monkeypatch):
    help_pages.read_in_process(monkeypatch)
    page = Page(signed_in(world), "/admin/catalog/source/new/")
    assert "search_help. Nobody can use it" in page.press("save", name="help", kind="documents")
    return page


def upload(page, name, text, **more):
    file = SimpleUploadedFile(name, text.encode())
    return page.client.post(f"{page.url}upload/", {"file": file, **more}).json()


def post(page, action, **data):
    return words(page.client.post(f"{page.url}{action}/", data))


def test_upload_search_replace_and_remove(world, page):
    assert upload(page, "a.txt", "Returns\nYou have <b>30</b> days.") == {"outcome": "added"}
    assert "Indexing: 0 of 1." in words(page.client.get(page.url))
    assert [task for task, *_ in world.queue] == ["agentsite.index_documents"]
    help_pages.index()
    assert post(page, "search", query="day") == (
        "Returns · a.txt You have &lt;b&gt;30&lt;/b&gt; days."
    )
    assert upload(page, "new.txt", "broken", replaces="a.txt") == {"outcome": "replaced"}
    help_pages.index()
    listing = page.client.get(f"{page.url}list/")
    assert "The file has no text in it. Its earlier version is still searched." in words(listing)
    assert "every 1s" not in listing.text
    assert "Documents: 0." in post(page, "remove", document=Document.objects.get().pk)
    assert post(page, "search", query="day") == "No passage fits that."


def test_the_original_can_be_downloaded_and_never_runs_as_a_page(world, page):
    upload(page, "a.html", "Returns\n<script>alert(1)</script>")
    help_pages.index()
    got = page.client.get(f"{page.url}{Document.objects.get().pk}/")
    assert got.content == b"Returns\n<script>alert(1)</script>"
    assert got["Content-Type"] == "application/octet-stream"
    assert got["Content-Disposition"] == 'attachment; filename="a.html"'
    assert len(world.events("document.downloaded")) == 1


def test_refusals_name_their_cause(world, page, monkeypatch):
    assert upload(page, "photo.JPG", "x") == {"detail": "A picture has no text to search."}
    assert "same format: .pdf" in upload(page, "a.txt", "x", replaces="a.pdf")["detail"]
    monkeypatch.setattr(readers, "MAX_BYTES", 2**20)
    assert upload(page, "a.txt", "x" * (2**20 + 1)) == {"detail": "A document can be at most 1 MB."}
    editor = signed_in(world, roles.CATALOG_EDITORS)
    for action in ["", "list/", "upload/", "1/", "remove/", "search/"]:
        assert editor.post(page.url + action).status_code == 403
    assert not Document.objects.exists()


def test_its_tool_can_be_reworded(page):
    tool = Tool.objects.get(name="search_help")
    Page(page.client, f"/admin/catalog/tool/{tool.pk}/").press("publish", description="Finds help.")
    tool.refresh_from_db()
    assert tool.live.definition.description == "Finds help."


def test_a_lost_task_is_sent_again_and_keeps_no_thread_of_celery(world, page, monkeypatch):
    upload(page, "a.txt", "Returns\nYou have 30 days.")
    world.queue.clear()
    may_end, runs = threading.Event(), []
    monkeypatch.setattr(indexing, "do_next", lambda **_: runs.append(may_end.wait(10)))
    tasks.sweep()
    world.queue *= 3
    world.work()
    may_end.set()
    with tasks.at_work:
        assert runs == [True]
