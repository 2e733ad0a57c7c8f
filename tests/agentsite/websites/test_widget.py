"""The widget's loader and frame, and the chat's pages under a session's token."""

import gzip

import pytest
from django.test import Client

from agentsite.accounts import tokens
from agentsite.websites import sessions, widget_sign_in
from audit import log
from chat.exceptions import Forbidden
from tests.support.host import SECRET, token_for
from tools_admin.models import Website

ORIGIN = "https://shop.example"


@pytest.fixture
def website(world, monkeypatch):
    monkeypatch.setenv("SHOP_SECRET", SECRET)
    entry = {"name": "shop", "origins": [ORIGIN], "secret": "${SHOP_SECRET}", "color": "#123456"}
    entry |= {"agents": ["support"], "groups": ["customers"], "title": 'The "shop" \\1 </script>'}
    world.import_catalog({"websites": [entry]})
    return Website.objects.get()


def session_of(website, subject="ann"):
    return sessions.sign_in(website, token_for(subject)).token


def in_frame(token):
    return Client(enforce_csrf_checks=True, headers={"Agentsite-Session": token})


def test_the_loader_is_small_and_knows_only_the_asking_origins_websites(website, client):
    ours = client.get("/embed.js", headers={"Referer": f"{ORIGIN}/", "Accept-Encoding": "gzip"})
    assert len(ours.content) < 5000
    assert b'"title": "The \\"shop\\" \\\\1 </script>", "color": "#123456"' in gzip.decompress(
        ours.content
    )
    other = client.get("/embed.js", headers={"Referer": f"{ORIGIN}.example/"})
    assert b"#123456" not in other.content


def test_only_the_websites_origins_may_show_the_frame_and_nothing_else(website, client):
    frame = client.get("/embed/shop/")
    assert f"frame-ancestors {ORIGIN};" in frame["Content-Security-Policy"]
    assert "X-Frame-Options" not in frame
    page = in_frame(session_of(website)).get("/")
    assert "frame-ancestors 'none'" in page["Content-Security-Policy"]
    Website.objects.update(enabled=False)
    assert client.get("/embed/shop/").status_code == 404


def test_a_session_chats_as_its_person_whoever_is_signed_in_to_the_site(world, website):
    browser = in_frame(session_of(website))
    browser.force_login(world.customer)
    form = {"agent": "support", "text": "Hello", "page": "Order A-1"}
    begun = browser.post("/", form, headers={"Accept": "application/json"})
    page = browser.get(begun.json()["url"])
    assert (page.status_code, list(page.cookies)) == (200, [])
    assert website.people.get().conversations.get().last_said().page == "Order A-1"
    assert browser.get(f"/chat/{world.conversation.pk}/").status_code == 404
    assert in_frame(session_of(website, "bob")).get(begun.json()["url"]).status_code == 404


@pytest.mark.parametrize("path", ["/accounts/", "/admin/", "/admin/approvals/", "/api/agents"])
def test_a_session_opens_no_other_page(website, path):
    assert in_frame(session_of(website)).get(path).status_code == 404


def test_an_api_token_opens_no_page(world, website):
    assert in_frame(tokens.issue(log.SYSTEM, world.customer)).get("/").status_code == 401


def test_a_socket_takes_a_new_token_only_of_the_same_person(website):
    socket = widget_sign_in.SocketSignIn(session_of(website))
    person = socket.user()
    socket.renew(session_of(website))
    assert socket.user() == person
    socket.renew(session_of(website, "bob"))
    with pytest.raises(Forbidden):
        socket.user()
