"""The settings, the command, the endpoints' guards, and the choice of tools."""

import json
import time

import pytest
from django.core.exceptions import ImproperlyConfigured
from django.core.management import CommandError, call_command

from agentsite.messengers import config, incoming, links
from agentsite.messengers.telegram.api import TELEGRAM
from tests.support.forms import Page, signed_in
from tests.support.messengers import Shown
from tests.support.scripted import calls
from tools_admin.access import roles
from tools_admin.catalog import export
from tools_admin.models import Tool


@pytest.mark.parametrize("name", ["slack", "telegram"])
def test_an_endpoint_does_not_exist_until_it_is_set_up(db, client, name):
    assert client.post(f"/messengers/{name}/").status_code == 404


def test_an_endpoint_refuses_what_is_unsigned_or_too_large(db, bot):
    path = f"/messengers/{bot.name}/"
    assert bot.post(path, "{}", "application/json", {}).status_code == 403
    assert bot.deliver({"text": "x" * incoming.MOST_BYTES}).status_code == 413
    assert bot.deliver({"payload": "[", "message": 5}).status_code == 400
    assert bot.deliver({"something": "new"}).status_code == 200


def test_slack_must_be_recent_and_from_the_workspace(db, slack):
    card = Shown("U1", "D1", "1.1")
    assert slack.deliver(slack.pressing(card, "a"), age=400).status_code == 403
    assert slack.deliver(slack.pressing(card, "a", team="T2")).status_code == 403


def test_a_link_does_not_carry_over_to_another_bot(world, telegram, settings, monkeypatch):
    telegram.link(world.approver)
    monkeypatch.setenv("AGENTSITE_TELEGRAM_TOKEN", "5:other")
    settings.AGENTSITE_MESSENGERS = {"slack": None, "telegram": config.telegram()}
    assert not links.working(TELEGRAM).exists()


def test_settings_that_are_partial_or_malformed_are_named(monkeypatch):
    monkeypatch.setenv("AGENTSITE_TELEGRAM_TOKEN", "1:secret-token")
    with pytest.raises(ImproperlyConfigured, match="needs AGENTSITE_TELEGRAM_SECRET"):
        config.telegram()
    monkeypatch.setenv("AGENTSITE_TELEGRAM_SECRET", "short")
    with pytest.raises(ImproperlyConfigured, match="SECRET must be 16 to 256"):
        config.telegram()
    monkeypatch.setenv("AGENTSITE_TELEGRAM_SECRET", "secret" * 3)
    assert "secret" not in repr(config.telegram())


def test_the_command_sets_up_and_says_what_is_wrong(
    transactional_db, slack, telegram, settings, capsys
):
    def run(action):
        try:
            call_command("messengers", action)
        except CommandError as error:
            return capsys.readouterr().out + str(error)
        return capsys.readouterr().out

    assert "Set AGENTSITE_URL" in run("webhook")
    settings.AGENTSITE_URL = "https://agents.example"
    interactivity = json.loads(run("manifest"))["settings"]["interactivity"]
    assert interactivity["request_url"] == "https://agents.example/messengers/slack/"
    assert "webhook is not https://agents.example/messengers/telegram/" in run("check")
    run("webhook")
    assert run("check").count("in order") == 2

    slack.team, slack.scopes = "T2", "commands"
    telegram.webhook |= {"last_error_date": time.time(), "last_error_message": "403 Forbidden"}
    said = run("check")
    for problem in ["workspace T2", "scope chat:write", "secret may have changed", "found: 3"]:
        assert problem in said
    token, slack.token, telegram.token = telegram.token, "revoked", "revoked"
    said = run("check")
    assert "invalid_auth" in said
    assert "HTTP 401: Unauthorized" in said
    assert token not in said


def test_the_choice_of_tools_is_a_right(world):
    world.turn(calls(("refund", {"order_id": "A-77", "amount": 90})))
    tool = Tool.objects.get(name="refund")
    url = f"/admin/tools_admin/tool/{tool.pk}/change/"
    assert "decide_in_messengers" not in export.tool_entry(tool)
    assert signed_in(world, roles.AUDITORS).post(url, {}).status_code == 403
    client = signed_in(world)
    stale = Page(client, url)
    Page(client, url).press(decide_in_messengers="on")
    assert "changed these rights meanwhile" in stale.press()
    world.set_catalog()  # A file that does not mention it leaves it.
    changed = Tool.objects.get(name="refund")
    assert export.tool_entry(changed)["decide_in_messengers"] is True
    assert changed.published_id == tool.published_id
    change = {"decide_in_messengers": {"from": False, "to": True}}
    assert world.events("tool.changed")[-1].details == change
    world.approve()
    assert world.statuses == ["approved"]
