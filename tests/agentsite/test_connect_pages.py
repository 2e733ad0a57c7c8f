"""The pages on which an account is connected, and who can finish what whom began."""

import html
import re
from urllib.parse import parse_qsl, urlsplit

import pytest
from django.test import Client

from tests.support import websites
from tests.support.personal import connect, tokens_sent, with_auth
from tests.support.scripted import calls, say
from tests.support.service import Answer
from tools_admin.access import roles
from tools_admin.models import Authorization, Credential, Source
from tools_admin.sources.personal import store

LOOK = ("get_order", {"order_id": "A-1"})


@pytest.fixture
def start(world):
    """The address at which to connect a source with OAuth."""
    urls = {f"{name}_url": f"{world.service.url}/{name}" for name in ["authorize", "token"]}
    world.service.answer = lambda request: {"access_token": "granted", "token_type": "bearer"}
    return f"/connect/{with_auth(world, type='oauth2_user', client_id='us', **urls).pk}/"


def browser_of(user, **options):
    (browser := Client(**options)).force_login(user)
    return browser


def way_back_from(page):
    address = html.unescape(re.search(r'content="0; url=([^"]+)"', page.text)[1])
    asked = dict(parse_qsl(urlsplit(address).query))
    return f"{asked['redirect_uri']}?state={asked['state']}&code=a-code"


def test_only_the_browser_that_began_can_finish(world, start):
    world.turn(calls(LOOK), say("Found."))
    own, chat = browser_of(world.customer), f"/chat/{world.conversation.pk}/"
    assert f'data-connects="{start}"' in own.get(chat).text
    assert (own.get(start).status_code, Authorization.objects.count()) == (200, 0)
    assert browser_of(world.customer, enforce_csrf_checks=True).post(start).status_code == 403
    assert browser_of(world.approver).post(start).status_code == 404
    assert "/accounts/login/" in Client().get(start).url

    back = way_back_from(own.post(start, {"next": chat}))
    other = world.add_user("other", "customers", customer_id="C-2")
    (begun_too := browser_of(other)).post(start)
    for browser in [Client(), browser_of(world.customer), begun_too]:
        assert "began in another browser" in browser.get(back).text
    assert world.service.ledger == []

    assert own.get(back).url == chat
    world.work()
    assert (world.statuses, Credential.objects.get().user) == (["done"], world.customer)
    assert own.get(back).status_code == 400


def test_a_denial_or_a_change_of_user_connects_nothing(world, start):
    own = browser_of(world.customer)
    back = way_back_from(own.post(start, {"next": "//elsewhere.example/"}))
    denied = own.get(f"{back}&error=access_denied&error_description=<i>No</i>").text
    assert ("Nothing was connected" in denied, "<i>" in denied) == (True, False)
    assert 'href="/accounts/me/#connections"' in denied
    back = way_back_from(own.post(start))
    own.force_login(world.approver)
    assert "signed out" in own.get(back).text
    assert not Credential.objects.exists()


def test_a_websites_person_begins_only_from_its_pages_or_ours(world, start):
    websites.set_website(world, visitors=True)
    session = websites.Session(websites.signed())
    # The browser is also signed in to the site itself, which must play no part.
    tab = browser_of(world.customer, enforce_csrf_checks=True)

    def begin(origin, token=session.token):
        return tab.post(start, {"session": token}, headers={"Origin": origin} if origin else {})

    assert [begin(one).status_code for one in ["https://other.example", "null", ""]] == [403] * 3
    assert begin(websites.ORIGIN, "ags_wrong").status_code == 422
    assert begin(websites.ORIGIN, websites.Session().token).status_code == 404
    assert not Authorization.objects.exists()
    for origin in [websites.ORIGIN, "http://testserver"]:
        assert "is connected" in tab.get(way_back_from(begin(origin)), follow=True).text
    assert Credential.objects.get().user == session.user

    back = way_back_from(begin(websites.ORIGIN))
    session.client.delete("/api/sessions/current")
    assert "signed out" in tab.get(back).text


def test_a_personal_token_is_entered_on_a_page_of_its_own(world):
    start = f"/connect/{with_auth(world).pk}/"
    world.turn(calls(LOOK), say("Found."))
    own, chat = browser_of(world.customer), f"/chat/{world.conversation.pk}/"
    assert own.get(f"{start}token/").status_code == 400
    pages = [own.post(start, {"next": chat}, follow=True).text for _ in range(2)]
    for page in [pages[0], own.get(chat).text]:
        assert "under &lt;b&gt;Settings" in page
    older, state = (re.search(r'name="state" value="([^"]+)"', page)[1] for page in pages)

    def give(token, state=state):
        return own.post(f"{start}token/", {"token": token, "state": state})

    assert give("a-token", older).status_code == 400
    assert (give("two words").status_code, "two words" in give("two words").text) == (422, False)
    assert give("a-token").url == chat
    world.work()
    assert tokens_sent(world) == ["a-token"]


def test_a_card_that_comes_back_says_why(world):
    with_auth(world)
    world.service.answer = lambda request: Answer({}, 401)
    world.turn(calls(LOOK))
    own, chat = browser_of(world.customer), f"/chat/{world.conversation.pk}/"
    assert "was refused" not in own.get(chat).text
    connect(world, "mistyped")
    world.work()
    assert "What you connected before was refused" in own.get(chat).text


def test_the_person_and_administrators_see_and_revoke_a_connection(world):
    source = with_auth(world)
    own, revoke = browser_of(world.customer), f"/connect/{source.pk}/revoke/"
    assert "Not connected" in own.get("/accounts/me/").text
    assert "Connected accounts" not in browser_of(world.approver).get("/accounts/me/").text
    connect(world)
    assert revoke in own.get("/accounts/me/").text
    assert own.get(revoke).status_code == 405
    assert "The connection is revoked." in own.post(revoke, follow=True).text

    connect(world)
    page, form = f"/admin/people/{world.customer.pk}/", {"disconnect": source.pk}
    assert browser_of(world.approver).post(page, form).status_code == 403
    admin = browser_of(world.add_user("admin", roles.ADMINISTRATORS, staff=True))
    assert 'name="disconnect"' in admin.get(page).text
    assert 'name="disconnect"' not in admin.post(page, form, follow=True).text
    assert [one.actor for one in world.events("account.disconnected")] == ["customer", "admin"]


def test_every_page_says_when_the_provider_did_not_confirm(world, start, monkeypatch):
    monkeypatch.setattr(store, "disconnect", lambda *_: False)
    websites.set_website(world)
    in_widget = {"Agentsite-Session": websites.Session(websites.signed()).token}
    admin = browser_of(world.add_user("admin", roles.ADMINISTRATORS, staff=True))
    form = {"disconnect": Source.objects.get().pk}
    for page in [
        browser_of(world.customer).post(f"{start}revoke/", follow=True),
        Client().post(f"{start}revoke/", headers=in_widget),
        admin.post(f"/admin/people/{world.customer.pk}/", form, follow=True),
    ]:
        assert ("did not confirm" in page.text, "is revoked" in page.text) == (True, False)


def test_a_fault_in_the_settings_is_named_only_to_an_administrator(world, start, caplog):
    def refusal_for(person):
        browser = browser_of(person)
        return browser.get(way_back_from(browser.post(start)) + "&error=invalid_scope").text

    assert "a problem on our side" in (page := refusal_for(world.customer))
    assert ("invalid_scope" in page, "invalid_scope" in caplog.text) == (False, True)
    assert "invalid_scope" in refusal_for(world.add_user("ann", roles.ADMINISTRATORS, staff=True))
