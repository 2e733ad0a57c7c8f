"""What makes the chat pleasant: the message box, scrolling, tabs, buttons and accessibility."""

import threading

import pytest
from playwright.sync_api import expect

from tests.support.pages import (
    assert_accessible,
    assert_same_after_reload,
    button,
    send,
    wait_for_status,
    wait_until_live,
)
from tests.support.scripted import calls, fail, say
from tests.support.site import QUICK_PASSWORDS

pytestmark = pytest.mark.slow
AT_THE_END = "s => s.scrollHeight - s.scrollTop - s.clientHeight < 5"
RICH = "| a | b |\n|---|---|\n| 1 | 2 |\n\n```python\n# Note\nif x:\n    print('hi', 1)\n```\n"


@pytest.fixture
def model(demo):
    return demo.model


def opened(page, model):
    model.script(say("Hello!"))
    send(page, "Hello")
    wait_for_status(page, "idle")
    wait_until_live(page)
    return page


@pytest.fixture
def page(demo, model, sign_in):
    return opened(sign_in(demo, "demo-customer", permissions=["clipboard-read"]), model)


def box(page):
    return page.locator("#text")


def answer(page):
    return page.locator(".assistant").last


def test_keys_input_methods_and_a_draft_that_survives_a_reload(page, model):
    box(page).press_sequentially("One")
    page.keyboard.press("Shift+Enter")
    browser = page.context.new_cdp_session(page)
    browser.send(
        "Input.imeSetComposition", {"text": "にほ", "selectionStart": 2, "selectionEnd": 2}
    )
    browser.send(
        "Input.dispatchKeyEvent",
        {"type": "rawKeyDown", "key": "Enter", "windowsVirtualKeyCode": 229},
    )
    browser.send("Input.insertText", {"text": "日本"})
    page.reload()
    expect(box(page)).to_have_value("One\n日本")
    assert len(model.requests) == 1
    model.script(say("Ok"))
    box(page).press("Enter")
    expect(answer(page)).to_have_text("Ok")
    page.reload()
    expect(box(page)).to_have_value("")


def test_a_message_that_is_too_long_is_refused_and_kept(page, model):
    send(page, "я" * 32_001)
    expect(page.locator("#alert")).to_contain_text("at most 32000 characters; this has 32001")
    expect(box(page)).to_have_value("я" * 32_001)
    model.script(say("Long."))
    send(page, "😀" * 32_000)
    expect(answer(page)).to_have_text("Long.")


def test_the_page_follows_an_answer_until_the_reader_scrolls_up(page, model):
    first, second = threading.Event(), threading.Event()
    model.script(say("Line\n\n" * 60, first, "More\n\n" * 20, second, "End"))
    send(page, "Long")
    scroller = page.locator(".scroller")
    expect(page.locator("#draft p")).to_have_count(60)
    assert scroller.evaluate(AT_THE_END)
    top = scroller.evaluate("s => (s.scrollTop -= 30, s.scrollTop)")
    first.set()
    expect(page.locator("#draft p")).to_have_count(80)
    assert scroller.evaluate("s => s.scrollTop") == top
    button(page, "Go to the end").click()
    second.set()
    wait_for_status(page, "idle")
    assert scroller.evaluate(AT_THE_END)


def test_copy_rate_regenerate_and_edit_in_two_tabs(page, model):
    other = page.context.new_page()
    other.goto(page.url)
    wait_until_live(other)
    page.bring_to_front()
    model.script(say(RICH), say("Second try."), say("After the edit."))
    send(page, "Code")
    button(page, "Copy the code").click()
    assert page.evaluate("navigator.clipboard.readText()") == "# Note\nif x:\n    print('hi', 1)\n"
    button(page, "Copy").last.click()
    assert page.evaluate("navigator.clipboard.readText()") == RICH

    button(page, "Bad answer").last.click()
    page.get_by_role("textbox", name="Anything to add?").fill("Too short")
    button(page, "Send the comment").click()
    expect(other.locator(".rating").last).to_have_attribute("data-comment", "Too short")

    button(page, "Write it again").click()
    expect(other.locator(".assistant")).to_have_text(["Hello!", "Second try."])
    box(page).fill("Half a thought")
    button(page, "Edit").last.click()
    expect(box(page)).to_have_value("Code")
    send(page, "Prose")
    expect(other.locator(".message")).to_have_text(["Hello", "Hello!", "Prose", "After the edit."])
    expect(box(page)).to_have_value("Half a thought")
    wait_for_status(page, "idle")
    assert_same_after_reload(page)


def test_a_dropped_connection_shows_catches_up_and_sends_once(demo, model, sign_in):
    page, links, state = sign_in(demo, "demo-customer"), [], {"deaf": False, "down": False}

    def relay(link):
        if state["down"]:
            return link.close(code=1001)
        links.append(link)
        link.connect_to_server().on_message(lambda html: state["deaf"] or link.send(html))

    page.route_web_socket("**/ws/**", relay)
    page.reload()
    opened(page, model)
    model.script(say("Got it."), say("And that."))
    state["deaf"] = True
    send(page, "Once")
    while len(model.requests) < 2:
        page.wait_for_timeout(50)
    state.update(deaf=False, down=True)
    links[-1].close(code=1001)
    expect(page.locator("#offline")).to_be_visible()
    expect(box(page)).to_have_value("Once")
    state["down"] = False
    expect(answer(page)).to_have_text("Got it.")
    expect(box(page)).to_have_value("")

    state["down"] = True
    links[-1].close(code=1000)
    expect(page.locator("#offline")).to_be_visible()
    send(page, "Wrong")
    send(page, "While away")
    state["down"] = False
    expect(answer(page)).to_have_text("And that.")
    expect(page.locator(".user")).to_have_text(["Hello", "Once", "While away"])
    expect(page.locator("#offline")).to_be_hidden()


def test_earlier_messages_load_without_moving_the_page(page, model):
    model.respond_with(lambda body: say("Ok"))
    for number in range(17):
        send(page, f"Number {number}")
        expect(page.locator(".assistant")).to_have_count(number + 2)
    page.reload()
    wait_until_live(page)
    expect(page.locator(".message")).to_have_count(30)
    oldest = page.locator(".message", has_text="Number 2")
    # Found and measured in one step, since the socket may still replace it with an equal one.
    before = page.locator(".scroller").evaluate(
        "s => (s.scrollTop = 0, s.querySelector('.message').getBoundingClientRect().y)"
    )
    expect(page.locator(".message")).to_have_count(36)
    assert abs(oldest.bounding_box()["y"] - before) < 2


def test_an_approval_leaves_an_unread_mark_then_search_rename_export_and_delete(
    demo, page, model, sign_in
):
    model.script(calls(("email_receipt", {"order_id": "A-1009"})), say("Чек ОТПРАВЛЕН."))
    send(page, "Receipt for A-1009")
    wait_for_status(page, "waiting")
    page.goto("/")
    wait_until_live(page)
    button(sign_in(demo, "demo-approver"), "Approve").click()
    page.locator("#past .unread").click()
    expect(page.locator(".phrase")).to_have_text("Emailed the receipt for order A-1009")
    expect(page.locator("#past .unread")).to_have_count(0)
    wait_for_status(page, "idle")

    button(page, "More").click()
    button(page, "Rename").click()
    page.get_by_role("textbox", name="Rename").fill("<i>Receipts")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("<i>Receipts")
    page.get_by_role("searchbox").fill("отправлен")
    expect(page.locator("#found li")).to_have_text(["<i>ReceiptsЧек ОТПРАВЛЕН."])
    button(page, "More").click()
    with page.expect_download() as download:
        page.get_by_text("Export as Markdown").click()
    assert "Чек ОТПРАВЛЕН." in download.value.path().read_text()
    button(page, "Delete").click()
    page.locator("#delete").get_by_role("button", name="Delete").click()
    expect(page.locator("h1")).to_have_text("Shop assistant")
    expect(page.locator("#past")).not_to_contain_text("Receipts")


@pytest.mark.parametrize(("theme", "locale", "width"), [("light", "en", 1280), ("dark", "ru", 390)])
def test_axe_finds_nothing_serious(demo, model, sign_in, theme, locale, width):
    viewport = {"width": width, "height": 800}
    page = sign_in(demo, "demo-customer", color_scheme=theme, locale=locale, viewport=viewport)
    assert_accessible(page)
    page.locator("[data-opens=abilities]").click()
    expect(page.locator(".abilities p")).to_have_count(10)
    assert_accessible(page)
    page.keyboard.press("Escape")

    cancel = calls(("cancel_order", {"order_id": "A-1027"}))
    looks = calls(("get_order", {"order_id": "A-1024"}), ("get_order", {"order_id": "A-1"}))
    model.script(looks, say(RICH), cancel, fail(401, "No"), cancel)
    page.add_init_script("document.ariaNotify = null")  # The other way leaves a trace to check.
    page.reload()
    send(page, "Go on with A-1, A-1024 and A-1027")
    expect(page.locator(".assistant table")).to_be_visible()
    wait_for_status(page, "idle")
    send(page, "Go on")
    wait_for_status(page, "waiting")
    page.locator("[hx-post$='/reject/']").click()
    wait_for_status(page, "failed")
    send(page, "Go on")
    wait_for_status(page, "waiting")
    page.locator(".call.done summary").click()
    assert_accessible(page)
    assert page.locator(".scroller").evaluate("s => s.scrollWidth <= s.clientWidth")
    expect(page.locator("#announcer")).to_contain_text(
        "Cancel an order" if locale == "en" else "Отменить заказ"
    )
    page.locator("[popovertarget=options]").click()
    assert_accessible(page)
    page.keyboard.press("Escape")
    model.script(say("Ok"))
    page.locator("[hx-post$='/reject/']").click()
    wait_for_status(page, "idle")


def test_theme_and_language_are_chosen_and_kept(page):
    page.get_by_label("Theme").select_option("dark")
    button(page, "Русский").click()
    expect(page.locator("html")).to_have_attribute("lang", "ru")
    expect(page.locator("body")).to_have_css("background-color", "rgb(17, 24, 39)")


def test_too_many_messages_are_refused_and_kept(site, model, sign_in):
    site.env |= {"AGENTSITE_MESSAGES_PER_MINUTE": "1", **QUICK_PASSWORDS}
    page = opened(sign_in(site.start("--demo"), "demo-customer"), model)
    for url in [page.url, "/"]:
        page.goto(url)
        send(page, "One more")
        expect(page.locator("#alert")).to_contain_text("more than 1 in a minute")
        expect(box(page)).to_have_value("One more")
