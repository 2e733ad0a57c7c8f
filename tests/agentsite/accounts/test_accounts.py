import re
from datetime import timedelta

import pytest
from allauth.mfa.models import Authenticator
from cryptography.fernet import Fernet
from django.contrib import admin as console
from django.contrib.auth.models import Group
from django.core.exceptions import ImproperlyConfigured
from django.test import Client
from django.utils import timezone
from django.utils.html import strip_tags

from agentsite.accounts import config, first_admin, password_links, tokens
from agentsite.accounts.models import Attempt
from agentsite.management.commands import adduser
from agentsite.server import key_check
from audit import log
from audit.models import Event
from tests.support.accounts import (
    NEW_PASSWORD,
    PASSWORD,
    actors_of,
    code_for,
    is_signed_in,
    link_in,
    sign_in,
    use_link,
)
from tests.support.forms import Page
from tests.support.waiting import until
from tools_admin.access import people, roles
from tools_admin.models import User

pytestmark = pytest.mark.django_db
# Before mailing an invitation, which cannot be done inside the transaction of a test.
gives_connection_back = pytest.mark.django_db(transaction=True)


@pytest.fixture
def customer():
    return User.objects.create_user("customer", "customer@example.com", PASSWORD)


@pytest.fixture
def boss():
    client = Client()
    client.force_login(first_admin.admin_without_password())
    return client


@pytest.fixture
def outbox(settings, mailoutbox):
    settings.AGENTSITE_EMAIL_URL = "smtp://127.0.0.1"
    settings.AGENTSITE_URL = "https://agents.example.com"
    return mailoutbox


@pytest.fixture
def two_step(customer):
    """The customer's secret and recovery codes, and a browser in which they are signed in."""
    client = Client()
    sign_in(client)
    secret = client.get("/accounts/me/two-step/").context["form"].secret
    page = client.post("/accounts/me/two-step/", {"code": code_for(secret)}, follow=True)
    return secret, page.context["codes"].split(), client


def enter(client, code):
    return client.post("/accounts/login/code/", {"code": code})


@pytest.fixture(autouse=True)
def with_roles():
    roles.ensure_roles()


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


@gives_connection_back
def test_an_invitation_carries_groups_and_attributes(client, boss, outbox):
    group = Group.objects.create(name="clients")
    form = {"username": "new", "email": "new@example.com", "groups": group.pk, "attributes": "a=1"}
    link = link_in(boss.post("/admin/people/invite/", form).text)
    assert (outbox[0].to, link_in(outbox[0].body)) == (["new@example.com"], link)
    use_link(client, link)
    user = User.objects.get(username="new")
    assert (user.attributes, list(user.groups.all()), user.is_staff) == ({"a": "1"}, [group], False)
    assert is_signed_in(client)
    assert actors_of("user.invited") == ["admin"]
    assert "no longer works" in Client().get(link, follow=True).text
    assert "already a user" in boss.post("/admin/people/invite/", form | {"username": "NEW"}).text


def test_an_invitation_warns_of_an_attribute_that_their_tools_need(world, boss):
    form = {"username": "anna", "groups": Group.objects.get(name="customers").pk}
    shown = boss.post("/admin/people/invite/", form).text
    assert "anna has no customer_id" in shown
    assert 'target="_blank">Add it' in shown  # The password link is shown only on this page.
    form |= {"username": "ben", "attributes": "customer_id=C-2"}
    assert "ben has no" not in boss.post("/admin/people/invite/", form).text


@gives_connection_back
def test_an_invitation_survives_a_broken_mail_server(boss, outbox, monkeypatch):
    def refuse(*_):
        raise ConnectionRefusedError

    monkeypatch.setattr("agentsite.accounts.mail.send_mail", refuse)
    page = boss.post("/admin/people/invite/", {"username": "new", "email": "new@example.com"})
    assert "could not be sent" in page.text
    assert "/accounts/password/" in page.text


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


def test_the_second_step_is_asked_for_and_each_code_works_once(two_step):
    secret, recovery, _ = two_step
    assert secret not in str(list(Authenticator.objects.values()))
    assert len(recovery) == 10
    for code in [code_for(secret), recovery[0]]:
        for works in [True, False]:
            sign_in(client := Client())
            assert not is_signed_in(client)
            enter(client, code)
            assert is_signed_in(client) == works
    assert (
        actors_of("user.two_step_added") == actors_of("sign_in.recovery_code_used") == ["customer"]
    )
    assert len(actors_of("sign_in.failed")) == 2


def test_new_codes_stay_for_a_while_in_the_session_that_made_them(client, two_step, monkeypatch):
    _, recovery, owner = two_step
    page = owner.post("/language/", {"language": "ru", "next": "/accounts/me/codes/"}, follow=True)
    assert recovery[1] in page.text
    assert owner.get("/accounts/me/codes/?download").text.split() == recovery
    client.force_login(User.objects.get())
    assert recovery[1] not in client.get("/accounts/me/codes/?download").text
    monkeypatch.setattr("agentsite.accounts.views.two_step.CODES_SHOWN_SECONDS", -1)
    assert owner.post("/accounts/me/codes/new/", follow=True).context["codes"] == ""


def test_the_qr_code_keeps_its_key_until_that_is_used(two_step):
    used, _, owner = two_step
    owner.post("/accounts/me/two-step/off/")
    keys = {owner.get("/accounts/me/two-step/").context["form"].secret for _ in range(2)}
    (key,) = keys - {used}
    assert key not in str(dict(owner.session))
    owner.post("/accounts/me/two-step/", {"code": code_for(key)})
    assert len(actors_of("user.two_step_added")) == 2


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


def test_a_name_that_differs_only_in_case_is_not_invited(boss):
    User.objects.create_user("Анна")
    assert "already a user" in boss.post("/admin/people/invite/", {"username": "анна"}).text


@pytest.mark.parametrize("name", ["customer", "somebody"])
def test_wrong_tries_count_together_in_any_case(client, customer, name):
    for index in range(10):
        sign_in(client, name[: index % 8].upper() + name[index % 8 :], "wrong")
    assert "Too many wrong tries" in sign_in(client, name).text


def test_guessing_codes_is_throttled_even_across_sign_ins(client, two_step):
    for _ in range(10):
        sign_in(guesser := Client())
        enter(guesser, "wrong")
    sign_in(client)
    assert "Too many wrong tries" in enter(client, two_step[1][0]).text


def test_a_password_link_does_not_skip_the_second_step(client, two_step):
    page = use_link(client, password_links.password_link(User.objects.get()))
    assert page.resolver_match.url_name == "mfa_authenticate"
    assert not is_signed_in(client)
    enter(client, code_for(two_step[0]))
    assert is_signed_in(client)


def test_users_replace_their_codes_and_turn_the_second_step_off(client, two_step):
    _, recovery, owner = two_step
    owner.post("/accounts/me/codes/new/")
    sign_in(client)
    assert "Incorrect code" in enter(client, recovery[0]).text
    owner.post("/accounts/me/two-step/off/")
    assert not Authenticator.objects.exists()
    assert actors_of("user.recovery_codes_replaced") == ["customer"]
    assert actors_of("user.two_step_removed") == ["customer"]


def test_a_lost_key_shuts_the_door_until_an_administrator_removes_the_step(
    client, boss, customer, two_step, settings
):
    settings.AGENTSITE_ENCRYPTION_KEY = Fernet.generate_key()
    sign_in(client)
    assert "Incorrect code" in enter(client, code_for(two_step[0])).text
    boss.post(f"/admin/people/{customer.pk}/", {"do": "remove_two_step"})
    sign_in(client := Client())
    assert is_signed_in(client)
    assert actors_of("user.two_step_removed") == ["admin"]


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


def test_the_command_removes_a_second_step_and_deactivates(two_step, monkeypatch):
    told = []
    monkeypatch.setattr("chat.runtime.events.access_changed", told.append)
    options = (
        adduser.Command()
        .create_parser("", "")
        .parse_args(["customer", "--remove-two-step", "--deactivate"])
    )
    adduser.Command().handle(**vars(options))
    assert not Authenticator.objects.exists()
    assert not is_signed_in(two_step[2])
    assert User.objects.get().pk in told
