"""Signing in with a code as well as a password."""

import pytest
from allauth.mfa.models import Authenticator
from cryptography.fernet import Fernet
from django.test import Client

from agentsite.accounts import password_links
from agentsite.management.commands import adduser
from tests.support.accounts import actors_of, code_for, enter, is_signed_in, sign_in, use_link
from tools_admin.models import User

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("with_roles")]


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
