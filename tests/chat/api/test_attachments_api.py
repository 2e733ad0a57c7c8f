"""Uploading, sending, fetching and removing files through the API."""

import hashlib

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.support import attaching, websites
from tests.support.caller import Caller
from tests.support.following import Server
from tests.support.scripted import say


@pytest.fixture
def customer(world):
    attaching.allow_receipts(world)
    caller = Caller(world.customer)
    caller.here = f"/conversations/{world.conversation.pk}"
    return caller


def upload(caller, name="notes.txt", content=b"Two plates", headers=None):
    form = {"file": SimpleUploadedFile(name, content)}
    return caller.client.post(f"/api{caller.here}/attachments", form, headers=headers)


def test_a_file_is_uploaded_sent_listed_streamed_and_fetched(world, customer):
    assert customer.get("/agents").json()["items"][0]["attachments"] is True
    added = upload(customer, 'счёт "1".txt')
    file = added.json()
    assert (added.status_code, file["ref"], file["size"]) == (201, "file_1", 10)
    assert file["sha256"] == hashlib.sha256(b"Two plates").hexdigest()
    world.model.script(attaching.RECEIPT, say("Here"))
    sent = customer.post(f"{customer.here}/messages", text="", attachments=[file["id"]])
    assert sent.status_code == 202
    world.work()

    shown = customer.get(customer.here).json()
    assert [one.get("attachments") for one in shown["messages"]] == [[file], None]
    [receipt] = shown["calls"][0]["attachments"]
    with Server() as server:
        events = server.follow(customer.token, world.conversation.pk).until("status")
    assert [one.data.get("attachments") for one in events] == [[file], [receipt], None, None]

    fetched = customer.get(f"{customer.here}/attachments/{file['id']}")
    assert (fetched.content, fetched["Content-Type"]) == (b"Two plates", "text/plain")
    name = "%D1%81%D1%87%D1%91%D1%82%20%221%22.txt"
    assert fetched["Content-Disposition"] == f"attachment; filename*=utf-8''{name}"
    assert customer.get(f"{customer.here}/attachments/{file['id']}/preview").status_code == 404
    assert customer.delete(f"{customer.here}/attachments/{file['id']}").status_code == 409


def test_a_removed_file_is_gone_and_cannot_be_sent(customer):
    key = upload(customer).json()["id"]
    assert customer.delete(f"{customer.here}/attachments/{key}").status_code == 204
    assert customer.get(f"{customer.here}/attachments/{key}").status_code == 404
    refused = customer.post(f"{customer.here}/messages", text="Look", attachments=[key])
    assert (refused.status_code, "Attach it again" in refused.json()["detail"]) == (422, True)


def test_each_refusal_has_its_status_and_its_reason(world, customer, monkeypatch):
    def refusal(response):
        return response.status_code, response.json()["detail"]

    assert upload(customer, "setup.exe", attaching.NOT_TEXT).status_code == 415
    no_file = (422, "Send one file, as multipart/form-data, in the field `file`.")
    assert refusal(customer.post(f"{customer.here}/attachments", file="text")) == no_file
    address = f"/api{customer.here}/attachments"
    assert refusal(customer.client.post(address, b"x", "multipart/form-data")) == no_file
    two = {"file": [SimpleUploadedFile(name, b"text") for name in ["a.txt", "b.txt"]]}
    assert refusal(customer.client.post(address, two)) == no_file

    stranger = Caller(world.add_user("stranger", "customers"))
    stranger.here = customer.here
    assert upload(stranger).status_code == 404
    monkeypatch.setattr("tools_admin.readers.MAX_BYTES", 2**20)
    too_big = upload(customer, content=b"x" * (2**20 + 1))
    assert refusal(too_big) == (413, "A file can be at most 1 MB.")
    world.set_agent(attachments=False)
    assert refusal(upload(customer)) == (403, "This assistant does not take files.")
    assert not world.conversation.attachments.exists()


def test_the_user_is_told_what_the_model_will_not_get(world, customer, settings):
    told = upload(customer, "damage.jpg", attaching.picture()).json()["notice"]
    assert told.startswith("The assistant cannot see pictures.")
    settings.AGENTSITE_MODEL_SEES = "yes"
    assert "notice" not in upload(customer, "damage.jpg", attaching.picture()).json()
    told = upload(customer, "bill.pdf", attaching.picture("PDF")).json()["notice"]
    assert told == "bill.pdf is a scan with no text, so the assistant cannot read it."


def test_a_websites_page_can_upload_and_read_a_refusal(world, customer):
    websites.set_website(world)
    session, origin = websites.Session(websites.signed()), {"Origin": websites.ORIGIN}
    session.here = f"/conversations/{session.post('/conversations', agent='support').json()['id']}"
    answers = [
        upload(session, "a.txt", content, origin) for content in [b"Text", attaching.NOT_TEXT]
    ]
    assert [one.status_code for one in answers] == [201, 415]
    assert {one["Access-Control-Allow-Origin"] for one in answers} == {websites.ORIGIN}
    assert upload(session, headers={"Origin": "https://other.example"}).status_code == 403
