import threading
import time

import pytest
from playwright.sync_api import expect
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from tests.support.pages import (
    assert_same_after_reload,
    button,
    send,
    wait_for_status,
    wait_until_live,
)
from tests.support.scripted import calls, fail, say


@pytest.fixture
def model(demo):
    return demo.model


@pytest.fixture
def page(demo, model, sign_in):
    """A customer's page, one exchange into a conversation."""
    page = sign_in(demo, "demo-customer")
    model.script(say("Hello!"))
    send(page, "Hello")
    wait_for_status(page, "idle")
    wait_until_live(page)
    return page


def test_text_streams_and_reloading_in_mid_answer_loses_nothing(page, model):
    first, second = threading.Event(), threading.Event()
    model.script(say("One.\n\n", "- two\n\n", "Three", first, " and four", second, ". Five."))
    send(page, "Count")
    expect(page.locator("#draft")).to_have_text("One. two Three")
    page.reload()
    expect(page.locator("#draft")).to_have_text("One. two Three")
    first.set()
    expect(page.locator("#draft")).to_have_text("One. two Three and four")
    second.set()
    expect(page.locator(".assistant").last).to_have_text("One. two Three and four. Five.")
    expect(page.locator("#draft")).to_have_text("")
    wait_for_status(page, "idle")
    assert_same_after_reload(page)


def test_a_write_is_confirmed_in_the_chat(page, model):
    address = {"order_id": "A-1027", "address": "5 Mill Lane"}
    model.script(calls(("change_delivery_address", address)), say("Changed."))
    send(page, "Deliver A-1027 to 5 Mill Lane")
    expect(page.locator(".call dd")).to_have_text(["A-1027", "5 Mill Lane"])
    held = []
    page.route("**/approve/", lambda route: held.append((route, route.fetch())))
    button(page, "Confirm").click()
    expect(page.locator(".assistant").last).to_have_text("Changed.")
    expect(page.locator(".call .pill")).to_have_text("Done")
    # On a slow network the answer comes after its button has gone.
    alert = page.locator("#alert").element_handle()
    [(route, response)] = held
    route.fulfill(response=response)
    page.wait_for_function("(old) => !old.isConnected", arg=alert)
    expect(page.locator("#alert")).to_be_hidden()


def test_a_rejection_reaches_a_user_who_has_gone_on_chatting(demo, page, model, sign_in):
    approver = sign_in(demo, "demo-approver")
    model.script(calls(("email_receipt", {"order_id": "A-1021"})), say("At nine."), say("Sorry."))
    send(page, "Send me the receipt for A-1021")
    wait_for_status(page, "waiting")
    approver.get_by_label("Comment").fill("Not today")
    send(page, "When do you open?")
    expect(page.locator(".assistant").last).to_have_text("At nine.")
    button(approver, "Reject").click()
    expect(page.locator(".assistant").last).to_have_text("Sorry.")
    expect(page.locator(".call")).to_contain_text("Not today")
    wait_for_status(page, "idle")
    assert_same_after_reload(page)


def test_a_failure_says_why_and_can_be_retried_and_an_answer_can_be_stopped(page, model):
    model.script(fail(400, "The model was retired"), say("So far", threading.Event()))
    send(page, "Again")
    expect(page.locator(".notice")).to_contain_text("refused the request")
    button(page, "Retry").click()
    expect(page.locator("#draft")).to_have_text("So far")
    send(page, "Too soon")
    expect(page.locator("#alert")).to_contain_text("still answering")
    expect(page.locator("#text")).to_have_value("Too soon")
    button(page, "Stop").click()
    expect(page.locator(".notice").last).to_have_text("Stopped.")


def test_text_from_users_and_models_stays_text(demo, page, model, sign_in):
    markup = '<img src="http://127.0.0.1:9/a"><b id="planted" x-init="1">{{ 7 }}</b>'
    refund = {"order_id": "A-1024", "amount": 137, "reason": "other"}
    model.script(calls(("refund_order", refund), text=f"{markup} ![x](http://127.0.0.1:9/b)"))
    send(page, f"{markup} A-1024")
    wait_for_status(page, "waiting")
    approver = sign_in(demo, "demo-approver")
    for shown in [page.locator(".user").last, page.locator(".assistant").last]:
        expect(shown).to_contain_text(markup)
    expect(approver.locator(".request")).to_contain_text(markup)
    assert page.locator("#planted").count() == approver.locator("#planted").count() == 0
    model.script(say("Withdrawn."))
    button(page, "Withdraw").click()
    expect(approver.locator(".request")).to_have_count(0)
    wait_for_status(page, "idle")


def test_a_socket_checks_origin_sign_in_and_ownership(demo, page, sign_in):
    def open_socket(path, browser, origin=demo.url):
        cookies = browser.context.cookies() if browser else []
        header = "; ".join(f"{cookie['name']}={cookie['value']}" for cookie in cookies)
        url = f"ws://127.0.0.1:{demo.port}/ws{path}"
        return connect(url, origin=origin, additional_headers={"Cookie": header}, proxy=None)

    chat, admin = page.url.removeprefix(demo.url), sign_in(demo, "demo-admin")
    for refused in [
        (chat, None),
        (chat, admin),
        (chat, page, "http://evil.test"),
        (chat, page, "http://127.0.0.1:9"),
        (chat, page, None),
        ("/approvals/", page),
        ("/nowhere/", page),
    ]:
        with pytest.raises(InvalidStatus, match="403"), open_socket(*refused):
            pass
    assert admin.goto(chat).status == 404

    with open_socket(chat, page) as socket:
        assert "Hello!" in socket.recv(20)
        socket.send("not JSON")
        assert "refused" in socket.recv(20)
        with page.expect_navigation():
            button(page, "Sign out").click()
        with pytest.raises(ConnectionClosed):
            socket.recv(20)


def test_signing_out_is_not_cut_short_when_the_socket_closes_first(demo, page):
    def answer_late(route):
        response = route.fetch(max_redirects=0)
        time.sleep(0.5)
        route.fulfill(response=response)

    page.route("**/accounts/logout/", answer_late)
    with page.expect_navigation():
        button(page, "Sign out").click()
    assert page.url == f"{demo.url}/accounts/login/"


def test_a_page_leaves_when_its_sign_in_ends_elsewhere(demo, page):
    page.locator("#abilities").evaluate("dialog => dialog.showModal()")
    page.locator("#abilities form[method=dialog] button").click()
    other_tab = page.context.new_page()
    other_tab.goto("/accounts/me/")
    button(other_tab, "Sign out").click()
    expect(page.locator("[name=password]")).to_be_visible()
