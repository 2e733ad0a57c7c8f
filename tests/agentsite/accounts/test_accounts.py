import re
from datetime import timedelta

import pytest
from django.contrib import admin as console
from django.core.exceptions import ImproperlyConfigured
from django.test import Client
from django.utils import timezone
from django.utils.html import strip_tags

from agentsite.accounts import config, first_admin, password_links, tokens
from agentsite.accounts.models import Attempt
from agentsite.server import key_check
from audit import log
from audit.models import Event
from tests.support.accounts import (
    NEW_PASSWORD,
    PASSWORD,
    actors_of,
    is_signed_in,
    link_in,
    sign_in,
    use_link,
)
from tests.support.forms import Page
from tests.support.waiting import until
from tools_admin.access import people, roles
from tools_admin.models import User

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("with_roles")]


def test_the_first_admin_sets_a_password_once(client):
    admin = first_admin.admin_without_password()
    assert first_admin.admin_without_password() == admin
    link = password_links.password_link(admin)
    form = client.get(link).url
    response = client.post(
        form, {"new_password1": PASSWORD, "new_password2": PASSWORD}, follow=True
    )
    assert response.resolver_match.view_name == "admin:index"
    assert first_admin.admin_without_password() is None
    assert "no longer works" in client.get(link, follow=True).text


def test_someone_already_called_admin_is_not_promoted():
    User.objects.create_user("admin")
    assert first_admin.admin_without_password().username == "admin2"
    assert not User.objects.get(username="admin").is_staff


def test_guessing_is_recorded_and_locks_out_only_that_name(client, customer):
    User.objects.create_user("neighbour", password=PASSWORD)
    sign_in(client, PASSWORD, "typed in the wrong box")
    for _ in range(10):
        sign_in(client, password="guess")
    assert "Too many wrong tries" in sign_in(client).text
    assert len(actors_of("sign_in.failed")) == 11
    assert PASSWORD not in str([*Event.objects.values(), *Attempt.objects.values()])
    assert sign_in(Client(), "neighbour").status_code == 302
    # The count is in the database, and nowhere in this process.
    Attempt.objects.all().delete()
    assert sign_in(client).status_code == 302


def test_the_console_has_no_door_of_its_own(client, customer):
    response = client.post("/admin/login/", {"username": "customer", "password": PASSWORD})
    assert response.url.startswith("/accounts/login/")
    assert not is_signed_in(client)
    assert not [model for model in console.site._registry if "allauth" in model.__module__]


@pytest.mark.parametrize(
    ("wanted", "reached"),
    [("/accounts/me/", "/accounts/me/"), ("/", "/accounts/"), ("//localhost:9/", "/accounts/")],
)
def test_sign_in_leads_only_to_this_site(client, customer, wanted, reached):
    assert sign_in(client, next=wanted).url == reached


def test_a_password_change_is_recorded_and_signs_other_devices_out(client, customer):
    sign_in(client)
    sign_in(other := Client())
    form = {"oldpassword": PASSWORD, "password1": "a newer phrase", "password2": "a newer phrase"}
    page = client.post(client.get("/admin/password_change/").url, form, follow=True)
    assert "Your password is changed" in page.text
    assert actors_of("user.password_set") == ["customer"]
    assert not is_signed_in(other)


def test_without_mail_the_reset_page_points_to_an_administrator(client, customer):
    assert "Ask an administrator" in client.post("/accounts/reset/", {"email": customer.email}).text
    assert actors_of("user.reset_requested") == []


def test_a_reset_tells_a_visitor_nothing_and_ignores_the_host_header(client, customer, outbox):
    def ask(email):
        page = client.post("/accounts/reset/", {"email": email}, headers={"Host": "localhost:9"})
        return page.status_code, re.sub(f'{email}|value="\\w{{64}}"', "", page.text)

    assert ask("nobody@example.com") == ask(customer.email)
    (letter,) = until(lambda: outbox)
    assert letter.to == [customer.email]
    assert link_in(letter.body).startswith("https://agents.example.com/")
    use_link(client, link_in(letter.body))
    assert is_signed_in(client)
    assert [ask("nobody@example.com")[0] for _ in range(3)] == [200, 200, 429]


def test_a_link_dies_with_age_and_with_deactivation(client, customer, settings):
    link = password_links.password_link(customer)
    settings.PASSWORD_RESET_TIMEOUT = -1
    assert "no longer works" in client.get(link, follow=True).text
    settings.PASSWORD_RESET_TIMEOUT = 1000
    assert "Set a password for" in client.get(link, follow=True).text
    people.deactivate(log.COMMAND_LINE, customer)
    assert "no longer works" in client.get(link, follow=True).text


def test_only_administrators_manage_sign_in(client, customer):
    client.force_login(people.save_user(log.SYSTEM, "a", groups=[roles.AUDITORS], staff=True))
    assert client.post("/admin/people/invite/", {"username": "new"}).status_code == 403
    assert client.post(f"/admin/people/{customer.pk}/", {"do": "link"}).status_code == 403


def test_sign_up_is_closed_and_nobody_edits_their_own_address(client, customer):
    assert client.get("/accounts/signup/").status_code == 404
    assert (
        client.post(password_links.sign_up_link("a@example.com"), NEW_PASSWORD).status_code == 404
    )
    sign_in(client)
    assert client.get("/accounts/email/").status_code == 404


def test_open_sign_up_makes_an_account_only_for_a_proved_address(client, outbox, settings):
    settings.AGENTSITE_SIGN_UP, settings.AGENTSITE_SIGN_UP_GROUPS = True, ["visitors"]
    client.post("/accounts/signup/", {"email": "New@example.com"})
    link = link_in(until(lambda: outbox)[0].body)
    assert "no longer works" in client.post(link[:-1] + "x/", NEW_PASSWORD).text
    assert not User.objects.exists()
    client.post(link, NEW_PASSWORD | {"username": "admin", "email": "boss@example.com"})
    user = User.objects.get()
    assert (user.username, user.email) == ("new@example.com", "new@example.com")
    assert user.groups.get().name == "visitors"
    assert is_signed_in(client)
    assert "no longer works" in Client().post(link, NEW_PASSWORD).text
    assert "Check your mail" in Client().post("/accounts/signup/", {"email": user.email}).text
    assert "/accounts/password/" in until(lambda: outbox[1:])[0].body


def test_open_sign_up_needs_mail(monkeypatch):
    monkeypatch.setenv("AGENTSITE_SIGN_UP", "open")
    with pytest.raises(ImproperlyConfigured, match="AGENTSITE_EMAIL_URL"):
        config.sign_up_is_open()


@pytest.mark.parametrize(
    ("names", "typed", "signed_in"),
    [
        (["anna.smith@example.com"], "Anna.Smith@example.com", ["anna.smith@example.com"]),
        (["Anna"], "anna", ["Anna"]),
        (["Анна"], "анна", ["Анна"]),
        (["Anna", "anna"], "Anna", ["Anna"]),
        (["Anna", "ANNA"], "anna", []),
    ],
)
def test_a_name_is_found_in_any_case_unless_two_would_fit(client, names, typed, signed_in):
    for name in names:
        User.objects.create_user(name, password=PASSWORD)
    sign_in(client, typed)
    assert actors_of("sign_in.done") == signed_in


@pytest.mark.parametrize("name", ["customer", "somebody"])
def test_wrong_tries_count_together_in_any_case(client, customer, name):
    for index in range(10):
        sign_in(client, name[: index % 8].upper() + name[index % 8 :], "wrong")
    assert "Too many wrong tries" in sign_in(client, name).text


def test_an_administrator_adds_a_user_in_the_console(boss):
    typed = {"username": "new", "password1": "a long phrase 71", "password2": "a long phrase 71"}
    page = Page(boss, "/admin/tools_admin/user/add/")
    assert 'name="username"' in page.response.text
    page.press(typed=typed, usable_password="true")
    assert User.objects.get(username="new").check_password(typed["password1"])


def test_users_manage_their_own_tokens(client, boss, customer, django_assert_num_queries):
    sign_in(client)
    token = re.search(r"ags_[\w-]+", client.post("/accounts/me/", {"name": "<b>cron"}).text)[0]
    page = client.get("/accounts/me/").text
    assert token not in page
    assert "&lt;b&gt;cron" in page
    assert "never used" in page
    customer.tokens.update(last_used_at=timezone.now() - timedelta(days=1))
    for queries in [2, 1]:
        with django_assert_num_queries(queries):
            assert tokens.owner_of(token) == customer
    revoke = f"/accounts/me/tokens/{customer.tokens.get().pk}/revoke/"
    boss.post(revoke)
    assert tokens.owner_of(token) == customer
    client.post(revoke)
    assert tokens.owner_of(token) is None
    assert actors_of("token.issued") == actors_of("token.revoked") == ["customer"]


def test_signing_in_by_a_password_link_counts_as_giving_the_password(client, customer):
    use_link(client, password_links.password_link(customer))
    assert "ags_" in client.post("/accounts/me/", {"name": "cron"}).text


@pytest.mark.parametrize("path", ["", "two-step/off/", "codes/new/"])
def test_an_old_sign_in_is_asked_for_the_password(two_step, settings, path):
    settings.ACCOUNT_REAUTHENTICATION_TIMEOUT = 0
    asked = two_step[2].post(f"/accounts/me/{path}", {"name": "cron"})
    assert asked.url.startswith("/accounts/me/confirm/")


def test_a_tokens_name_outlasts_giving_the_password(client, customer):
    client.force_login(customer)
    confirm = client.post("/accounts/me/", {"name": "cron"}).url
    client.post(confirm, {"password": "wrong"})
    assert not customer.tokens.exists()
    assert "ags_" in client.post(confirm, {"password": PASSWORD}).text
    assert customer.tokens.get().name == "cron"


def test_a_process_with_other_keys_is_refused_until_they_are_accepted(settings):
    key_check.check()
    settings.AGENTSITE_AUDIT_KEY = "another"
    with pytest.raises(ImproperlyConfigured, match=r"another audit\.key"):
        key_check.check()
    assert key_check.accept(log.COMMAND_LINE) == ["audit.key"]
    key_check.check()


def test_allauth_speaks_russian_on_our_pages(client, customer, two_step):
    owner, russian = two_step[2], {"Accept-Language": "ru"}
    wrong = dict.fromkeys(["oldpassword", "password", "password1", "code"], "1") | {
        "password2": "2"
    }
    sign_in(client)
    pages = [client.post("/accounts/login/code/", wrong, headers=russian)]
    pages += [Client().post("/accounts/login/", wrong | {"username": "a"}, headers=russian)]
    for path in ["password/", "confirm/"]:
        pages += [owner.post(f"/accounts/me/{path}", wrong, headers=russian)]
    differing = {"oldpassword": PASSWORD, "password1": "one long phrase", "password2": "2"}
    pages += [owner.post("/accounts/me/password/", differing, headers=russian)]
    owner.post("/accounts/me/two-step/off/")
    pages += [owner.post("/accounts/me/two-step/", wrong, headers=russian)]
    for page in pages:
        assert 'role="alert"' in page.text
        english = set(re.findall(r"\b[A-Z]?[a-z]{2,}\b", strip_tags(page.text)))
        assert english - {"English"} == {"Agentsite"}
