"""The widget on another host's pages, in a browser that blocks third-party cookies."""

import threading
import uuid

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import REPORT_VIOLATIONS
from tests.support import catalogs
from tests.support.host import SECRET, Host, token_for
from tests.support.pages import assert_accessible, button, send, wait_for_status, wait_until_live
from tests.support.scripted import ScriptedModel, calls, say
from tests.support.service import Service
from tests.support.site import Site
from tests.support.waiting import until

pytestmark = pytest.mark.whole_browser
PHONE = {"viewport": {"width": 390, "height": 780}, "has_touch": True, "is_mobile": True}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with ScriptedModel() as model, Service() as service:
        site = Site(tmp_path_factory.mktemp("site"), model.url, SHOP_SECRET=SECRET)
        with site, Host(site.start().url) as host:
            website = {"name": "shop", "origins": [host.url], "secret": "${SHOP_SECRET}"}
            website |= {"agents": ["support"], "groups": ["customers"], "visitors": True}
            website |= {"attributes": ["customer_id"], "title": "Shop help", "color": "#fde047"}
            grants = {"grants": ["group:customers", "group:visitors"]}
            catalog = catalogs.shop(service.url, support=grants)
            catalog["groups"].append("visitors")
            site.import_catalog(catalog | {"websites": [website | {"greeting": "Hi <b>!"}]})
            site.staff = site.add_user("staff", "--staff", "--group", "Approvers")
            site.model, site.service, site.host = model, service, host
            yield site
            assert "Traceback" not in site.all_output


@pytest.fixture
def visit(shop, chromium):
    """Opens the host's page as someone, or as nobody. No page may err or break its policy."""
    shop.model.reset()
    shop.host.reset()
    contexts, problems = [], []

    def visit(who="", url=shop.host.url, **options):
        contexts.append(context := chromium.new_context(**options))
        context.add_init_script(REPORT_VIOLATIONS)
        context.on("weberror", lambda error: problems.append(str(error.error)))
        page = context.new_page()
        page.goto(f"{url}/site.css")
        page.evaluate("(who) => (localStorage.who = who)", who)
        page.requests = []
        page.on("request", lambda request: page.requests.append(request.url))
        page.goto(url)
        page.wait_for_function("() => window.Agentsite")
        return page

    yield visit
    for context in contexts:
        assert context.cookies() == []
        context.close()
    assert problems == []
    assert shop.model.violations == []


def someone():
    return uuid.uuid4().hex[:8]


def chat_in(page):
    return page.frame_locator("iframe")


def opened(page):
    page.locator("#launcher").dblclick()
    wait_until_live(chat_in(page))
    return chat_in(page)


def talk(shop, chat, text="Hello", answer="Hello!"):
    shop.model.script(say(answer))
    send(chat, text)
    expect(chat.locator(".assistant").last).to_have_text(answer)
    wait_for_status(chat, "idle")
    wait_until_live(chat)


def test_a_customer_chats_confirms_and_stops_from_page_to_page(shop, visit):
    page = visit(who := someone())
    assert [url for url in page.requests if url.startswith(shop.url)] == [f"{shop.url}/embed.js"]
    expect(page.locator("#launcher")).to_have_css("background-color", "rgb(253, 224, 71)")
    steps = page.evaluate("history.length")
    chat = opened(page)
    expect(chat.locator(".greeting")).to_have_text("Hi <b>!")
    expect(chat.locator("#text")).to_be_focused()

    page.evaluate("Agentsite.page('Order A-77')")
    shop.model.script(calls(("add_note", {"text": "Leave it outside"})), say("Noted."))
    send(chat, "Add a note")
    button(chat, "Confirm").dblclick()
    expect(chat.locator(".assistant").last).to_have_text("Noted.")
    assert [one.body["customer"] for one in shop.service.ledger[-1:]] == [f"C-{who}"]
    assert "Order A-77" in str(shop.model.requests[0])
    assert page.evaluate("history.length") == steps
    assert_accessible(page.frames[1])

    shop.model.script(say("One two", held := threading.Event(), " three"))
    send(chat, "Count")
    expect(chat.locator("#draft")).to_have_text("One two")
    chat.locator("#text").fill("Half typed")
    page.get_by_role("link", name="Other").click()
    expect(chat.locator("#draft")).to_have_text("One two")
    expect(chat.locator("#text")).to_have_value("Half typed")
    button(chat, "Stop").click()
    expect(chat.locator(".notice")).to_have_text("Stopped.")
    held.set()

    button(chat, "More").click()
    with page.expect_download() as export:
        chat.get_by_role("link", name="Export as Markdown").click()
    assert "Noted." in export.value.path().read_text()
    button(chat, "Delete").click()
    chat.locator("dialog#delete .danger").click()
    expect(chat.locator(".greeting")).to_be_visible()
    chat.locator("#text").press("Escape")
    expect(page.locator("#panel")).to_be_hidden()
    expect(page.locator("#launcher")).to_be_focused()


def test_a_decision_marks_the_closed_launcher_on_a_later_page(shop, visit):
    page = visit(someone(), **PHONE)
    chat = opened(page)
    assert page.locator("iframe").bounding_box() == {"x": 0, "y": 0, "width": 390, "height": 780}
    shop.model.script(calls(("refund", {"order_id": "A-1", "amount": 5})), say("Refunded."))
    send(chat, "A refund")
    wait_for_status(chat, "waiting")
    button(chat, "Close").first.click()
    page.get_by_role("link", name="Other").click()
    wait_until_live(chat)
    shop.staff.approve_the_only_request()
    expect(page.locator("#launcher")).to_have_accessible_name("Shop help. Unread")
    page.locator("#launcher").click()
    expect(chat.locator(".assistant").last).to_have_text("Refunded.")
    expect(page.locator("#launcher")).not_to_have_class("unread")

    # The browser's error page would fill the screen, with no way out.
    page.clock.install()
    page.context.set_offline(True)
    page.frames[1].evaluate("setTimeout(place.reload)")
    until(lambda: page.clock.fast_forward(5000) or button(page, "Retry").is_visible())
    page.context.set_offline(False)
    expect(page.locator("iframe")).to_be_visible()


def test_a_mails_link_opens_its_conversation_in_another_browser(shop, visit):
    page = visit(who := someone())
    talk(shop, opened(page), "From my desk")
    key = page.frames[1].evaluate("place.address").split("/")[2]
    link = f"{shop.host.url}/?agentsite_chat={key}"
    phone = visit(who, link, **PHONE)
    expect(chat_in(phone).locator(".user")).to_have_text("From my desk")
    button(chat_in(phone), "Close").first.click()
    phone.reload()
    expect(phone.locator("#launcher")).to_have_attribute("aria-expanded", "false")

    later = visit("", link)
    later.evaluate("(who) => (localStorage.who = who)", who)
    later.get_by_role("link", name="Other").click()
    expect(chat_in(later).locator(".user")).to_have_text("From my desk")
    expect(chat_in(visit(someone(), link)).locator(".greeting")).to_be_visible()


def test_a_visitor_signs_in_and_the_next_person_sees_nothing_of_them(shop, visit):
    page = visit()
    talk(shop, chat := opened(page), "From before", "Hello, visitor.")
    page.evaluate("(token) => Agentsite.identify(token)", token_for(first := someone()))
    expect(page.locator("iframe")).to_be_visible()
    talk(shop, chat, "My secret", "Hello, customer.")
    expect(chat.locator(".user")).to_have_text(["From before", "My secret"])
    chat.locator("#text").fill("A secret draft")

    is_shown = """(token) => {
        Agentsite.identify(token);
        const frame = document.querySelector("agentsite-chat").shadowRoot.querySelector("iframe");
        return frame.checkVisibility({visibilityProperty: true});
    }"""
    assert page.evaluate(is_shown, token_for(first, 500))
    assert not page.evaluate(is_shown, token_for(someone()))
    expect(chat.locator(".greeting")).to_be_visible()
    expect(chat.locator("#past a")).to_have_count(0)
    assert "secret" not in page.evaluate("JSON.stringify([localStorage, sessionStorage])")

    page.evaluate("(token) => Agentsite.identify(token)", token_for(first))
    button(chat, "Conversations").click()
    chat.get_by_role("link", name="From before").click()
    expect(chat.locator(".user")).to_have_count(2)
    other_tab = page.context.new_page()
    other_tab.goto(shop.host.url)
    other_tab.evaluate("(token) => Agentsite.identify(token)", token_for(first))
    expect(opened(other_tab).locator(".user")).to_have_count(2)
    page.reload()  # This page is slow to say who is there.
    expect(chat.locator(".greeting")).to_be_visible()
    page.evaluate("(token) => Agentsite.identify(token)", token_for(first))
    expect(chat.locator(".user")).to_have_count(2)
    page.evaluate("Agentsite.signOut()")
    assert page.locator("iframe").count() == 0
    expect(other_tab.locator("iframe")).to_have_count(0)
    expect(opened(page).locator(".greeting")).to_be_visible()
    expect(chat.locator("#past a")).to_have_count(0)


def test_a_short_session_is_renewed_unnoticed(shop, visit):
    shop.host.token_seconds = 8
    page = visit(someone())
    talk(shop, chat := opened(page))
    page.frames[1].evaluate("window.isTheSame = true")
    given = shop.host.tokens_given
    until(lambda: page.wait_for_timeout(100) or shop.host.tokens_given >= given + 2, 40)
    talk(shop, chat, "Still there?", "Yes.")
    assert page.frames[1].evaluate("window.isTheSame")


def test_inline_in_russian_and_dark(shop, visit):
    shop.host.attributes, shop.host.language = 'data-into="#help" data-theme="dark"', "ru-RU"
    page = visit(someone(), timezone_id="Asia/Kathmandu")
    wait_until_live(chat := chat_in(page))
    expect(page.locator("#launcher")).to_have_count(0)
    assert page.locator("iframe").bounding_box() == page.locator("#help").bounding_box()
    talk(shop, chat)
    talk(shop, chat, "Ещё", "Да.")
    expect(button(chat, "Хороший ответ")).to_have_count(2)
    times = chat.locator("time").evaluate_all("(all) => all.map((one) => one.dateTime)")
    assert {time[-6:] for time in times} == {"+05:45"}
    expect(chat.locator("body")).to_have_css("background-color", "rgb(17, 24, 39)")
    assert_accessible(page.frames[1])


def test_with_no_storage_the_last_identity_given_is_the_one_that_counts(shop, visit):
    page = visit()
    refuse_storage_and_change_identity = """(token) => {
        for (const name of ["localStorage", "sessionStorage"])
            Object.defineProperty(window, name, {get() { throw new Error("Refused"); }});
        Agentsite.identify(token);
        Agentsite.open();
        Agentsite.close();
        Agentsite.identify(() => Promise.reject("The second was asked."));
    }"""
    page.evaluate(refuse_storage_and_change_identity, token_for(someone()))
    page.locator("#launcher").click()
    expect(button(page, "Retry")).to_be_visible()
    assert dict(page.evaluate("heard"))["error"] == "The second was asked."


def test_a_refusal_is_explained_and_another_origin_cannot_show_the_frame(shop, visit):
    page = visit()
    page.evaluate("(token) => Agentsite.identify(token)", token_for("ann", aud="other"))
    page.evaluate("Agentsite.open()")
    expect(page.locator("#notice p")).to_have_text("Reload the page to go on chatting.")
    assert "aud" in dict(page.evaluate("heard"))["error"]

    page = visit(url=shop.host.url.replace("localhost", "127.0.0.1"))
    add_frame = (
        "(src) => document.body.append(Object.assign(document.createElement('iframe'), {src}))"
    )
    with page.expect_console_message(lambda said: "frame-ancestors" in said.text):
        page.evaluate(add_frame, f"{shop.url}/embed/shop/")
