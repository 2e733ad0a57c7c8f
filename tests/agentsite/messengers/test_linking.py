"""Making a link, and all that ends one."""

import html
import re

import pytest
from allauth.mfa.totp.internal.auth import TOTP, generate_totp_secret
from django.test import Client
from django.utils import timezone

from agentsite.accounts import erase_person, mfa, password_links
from agentsite.backups import revoke_access
from agentsite.messengers.models import Attempt, Link
from audit import log
from audit.models import Event
from tests.support.accounts import PASSWORD, code_for, sign_in, use_link
from tests.support.forms import signed_in, words
from tools_admin.access import people, roles


def browser(user):
    client = Client()
    client.force_login(user)
    return client


def begin(client, bot, **form):
    """Return the command that the page says to send."""
    page = client.post(f"/accounts/me/messengers/{bot.name}/", form, follow=True)
    found = re.search('<code class="secret">(.+)</code>', page.text)
    return found and html.unescape(found[1])


def enter(client, bot, number):
    url = f"/accounts/me/messengers/{bot.name}/code/"
    return words(client.post(url, {"number": number}, follow=True))


def number_in(reply):
    return reply.splitlines()[-1]


def test_each_side_is_shown_the_other_before_there_is_a_link(world, bot):
    client, (own, other, _) = browser(world.approver), bot.accounts
    command = begin(client, bot)
    assert "Account" not in bot.say(own, command, in_private=False)
    reply = bot.say(own, command)
    assert "Account: approver" in reply
    assert bot.say(own, command) == reply  # Delivered twice.
    assert "not a code" in bot.say(other, command)
    assert f"({own})" in words(client.get(f"/accounts/me/messengers/{bot.name}/code/"))
    enter(browser(world.approver), bot, number_in(reply))
    assert not Link.objects.exists()

    assert "is linked" in enter(client, bot, number_in(reply))
    assert (Link.objects.get().user, Link.objects.get().account) == (world.approver, own)
    assert "not a code" in bot.say(own, command)
    client.post(f"/accounts/me/messengers/{bot.name}/unlink/")
    assert not Link.objects.exists()
    for kind in ["user.messenger_linked", "user.messenger_unlinked"]:
        [event] = world.events(kind)
        assert (event.actor, event.details["service"]) == ("approver", bot.name)


def test_a_code_ends_with_time_with_wrong_numbers_and_with_a_newer_one(world, slack):
    client, own = browser(world.approver), slack.accounts[0]
    older, command = begin(client, slack), begin(client, slack)
    assert "not a code" in slack.say(own, older)
    assert "another workspace" in slack.say(own, command, team="T2")
    number = number_in(slack.say(own, command))
    for _ in range(5):
        enter(client, slack, "wrong")
    assert "too often" in enter(client, slack, number)
    number = number_in(slack.say(own, begin(client, slack)))
    Attempt.objects.update(expires_at=timezone.now())
    assert "too old" in enter(client, slack, number)
    assert not Link.objects.exists()


def test_only_staff_link_and_an_account_belongs_to_one_of_them(world, telegram):
    customer = browser(world.customer)
    assert customer.post("/accounts/me/messengers/telegram/").status_code == 403
    assert "Telegram" not in customer.get("/accounts/me/").text
    telegram.link(world.add_user("second", staff=True))
    client = browser(world.approver)
    assert client.get("/accounts/me/messengers/slack/").status_code == 404
    reply = telegram.say(telegram.accounts[0], begin(client, telegram))
    assert "linked to another user" in enter(client, telegram, number_in(reply))
    telegram.next_answers.append(telegram.refused("Unauthorized", 401))
    assert "(HTTP 401)" in client.post("/accounts/me/messengers/telegram/").text


def test_linking_takes_the_password_and_the_second_step(world, slack):
    world.approver.set_password(PASSWORD)
    world.approver.save()
    TOTP.activate(world.approver, secret := generate_totp_secret())
    client = browser(world.approver)
    asked = client.post("/accounts/me/messengers/slack/")
    assert asked.url.startswith("/accounts/me/confirm/")
    client.post(asked.url, {"password": PASSWORD})
    assert not begin(client, slack)
    assert not begin(client, slack, code="1")
    assert begin(client, slack, code=code_for(secret))


def change_password(user):
    user.set_password(PASSWORD)
    user.save()
    sign_in(client := Client(), user.username)
    new = dict.fromkeys(["password1", "password2"], "another long phrase")
    client.post("/accounts/me/password/", {"oldpassword": PASSWORD, **new})


def test_a_link_ends_with_whatever_ends_other_ways_in(world, telegram):
    user, by = world.approver, log.COMMAND_LINE
    admin, page = signed_in(world, roles.ADMINISTRATORS), f"/admin/tools_admin/user/{user.pk}"
    new = dict.fromkeys(["password1", "password2"], "a third long phrase")
    for end in [
        lambda: change_password(user),
        lambda: use_link(Client(), password_links.password_link(user)),
        lambda: admin.post(f"{page}/password/", new),
        lambda: TOTP.activate(user, generate_totp_secret()),
        lambda: mfa.remove(by, user),
        lambda: people.change_user(by, user, is_staff=False),
        lambda: people.deactivate(by, user),
        revoke_access.end_all,
    ]:
        people.change_user(by, user, is_staff=True, is_active=True)
        telegram.link(user)
        people.change_user(by, user, first_name="Kim")
        assert Link.objects.exists()
        end()
        assert not Link.objects.exists()
    assert len(world.events("user.messenger_unlinked")) == 8


def test_erasing_a_person_takes_their_account_out_of_the_log(world, telegram):
    client, own = browser(world.approver), telegram.accounts[0]
    enter(client, telegram, number_in(telegram.say(own, begin(client, telegram))))
    begin(client, telegram)
    erase_person.erase(log.COMMAND_LINE, world.approver)
    assert (Link.objects.count(), Attempt.objects.count()) == (0, 0)
    logged = str(
        [(one.subject, one.details) for one in Event.objects.filter(kind__contains="link")]
    )
    assert "telegram" in logged
    assert not re.search(f"{own}|kim_lee|approver", logged)


@pytest.mark.parametrize(("role", "may"), [(roles.ADMINISTRATORS, True), (roles.AUDITORS, False)])
def test_administrators_see_and_remove_links(world, slack, role, may):
    client, link = signed_in(world, role), slack.link(world.approver)
    assert ("kim_lee (U100)" in client.get("/admin/messengers/").text) == may
    client.post("/admin/messengers/", {"remove": link.pk})
    assert Link.objects.exists() != may
