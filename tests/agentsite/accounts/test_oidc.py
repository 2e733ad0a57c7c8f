"""OpenID Connect against a provider on loopback."""

import pytest
from django.apps import apps
from django.contrib.auth.models import Group, Permission
from django.core.exceptions import ImproperlyConfigured
from django.test import Client

from agentsite.accounts import config, first_admin, password_links
from audit import log
from tests.support.accounts import actors_of, identity_provider, is_signed_in
from tools_admin.access import people, roles
from tools_admin.models import User

pytestmark = pytest.mark.django_db
# A refusal rolls its transaction back, which must not be the one that the test runs in.
rolls_back = pytest.mark.django_db(transaction=True)
VERIFIED = {"email": "person@example.com", "email_verified": True}


@pytest.fixture(scope="module")
def provider():
    with identity_provider() as provider:
        yield provider


@pytest.fixture(autouse=True)
def configure(provider, settings, monkeypatch):
    def configure(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(f"AGENTSITE_OIDC_{name}", value)
        settings.AGENTSITE_OIDC = config.oidc()

    configure(
        ISSUER=provider.url,
        CLIENT_ID="agentsite",
        CLIENT_SECRET="secret",
        GROUPS="clients=shop; Approvers=cn=support,ou=teams",
        ATTRIBUTES="customer_id=shop.number; contact=email",
    )
    return configure


def arrive(provider, **claims):
    provider.knows("subject-1", **claims)
    client = Client()
    there = client.get("/accounts/oidc/?next=/accounts/me/").url
    return client, client.get(provider.answer(there, sub="subject-1"))


def facts():
    return people.snapshot(User.objects.get(socialaccount__uid="subject-1"))


def test_mapped_groups_and_attributes_follow_the_claims_both_ways(provider):
    groups = ["shop", "cn=support,ou=teams"]
    client, response = arrive(provider, **VERIFIED, groups=groups, shop={"number": 1042})
    assert response.url == "/accounts/me/"
    assert is_signed_in(client)
    assert facts()["groups"] == ["Approvers", "clients"]
    assert facts()["attributes"] == {"contact": "person@example.com", "customer_id": "1042"}
    people.save_user(log.SYSTEM, "person@example.com", groups=["local"], attributes={"own": "1"})

    arrive(provider, email="typed@example.com", groups=["shop"])
    assert (facts()["groups"], facts()["attributes"]) == (["clients", "local"], {"own": "1"})
    assert (facts()["username"], facts()["email"]) == ("person@example.com", "")
    assert actors_of("user.created") == ["(identity provider)"]
    assert actors_of("user.changed") == ["(system)", "(identity provider)"]


def test_everyone_joins_the_default_groups_unless_one_has_permissions(provider, configure):
    configure(DEFAULT_GROUPS="clients; everyone; powerful")
    Group.objects.create(name="powerful").permissions.add(Permission.objects.first())
    for _ in range(2):  # The mapping names `clients` too, and does not take it away.
        arrive(provider)
        assert (facts()["groups"], facts()["is_staff"]) == (["clients", "everyone"], False)


def test_a_role_is_no_default_group(configure):
    configure(DEFAULT_GROUPS="clients; Approvers")
    with pytest.raises(ImproperlyConfigured, match="the role Approvers"):
        apps.get_app_config("accounts").ready()


def test_what_a_person_can_type_at_the_provider_is_not_trusted(provider):
    roles.ensure_roles()
    arrive(provider, email="a@example.com", preferred_username="c1", groups=["Administrators"])
    assert facts()["username"].startswith("sso-")
    assert not any(facts()[name] for name in ["email", "groups", "attributes", "is_staff"])


def test_staff_is_given_and_taken_only_by_its_own_setting(provider, configure):
    configure(GROUPS="Administrators=it", STAFF="it")
    arrive(provider, groups="it")
    assert facts()["is_staff"]
    assert first_admin.admin_without_password() is None
    arrive(provider, groups="audit")
    assert (facts()["is_staff"], facts()["groups"]) == (False, [])


@rolls_back
def test_a_local_account_is_never_taken_over(provider, configure):
    local = User.objects.create_user("Boss", VERIFIED["email"])
    configure(USERNAME_CLAIM="preferred_username")
    client, response = arrive(provider, **VERIFIED, preferred_username="boss", groups=["shop"])
    assert "already called boss" in response.text
    assert not is_signed_in(client)
    client, _ = arrive(provider, **VERIFIED, preferred_username="other")
    assert client.get("/accounts/me/").context["user"] != local


def test_another_issuer_does_not_inherit_accounts(provider, configure):
    arrive(provider)
    with identity_provider() as second:
        configure(ISSUER=second.url)
        arrive(second)
    assert User.objects.count() == 2


@rolls_back
def test_an_unusable_name_is_refused_and_leaves_nothing(provider, configure):
    configure(USERNAME_CLAIM="name")
    assert arrive(provider, name="(system)", groups=["shop"])[1].status_code == 400
    assert not User.objects.exists()
    assert not Group.objects.filter(name="clients").exists()


@rolls_back
def test_there_is_no_way_round_the_provider_or_deactivation(provider, settings):
    settings.AGENTSITE_EMAIL_URL = "smtp://127.0.0.1"
    client, _ = arrive(provider, **VERIFIED)
    user = User.objects.get()
    assert client.get("/accounts/me/password/").url == "/accounts/me/"
    assert "no longer works" in Client().get(password_links.password_link(user), follow=True).text
    Client().post("/accounts/reset/", {"email": user.email})
    assert actors_of("user.reset_requested") == []
    people.deactivate(log.SYSTEM, user)
    assert "deactivated" in arrive(provider, **VERIFIED)[1].text


def test_an_answer_works_only_in_the_browser_that_asked(provider, client, settings):
    settings.AGENTSITE_URL = "https://agents.example.com"
    there = client.get("/accounts/oidc/").url
    assert "code_challenge=" in there
    back = provider.answer(there, sub="subject-1")
    assert back.startswith("https://agents.example.com/accounts/oidc/callback/")
    assert Client().get(back).status_code == 400
    assert client.get(provider.answer(there, action="deny")).status_code == 400
    assert not User.objects.exists()


def test_a_wrong_issuer_gets_a_plain_page(client, configure):
    with identity_provider() as gone:
        configure(ISSUER=f"{gone.url}/nothing")
        assert "did not work" in client.get("/accounts/oidc/").text


@pytest.mark.parametrize(
    "variable",
    [
        {"ISSUER": "http://id.example.com"},
        {"CLIENT_ID": ""},
        {"GROUPS": "a"},
        {"ATTRIBUTES": "id=a"},
    ],
)
def test_bad_settings_are_refused(configure, variable):
    with pytest.raises(ImproperlyConfigured, match=next(iter(variable))):
        configure(**variable)
