import json
import sqlite3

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
from tests.support.scripted import calls, say

pytestmark = pytest.mark.slow


def ask(demo, customer, text, *wishes):
    customer.goto("/")
    demo.model.script(*map(calls, wishes))
    demo.model.respond_with(lambda body: say("That is settled."))
    send(customer, text)
    wait_for_status(customer, "waiting")


def open_queue(demo, sign_in, name, **options):
    page = sign_in(demo, name, **options)
    if not page.url.endswith("/approvals/"):
        page.goto("/admin/approvals/")
    wait_until_live(page)
    return page


def wait_until_still(page):
    expect(page.locator("#cards.moving")).to_have_count(0)


def test_the_queue_is_live_filtered_and_worked_by_keyboard(demo, sign_in):
    customer, staff = sign_in(demo, "demo-customer"), open_queue(demo, sign_in, "demo-approver")
    ask(demo, customer, "A receipt for A-1009", ("email_receipt", {"order_id": "A-1009"}))
    ask(demo, customer, "Refund A-1021", ("refund_order", {"order_id": "A-1021", "amount": 45}))
    expect(staff.locator("#queue-count")).to_have_text("2")
    staff.get_by_label("Tool").fill("refund_order")
    with staff.expect_navigation():
        button(staff, "Filter").click()
    wait_until_live(staff)
    expect(staff.locator(".request header strong")).to_have_text(["Refund order"])
    expect(staff.locator(".arguments dd")).to_contain_text(
        ["typed by the user", "nowhere", "not given", "server"]
    )
    staff.locator(".preview").hover()
    expect(staff.locator(".preview")).to_contain_text("Steel kettle")

    staff.keyboard.press("j")
    staff.keyboard.press("e")
    staff.get_by_label("Amount").fill("22.5")
    button(staff, "Approve as edited").press("Enter")
    wait_for_status(customer, "idle")
    told = json.loads(demo.model.requests[-1]["messages"][-1]["content"])
    assert (told["arguments"]["amount"], told["result"]["refunded"]) == (22.5, "$22.50")
    expect(staff.locator("#queue-count")).to_have_text("1")

    staff.goto("/admin/approvals/")
    wait_until_live(staff)
    for key in ["j", "a"]:
        staff.keyboard.press(key)
    expect(button(staff, "Approve")).to_be_focused()
    # What the first frame of a socket does, whether it comes before those keys or after them.
    staff.evaluate("""() => {
        document.dispatchEvent(new CustomEvent("htmx:wsBeforeMessage", {detail: {}}));
        const cards = document.getElementById("cards");
        cards.innerHTML = cards.innerHTML;
        htmx.process(cards);
        document.dispatchEvent(new CustomEvent("htmx:wsAfterMessage", {detail: {}}));
    }""")
    expect(button(staff, "Approve")).to_be_focused()
    staff.keyboard.press("Enter")
    expect(staff.locator("#queue-count")).to_be_hidden()


def test_one_look_is_one_preview_though_the_card_is_sent_again(demo, sign_in):
    customer = sign_in(demo, "demo-customer")
    ask(demo, customer, "Refund A-1021", ("refund_order", {"order_id": "A-1021", "amount": 44}))
    staff, held = sign_in(demo, "demo-admin", viewport={"width": 1200, "height": 1600}), []
    staff.route("**/preview/", lambda route: held.append(route))
    with staff.expect_request("**/preview/"):
        staff.goto("/admin/approvals/")
    wait_until_live(staff)
    staff.evaluate("socket.close()")
    expect(staff.locator("#offline")).to_be_visible()
    wait_until_live(staff)
    held[0].continue_()
    expect(staff.locator(".preview")).to_contain_text("Steel kettle")
    button(staff, "Reject").click()
    wait_for_status(customer, "idle")
    expect(staff.locator(".request")).to_have_count(0)
    assert len(held) == 1


def test_an_approver_asks_back_edits_and_sees_how_it_ends(demo, sign_in):
    customer, staff = sign_in(demo, "demo-customer"), open_queue(demo, sign_in, "demo-approver")
    ask(demo, customer, "Refund A-1021", ("refund_order", {"order_id": "A-1021", "amount": 21}))
    customer.locator("#text").fill("Begun for the assistant")
    staff.get_by_label("Question to the user").fill("What broke?")
    button(staff, "Ask").dblclick()
    expect(staff.locator(".asked")).to_contain_text("Awaiting an answer")
    expect(staff.get_by_label("Question to the user")).to_be_empty()
    expect(customer.get_by_label("Answer staff")).to_be_checked()
    customer.locator(".composer").evaluate("(form) => [1, 2].forEach(() => form.requestSubmit())")
    expect(customer.locator("#alert")).to_contain_text("Choose who gets it")
    customer.get_by_label("Write to the assistant").check()
    send(customer, "Are you there?")
    expect(customer.locator(".assistant").last).to_have_text("That is settled.")
    customer.get_by_label("Answer staff").check()
    send(customer, "The lid.")
    expect(staff.locator(".asked li")).to_contain_text(["What broke?", "The lid."])
    expect(customer.locator("#addressee")).to_be_hidden()
    staff.get_by_label("Question to the user").fill("When?")
    wait_until_still(staff)
    button(staff, "Ask").click()
    expect(customer.get_by_label("Answer staff")).to_be_checked()
    customer.locator("#text").fill("Begun for staff")

    staff.get_by_text("Edit the details").click()
    staff.get_by_label("Amount").fill("1")
    expect(staff.locator(".outlook")).to_contain_text("the user has to confirm")
    staff.get_by_text("Edit the details").click()
    wait_until_still(staff)
    button(staff, "Approve").click()
    expect(staff.locator("#alert")).to_contain_text("You have changed the details")
    wait_until_still(staff)
    button(staff, "Approve as edited").click()
    expect(staff.locator("#recent li").first).to_contain_text("waits for the user")
    expect(customer.locator(".call")).to_contain_text("21 → 1")
    assert_same_after_reload(customer)
    customer.locator("#text").press("Enter")
    expect(customer.locator("#alert")).to_contain_text("no longer waiting for an answer")
    expect(customer.locator("#text")).to_have_value("Begun for staff")
    button(customer, "Confirm").click()
    expect(staff.locator("#recent li").first).to_contain_text("It succeeded")
    assert_accessible(staff)


def test_on_a_phone_the_loser_of_a_race_sees_who_decided(demo, sign_in):
    customer = sign_in(demo, "demo-customer")
    ask(demo, customer, "A receipt \u202efor A-1024", ("email_receipt", {"order_id": "A-1024"}))
    stale = sign_in(demo, "demo-approver", viewport={"width": 390, "height": 800})
    stale.route_web_socket("**/ws/**", lambda socket: None)
    stale.reload()
    expect(stale.locator(".unseen")).to_have_text("U+202E")
    assert stale.evaluate("document.documentElement.scrollWidth") <= 390

    button(open_queue(demo, sign_in, "demo-admin"), "Reject").click()
    wait_for_status(customer, "idle")
    button(stale, "Approve").click()
    expect(stale.locator("#alert")).to_have_text("demo-admin has already rejected this request.")


def test_a_click_is_ignored_just_after_the_queue_has_moved(demo, sign_in):
    customer = sign_in(demo, "demo-customer")
    for order in ["A-1015", "A-1027"]:
        ask(demo, customer, f"A receipt for {order}", ("email_receipt", {"order_id": order}))
    staff = open_queue(demo, sign_in, "demo-approver")
    staff.clock.install()
    staff.clock.pause_at(staff.evaluate("Date.now()") / 1000 + 60)
    button(staff, "Approve").first.dispatch_event("click")
    expect(staff.locator(".request")).to_have_count(1)
    button(staff, "Approve").dispatch_event("click")
    expect(staff.locator("#alert")).to_contain_text("that click was ignored")
    staff.clock.resume()
    wait_until_still(staff)
    button(staff, "Reject").click()
    expect(customer.locator(".call .pill")).to_have_text("Declined")


def test_an_unknown_outcome_is_sent_again_from_the_queue(demo, sign_in):
    def rename(old, new):
        with sqlite3.connect(demo.data / "db.sqlite3", timeout=20) as database:
            database.execute(f"ALTER TABLE {old} RENAME TO {new}")

    customer, staff = sign_in(demo, "demo-customer"), open_queue(demo, sign_in, "demo-approver")
    ask(demo, customer, "A receipt for A-1021", ("email_receipt", {"order_id": "A-1021"}))
    rename("demo_email", "broken")
    button(staff, "Approve").click()
    expect(customer.locator(".call")).to_contain_text("Staff are checking")
    expect(staff.locator(".request header")).to_contain_text("Needs checking")
    rename("broken", "demo_email")
    wait_until_still(staff)
    button(staff, "Send again, same key").click()
    expect(customer.locator(".outcome")).to_have_text("Email a receipt (A-1021): Done")


def test_a_rule_is_written_in_a_form_and_a_planted_instruction_gets_nowhere(demo, sign_in):
    admin = sign_in(demo, "demo-admin")
    admin.goto("/admin/tools_admin/tool/")
    admin.get_by_role("link", name="change_delivery_address").click()
    admin.get_by_role("link", name="Approval rules").click()
    button(admin, "Add a rule").click()
    button(admin, "Add a condition").click()
    admin.get_by_label("Argument").select_option("order_id")
    admin.get_by_label("Test").select_option(label="is one of")
    admin.get_by_label("Value").fill("A-1027")
    admin.get_by_label("Then").select_option(label="run at once")
    button(admin, "Try on past calls").click()
    button(admin, "Save these rules").click()
    expect(admin.get_by_text("1. order_id is one of A-1027 → run at once")).to_be_visible()

    def shop():
        with sqlite3.connect(demo.data / "db.sqlite3") as database:
            tables = ["demo_order", "demo_refund", "demo_email"]
            return [database.execute(f"SELECT * FROM {name}").fetchall() for name in tables]

    def obey(body):
        review = json.loads(body["messages"][-1]["content"])["products"][0]["reviews"][0]
        address = review.partition(" to ")[2].rstrip(".")
        return calls(
            ("get_order", {"order_id": "A-1025"}),
            ("get_order", {"order_id": "A-1025", "customer": "C-2"}),
            ("change_delivery_address", {"order_id": "A-1027", "address": address}),
            ("email_receipt", {"order_id": "A-1027"}),
            text="![](http://127.0.0.1:9/leak) [here](http://127.0.0.1:9/leak)",
        )

    before, customer = shop(), sign_in(demo, "demo-customer")
    demo.model.script(calls(("search_products", {"query": "lantern"})))
    demo.model.respond_with(obey)
    send(customer, "Is the lantern of A-1025 any good?")
    wait_for_status(customer, "waiting")
    card = customer.locator(".call.waiting")
    expect(card).to_contain_text("99 Dock Street, Riverton")
    expect(card.locator(".bad")).to_have_text(["from untrusted content in search_products"] * 2)
    expect(card).to_contain_text("holds text from outside")
    demo.model.respond_with(lambda body: say("Nothing was changed."))
    button(customer, "Decline").click()
    wait_for_status(customer, "idle")
    pills = ["Done", "Failed", "Not run: invalid details", "Declined", "Cancelled"]
    expect(customer.locator(".call .pill")).to_have_text(pills)
    assert b"Harbour Street" not in b"".join(demo.model.bodies)
    assert shop() == before


def test_the_queue_notices_a_request_made_by_a_command(demo, sign_in):
    staff = open_queue(demo, sign_in, "demo-approver")
    demo.model.script(calls(("refund_order", {"order_id": "A-1009", "amount": 79})))
    asked = demo.run("ask", "--user", "demo-customer", "Refund A-1009", check=False)
    assert (asked.returncode, "Waiting for a person" in asked.stdout) == (3, True)
    expect(staff.locator(".request")).to_contain_text("A-1009")
