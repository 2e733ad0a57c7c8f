"""People with accounts, and their mail."""

import pytest
from django.test import Client

from agentsite.accounts import first_admin
from tests.support.accounts import PASSWORD, code_for, sign_in
from tools_admin.access import roles
from tools_admin.models import User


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


@pytest.fixture
def with_roles():
    roles.ensure_roles()
