"""A new link ends the older ones."""

import pytest
from django.test import Client

from agentsite.accounts import first_admin, password_links
from agentsite.management.commands import serve
from tests.support.accounts import NEW_PASSWORD, PASSWORD, link_in
from tests.support.waiting import until
from tools_admin.access import roles
from tools_admin.models import User

pytestmark = pytest.mark.django_db(transaction=True)
EMAIL = "customer@example.com"


@pytest.fixture
def from_console(settings):
    settings.AGENTSITE_EMAIL_URL = "smtp://127.0.0.1"
    roles.ensure_roles()
    user, console = User.objects.create_user("customer", EMAIL, PASSWORD), Client()
    console.force_login(first_admin.admin_without_password())
    return lambda: link_in(console.post(f"/admin/people/{user.pk}/", {"do": "link"}).text)


@pytest.fixture
def by_mail(from_console, mailoutbox):
    def ask(path="/accounts/reset/", email=EMAIL):
        mailoutbox.clear()
        Client().post(path, {"email": email})
        return link_in(until(lambda: mailoutbox)[0].body)

    return ask


def working(*links):
    return ["no longer works" not in Client().get(link, follow=True).text for link in links]


def test_an_administrators_link_ends_all_before_it(from_console, by_mail):
    assert working(from_console(), by_mail(), from_console()) == [False, False, True]


def test_a_visitors_request_ends_only_earlier_requested_links(from_console, by_mail):
    assert working(from_console(), by_mail(), by_mail()) == [True, False, True]


def test_a_start_of_the_server_ends_only_the_link_of_the_start_before():
    roles.ensure_roles()
    given = password_links.password_link(first_admin.admin_without_password())
    printed = [serve.Command().how_to_sign_in(demo=False)[-1].strip() for _ in range(2)]
    assert working(given, *printed) == [True, False, True]


def test_a_form_that_is_already_open_ends_too(client, from_console):
    form = client.get(from_console()).url
    from_console()
    assert "no longer works" in client.post(form, NEW_PASSWORD).text
    assert User.objects.get(username="customer").check_password(PASSWORD)


def test_using_one_link_ends_the_other(client, from_console, by_mail):
    given, mailed = from_console(), by_mail()
    client.post(client.get(mailed).url, NEW_PASSWORD)
    assert working(given, mailed) == [False, False]


def test_a_new_sign_up_link_ends_the_older(by_mail, settings):
    settings.AGENTSITE_SIGN_UP = True
    links = [by_mail("/accounts/signup/", "new@example.com") for _ in range(2)]
    assert working(*links) == [False, True]
