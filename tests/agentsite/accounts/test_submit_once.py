"""A form that is sent twice is one action, and both requests get its answer."""

import re
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from datetime import timedelta
from threading import Event
from types import SimpleNamespace

import pytest
from asgiref.sync import async_to_sync
from asgiref.testing import ApplicationCommunicator
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import OperationalError, connections
from django.db.models import F
from django.test import Client

from agentsite.accounts import first_admin, password_links, submit_once, tokens
from agentsite.accounts.models import Submission, Token
from agentsite.asgi import application
from tests.support.accounts import NEW_PASSWORD, PASSWORD, actors_of, code_for, is_signed_in
from tools_admin.access import roles
from tools_admin.models import User

pytestmark = pytest.mark.django_db


def browser():
    return Client(enforce_csrf_checks=True, headers={"Accept": "text/html"})


def twin_of(client):
    """The same browser, had the next answer never reached it."""
    twin = browser()
    twin.cookies = deepcopy(client.cookies)
    return twin


def filled(client, url, **typed):
    """The form on this page, as a function that sends it."""
    page = client.get(url, follow=True)
    url = page.redirect_chain[-1][0] if page.redirect_chain else url
    typed["csrfmiddlewaretoken"] = re.search(r'csrfmiddlewaretoken" value="(\w+)', page.text)[1]

    def send(by=client, **more):
        answer = by.post(url, typed | more)
        return by.get(answer["Location"], follow=True) if answer.status_code == 302 else answer

    return send


def secret_on(page):
    return re.search(r'class="secret[^>]*>([^<]+)', page.text)[1]


@pytest.fixture
def customer():
    return User.objects.create_user("customer", password=PASSWORD)


@pytest.fixture
def owner(customer):
    filled(client := browser(), "/accounts/login/", username="customer", password=PASSWORD)()
    return client


@pytest.fixture
def boss():
    roles.ensure_roles()
    (client := browser()).force_login(first_admin.admin_without_password())
    return client


def test_a_reload_shows_the_same_token_and_a_fresh_form_makes_another(owner):
    send = filled(owner, "/accounts/me/", name="Report")
    token = secret_on(send())
    assert (secret_on(send()), Token.objects.count()) == (token, 1)
    assert token not in str(list(Submission.objects.values()))
    assert secret_on(filled(owner, "/accounts/me/", name="Report")()) != token


def test_a_late_reload_does_nothing_and_shows_no_secret(owner):
    send = filled(owner, "/accounts/me/", name="Report")
    send()
    Submission.objects.update(sent_at=F("sent_at") - timedelta(minutes=6))
    assert "Nothing was done a second time" in send().text
    assert Token.objects.count() == 1


def test_the_sweeper_empties_old_answers_and_forgets_strangers_forms(owner):
    filled(owner, "/accounts/me/", name="Old")()
    earlier = timedelta(minutes=6)
    Submission.objects.update(sent_at=F("sent_at") - earlier, expires_at=F("expires_at") - earlier)
    filled(owner, "/accounts/me/", name="Report")()
    submit_once.sweep()
    # Of signing in and making two tokens.
    assert [bool(one.answer) for one in Submission.objects.order_by("sent_at")] == [False, True]


def test_a_strangers_huge_form_is_not_stored():
    page = filled(browser(), "/accounts/login/", username='"' * 100_000, password="x")()
    assert (page.status_code, Submission.objects.get().answer) == (200, "")


def test_an_answer_that_cannot_be_stored_is_still_given(owner, monkeypatch):
    def refuse(*_):
        raise OperationalError("database or disk is full")

    monkeypatch.setattr(submit_once.SentForm, "finish", refuse)
    assert tokens.owner_of(secret_on(filled(owner, "/accounts/me/", name="Report")()))


@pytest.mark.django_db(transaction=True)
def test_a_form_whose_sender_has_left_is_answered_all_the_same():
    cookie, body = "a" * 32, f"language=ru&csrfmiddlewaretoken={'a' * 32}"
    headers = [
        (b"host", b"testserver"),
        (b"accept", b"text/html"),
        (b"content-type", b"application/x-www-form-urlencoded"),
        (b"cookie", f"agentsite_csrf={cookie}".encode()),
    ]
    scope = {"type": "http", "method": "POST", "path": "/language/", "headers": headers}

    async def send_and_leave():
        server = ApplicationCommunicator(application, scope)
        await server.send_input({"type": "http.request", "body": body.encode()})
        await server.send_input({"type": "http.disconnect"})
        await server.wait(30)
        assert server.output_queue.get_nowait()["status"] == 302

    async_to_sync(send_and_leave)()
    assert Submission.objects.get().answer


@pytest.mark.parametrize("change", ["another browser", "signed out", "deactivated"])
def test_the_answer_is_only_for_the_browser_that_is_still_signed_in(owner, change):
    send = filled(owner, "/accounts/me/", name="Report")
    token = secret_on(send())
    if change == "another browser":
        (owner := browser()).get("/accounts/login/")
    elif change == "signed out":
        filled(owner, "/accounts/logout/")()
    else:
        User.objects.update(is_active=False)
    page = send(owner)
    assert (page.status_code, token in page.text) == (409, False)


def test_save_and_sign_in_works_whether_or_not_the_first_answer_came(customer):
    send = filled(client := browser(), password_links.password_link(customer), **NEW_PASSWORD)
    twin, first = twin_of(client), send()
    for one in [client, twin]:
        assert send(one).wsgi_request.path == first.wsgi_request.path
        assert is_signed_in(one)
    assert actors_of("user.password_set") == actors_of("sign_in.done") == ["customer"]


def test_turning_two_steps_on_twice_shows_the_codes(owner):
    code = code_for(secret_on(owner.get("/accounts/me/two-step/")))
    send = filled(owner, "/accounts/me/two-step/", code=code)
    codes = secret_on(send())
    assert (secret_on(send()), len(codes.split())) == (codes, 10)
    assert actors_of("user.two_step_added") == ["customer"]


def test_inviting_twice_shows_the_one_link(boss):
    send = filled(boss, "/admin/people/invite/", username="anna")
    first = send()
    assert "A password link for anna" in first.text
    assert send().text == first.text
    assert actors_of("user.invited") == ["admin"]


def test_the_admins_own_forms_are_covered_and_say_it_once(boss):
    send = filled(boss, "/admin/auth/group/add/", name="Support")
    assert [send().text.count("was added successfully") for _ in range(2)] == [1, 1]


def test_another_file_of_the_same_name_is_another_form(boss):
    send = filled(boss, "/admin/catalog/source/new/")
    for content in [b"one", b"two", b"two"]:
        send(document=SimpleUploadedFile("api.yaml", content))
    assert Submission.objects.count() == 2


@pytest.mark.django_db(transaction=True)
def test_a_form_that_met_an_error_can_be_sent_again(owner, monkeypatch):
    send, owner.raise_request_exception = filled(owner, "/accounts/me/", name="Report"), False
    with monkeypatch.context() as broken:
        broken.setattr(tokens, "issue", lambda *_: 1 / 0)
        assert send().status_code == 500
    assert secret_on(send())


@pytest.mark.django_db(transaction=True)
def test_the_second_request_waits_for_the_first(owner, monkeypatch):
    finish, has_acted, is_waiting = submit_once.SentForm.finish, Event(), Event()

    def finish_late(*arguments):
        has_acted.set()
        assert is_waiting.wait(30)
        finish(*arguments)

    def send_in_thread(client):
        try:
            return send(client)
        finally:
            connections.close_all()

    send = filled(owner, "/accounts/me/", name="Report")
    monkeypatch.setattr(submit_once.SentForm, "finish", finish_late)
    monkeypatch.setattr(submit_once, "threads", SimpleNamespace(release_connection=is_waiting.set))
    with ThreadPoolExecutor() as pool:
        first = pool.submit(send_in_thread, twin_of(owner))
        assert has_acted.wait(30)
        assert secret_on(send()) == secret_on(first.result())
    assert Token.objects.count() == 1


def test_a_form_whose_first_request_never_ended_is_not_done_again(owner, monkeypatch):
    send = filled(owner, "/accounts/me/", name="Report")
    send()
    Submission.objects.update(answer=None)
    monkeypatch.setattr(submit_once, "LONGEST_WAIT_SECONDS", 0)
    assert "It has had no answer yet" in send().text
    assert Token.objects.count() == 1
