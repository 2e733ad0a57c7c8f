"""A website's webhook: its events, its signature, and setting it up."""

import re
import time
from pathlib import Path

import pytest
from cryptography.fernet import Fernet

from audit.models import Event
from chat.actions import conversations
from chat.models import Notification
from tests.support import websites
from tests.support.forms import Page, signed_in, words
from tests.support.scripted import calls, say
from tests.support.service import Answer
from tools_admin.catalog import export
from tools_admin.exceptions import CatalogError
from tools_admin.models import Website

KEY = "the-secret-of-the-webhook-with-enough-bytes"
MANUAL = Path(__file__).parents[3] / "docs" / "notifications.md"


def is_genuine(secret, request, body=None):
    """By the manual's own lines."""
    names = {}
    exec(re.search(r"```python\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1], names)
    return names["is_genuine"](secret, request.headers, body or request.raw_body)


@pytest.fixture
def shop(world, receiver):
    websites.set_website(world, webhook_url=receiver.url, webhook_secret=KEY)
    world.new_conversation(websites.Session(websites.signed()).user)
    return receiver


def test_it_hears_of_decisions_and_replies_and_nothing_that_was_said(world, shop, reply):
    world.turn(calls(("refund", {"order_id": "A-77", "amount": 20})), say("Done."))
    call = world.waiting_call()
    world.approve()
    world.work()
    reply()
    conversations.mark_read(world.conversation.user, world.conversation.pk)
    world.deliver()
    same = {"website": "shop", "sub": "42", "conversation": str(world.conversation.pk)}
    news = [
        {"event": "call.approved", "call": {"id": str(call.pk), "status": "queued"}},
        {"event": "call.ended", "call": {"id": str(call.pk), "status": "done"}},
        {"event": "message.created", "call": None},
    ]
    for request, expected in zip(shop.ledger, news, strict=True):
        assert request.body.pop("id") == request.headers["Agentsite-Delivery"]
        assert request.body.pop("created_at")
        assert request.body == same | expected


def test_the_sites_own_users_are_not_its_business(world, shop, reply):
    world.new_conversation()
    reply()
    assert not Notification.objects.exists()


def test_the_manuals_lines_verify_both_kinds_of_webhook(world, shop, webhook, reply, monkeypatch):
    world.turn(calls(("refund", {"order_id": "A-77", "amount": 20})))
    world.deliver()
    reply()
    world.deliver()
    to_staff, to_shop = shop.ledger
    assert (is_genuine("key", to_staff), is_genuine(KEY, to_shop)) == (True, True)
    assert not is_genuine("key", to_shop)
    assert not is_genuine(KEY, to_shop, to_shop.raw_body.replace(b'"42"', b'"43"'))
    later = time.time() + 600
    monkeypatch.setattr(time, "time", lambda: later)
    assert not is_genuine(KEY, to_shop)


def test_a_redirect_is_a_failure_and_a_retry_says_the_same(world, shop, reply):
    shop.answer = lambda request: Answer({}, 307, {"Location": f"{shop.url}/elsewhere"})
    reply()
    world.deliver()
    world.deliver(minutes=1)
    first, second = shop.ledger
    assert (first.path, first.raw_body) == (second.path, second.raw_body)
    page = words(signed_in(world).get(f"/admin/websites/{Website.objects.get().pk}/"))
    assert "Waiting to be delivered1 Last failureHTTP 307" in page


def test_its_secret_is_its_own_and_is_kept_like_the_others(world, shop):
    assert websites.ask(websites.signed(KEY)).status_code == 401
    assert KEY not in str([list(Event.objects.values()), list(Website.objects.values())])
    entry = export.website_entry(Website.objects.get())
    assert entry["webhook_secret"] == "${WEBSITE_SHOP_WEBHOOK_SECRET}"
    for changes, reason in [
        ({"webhook_secret": ""}, "required with webhook_url"),
        ({"webhook_secret": "short"}, "at least 32 bytes"),
        ({"webhook_secret": websites.SECRET}, "must differ"),
        ({"webhook_url": "http://shop.example/hook"}, "use https"),
        ({"chat_url": "javascript:alert(1)"}, "chat_url: this is not an address"),
    ]:
        with pytest.raises(CatalogError, match=reason):
            websites.set_website(
                world, **{"webhook_url": shop.url, "webhook_secret": KEY} | changes
            )


def test_the_console_sets_tests_and_removes_it(world, receiver):
    websites.set_website(world)
    admin, url = signed_in(world), f"/admin/websites/{Website.objects.get().pk}/"

    def save(page, **typed):
        typed = {f"webhook-{name}": value for name, value in typed.items()}
        return admin.post(f"{url}webhook/", page.values | typed)

    def shown(response):
        return next(iter(re.findall(r'id="webhook-secret">(\w+)<', response.text)), None)

    def test():
        return words(admin.post(f"{url}webhook/test/"))

    page = Page(admin, url)
    assert "use https" in words(save(page, url="ftp://shop.example"))
    [secret] = {shown(save(page, url=receiver.url)) for _ in range(2)}
    page.press(title="From a form that is older than the webhook")
    websites.set_website(world)
    assert secret not in page.response.text
    assert not shown(save(page, url=f"{receiver.url}/new"))
    assert "accepted the test event" in test()
    assert (receiver.ledger[0].path, is_genuine(secret, receiver.ledger[0])) == ("/new", True)

    renewed = shown(save(page, url=receiver.url, renew="on"))
    receiver.answer = lambda request: Answer({}, 401)
    assert "not delivered: HTTP 401" in test()
    assert [is_genuine(one, receiver.ledger[1]) for one in (secret, renewed)] == [False, True]
    save(page, url="")
    assert list(Website.objects.get().read_values()) == ["WEBSITE_SHOP_SECRET"]
    assert "no address is saved" in test()


def test_a_lost_key_is_named_and_the_secrets_can_be_set_again(world, shop, settings):
    settings.AGENTSITE_ENCRYPTION_KEY = Fernet.generate_key()
    admin, url = signed_in(world), f"/admin/websites/{Website.objects.get().pk}/"
    assert "cannot be decrypted" in words(admin.post(f"{url}webhook/test/"))
    admin.post(f"{url}secret/", Page(admin, url).values)
    typed = {"webhook-own_secret": KEY}
    assert "is saved" in words(admin.post(f"{url}webhook/", Page(admin, url).values | typed))
    admin.post(f"{url}webhook/test/")
    assert is_genuine(KEY, shop.ledger[0])
