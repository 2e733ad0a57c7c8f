"""Guessing stays slow, and the owner still gets in."""

from datetime import timedelta

import pytest
from django.db.models import F
from django.test import Client

from agentsite.accounts import password_links
from agentsite.accounts.models import Attempt
from tests.support.accounts import (
    NEW_PASSWORD,
    PASSWORD,
    actors_of,
    enter,
    is_signed_in,
    link_in,
    sign_in,
    use_link,
)
from tests.support.waiting import until
from tools_admin.models import User

pytestmark = [pytest.mark.django_db, pytest.mark.usefixtures("customer")]
TOO_MANY = "Too many wrong tries"


def behind_proxy(address):
    return Client(headers={"X-Forwarded-For": address})


def guess(client, times=10, name="customer"):
    for _ in range(times):
        sign_in(client, name, "guess")


def guess_from_everywhere():
    for number in range(12):
        guess(behind_proxy(f"203.0.113.{number}"))


def used_before(name="customer", client=None):
    sign_in(client := client or Client(), name)
    client.get("/accounts/me/")
    client.post("/accounts/logout/")
    assert not is_signed_in(client)
    return client


def gets_in(client, **credentials):
    sign_in(client, **credentials)
    return is_signed_in(client)


def let_pass(**time):
    Attempt.objects.update(at=F("at") - timedelta(**time))


def test_a_browser_used_before_gets_in_though_everyone_has_one_address():
    owner = used_before()
    guess(Client())
    assert TOO_MANY in sign_in(Client()).text
    assert gets_in(owner)


def test_a_new_browser_at_another_address_gets_in():
    stranger = behind_proxy("203.0.113.9")
    for _ in range(12):
        guess(stranger)
        let_pass(minutes=4.9)
    assert len(actors_of("sign_in.failed")) == 20
    assert gets_in(behind_proxy("198.51.100.7"))


@pytest.mark.parametrize(
    "stranger",
    [
        lambda n: behind_proxy(f"192.0.2.{n}, 203.0.113.9"),
        lambda n: behind_proxy(f"2001:db8::{n}"),
        lambda n: Client(REMOTE_ADDR="100.64.0.1", headers={"X-Forwarded-For": f"192.0.2.{n}"}),
        lambda n: Client(headers={"Cookie": f"agentsite_browser={n}.{'0' * 32}"}),
    ],
)
def test_a_stranger_cannot_pass_for_many(stranger):
    for number in range(15):
        guess(stranger(number), 1)
    assert len(actors_of("sign_in.failed")) == 10


def test_many_addresses_get_a_hundred_guesses_an_hour_and_shut_no_known_browser_out():
    owner = used_before()
    guess_from_everywhere()
    assert len(actors_of("sign_in.failed")) == 100
    assert gets_in(owner)
    assert not gets_in(Client())
    let_pass(hours=1)
    assert gets_in(Client())


def test_a_password_link_gets_a_new_browser_in_for_good(client):
    guess_from_everywhere()
    use_link(client, password_links.password_link(User.objects.get()))
    client.post("/accounts/logout/")
    assert gets_in(client, password=NEW_PASSWORD["new_password1"])


def test_a_known_browser_is_slow_too_and_known_only_for_its_own_users():
    User.objects.create_user("neighbour", password=PASSWORD)
    shared, neighbours = used_before("neighbour", used_before()), used_before("neighbour")
    guess(Client())
    assert not gets_in(neighbours)
    guess(shared, 15)
    assert len(actors_of("sign_in.failed")) == 20


def test_a_new_password_forgets_the_browsers_that_knew_the_old_one():
    thief = used_before()
    use_link(Client(), password_links.password_link(User.objects.get()))
    guess(Client())
    assert TOO_MANY in sign_in(thief, password="guess").text


def test_signing_in_is_never_counted():
    assert all(gets_in(Client()) for _ in range(12))


def test_a_stranger_cannot_keep_a_user_from_confirming_their_password(client):
    sign_in(client)
    guess(Client())
    assert client.post("/accounts/me/confirm/", {"password": PASSWORD}).status_code == 302


def test_guessing_codes_shuts_out_neither_a_known_browser_nor_a_new_password(two_step):
    _, recovery, owner = two_step
    owner.post("/accounts/logout/")
    sign_in(thief := Client())
    answers = [enter(thief, "000000").text for _ in range(11)]
    assert [TOO_MANY in answer for answer in answers] == [False] * 10 + [True]
    sign_in(owner)
    enter(owner, recovery[0])
    assert is_signed_in(owner)
    use_link(elsewhere := Client(), password_links.password_link(User.objects.get()))
    enter(elsewhere, recovery[1])
    assert is_signed_in(elsewhere)


def test_a_stranger_who_uses_up_the_letters_leaves_a_link_that_works(client, outbox):
    asking = {"email": "customer@example.com"}
    for count in (1, 2, 3):
        Client().post("/accounts/reset/", asking)
        until(lambda count=count: len(outbox) == count)
    assert "newest letter" in client.post("/accounts/reset/", asking).text
    use_link(client, link_in(outbox[-1].body))
    assert is_signed_in(client)
