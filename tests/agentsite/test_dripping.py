"""A server that sends a byte now and then cannot hold one of our requests for ever."""

import pytest

from agentsite.accounts import config
from agentsite.accounts.oidc import transport
from agentsite.server import smtp
from chat.actions import messaging
from chat.llm import sse
from chat.models import Notification
from chat.notifications import webhooks
from tests.support import catalogs
from tests.support.dripping import BODY, CHUNK_HEADER, HEADERS, dripping
from tests.support.scripted import calls, say
from tools_admin.access import roles
from tools_admin.exceptions import CatalogError
from tools_admin.sources.openapi import download

REFUND = ("refund", {"order_id": "A-1", "amount": 20})


@pytest.mark.parametrize("opening", [HEADERS, BODY, CHUNK_HEADER])
@pytest.mark.parametrize(
    ("limit", "said"), [("SILENCE_SECONDS", "stopped responding"), ("REPLY_SECONDS", "too long")]
)
def test_a_model(world, settings, monkeypatch, opening, limit, said):
    monkeypatch.setattr(sse, limit, 0.2)
    with dripping(opening) as server:
        settings.OPENAI_BASE_URL = f"{server.url}/v1"
        world.turn()
        assert server.hung_up.wait(5)
    assert world.status == "failed"
    assert said in world.last_text


def test_stop_hangs_up_on_a_model_that_has_not_finished_its_headers(world, settings):
    with dripping(HEADERS) as server:
        settings.OPENAI_BASE_URL = f"{server.url}/v1"
        world.send()
        working = world.work_in_background()
        assert server.asked.wait(5)
        messaging.stop(world.customer, world.conversation.pk)
        assert server.hung_up.wait(5)
        working.result(5)


def test_a_webhook(world, settings, monkeypatch):
    monkeypatch.setattr(webhooks, "SECONDS", 0.2)
    with dripping(HEADERS) as server:
        settings.AGENTSITE_WEBHOOK_URL, settings.AGENTSITE_WEBHOOK_KEY = f"{server.url}/hook", "key"
        world.turn(calls(REFUND))
        world.deliver()
        assert server.hung_up.wait(5)
    assert Notification.objects.get(kind="requested").tries == 1


def test_a_mail_server(world, settings, monkeypatch):
    monkeypatch.setattr(smtp, "TOTAL_SECONDS", 0.2)
    world.add_user("approver", roles.APPROVERS, staff=True, email="approver@example.com")
    with dripping(b"220-", greets=True) as server:
        settings.AGENTSITE_EMAIL_URL = f"smtp://127.0.0.1:{server.port}"
        settings.EMAIL_BACKEND = "agentsite.server.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", server.port
        world.turn(calls(REFUND))
        world.deliver()
        assert server.hung_up.wait(5)
    assert Notification.objects.get(kind="requested").tries == 1


@pytest.mark.parametrize("opening", [HEADERS, BODY])
def test_an_identity_provider(db, client, settings, monkeypatch, opening):
    monkeypatch.setattr(transport, "TOTAL_SECONDS", 0.2)
    with dripping(opening) as server:
        monkeypatch.setenv("AGENTSITE_OIDC_ISSUER", server.url)
        monkeypatch.setenv("AGENTSITE_OIDC_CLIENT_ID", "agentsite")
        settings.AGENTSITE_OIDC = config.oidc()
        assert "did not work" in client.get("/accounts/oidc/").text
        assert server.hung_up.wait(5)


@pytest.mark.parametrize("opening", [HEADERS, BODY])
def test_an_api_document(monkeypatch, opening):
    monkeypatch.setattr(download, "TIMEOUT", 0.2)
    with dripping(opening) as server:
        with pytest.raises(CatalogError, match="did not arrive"):
            download.fetch(f"{server.url}/openapi.json")
        assert server.hung_up.wait(5)


def test_an_http_tool(world):
    with dripping(HEADERS) as server:
        world.import_catalog(catalogs.shop(server.url, get_order={"timeout": 1}))
        world.turn(calls(("get_order", {"order_id": "A-1"})), say("It failed."))
        assert server.hung_up.wait(5)
    assert world.statuses == ["failed"]
