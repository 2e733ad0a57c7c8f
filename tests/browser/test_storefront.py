from playwright.sync_api import expect

from agentsite.demo.load import SHOPPER, SUPPORT
from tests.support.pages import assert_accessible, button, wait_until_live
from tests.support.scripted import calls, fail, say


def test_a_customer_of_the_shop_is_refunded_without_leaving_it(demo, sign_in):
    assert demo.output.lstrip().startswith(f"The demo shop is at {demo.url}/shop/\n")
    # One browser for both, as in the README: the staff's cookies must not reach the chat.
    staff = sign_in(demo, "demo-approver")
    shop = staff.context.new_page()
    chat = shop.frame_locator("iframe")

    def send(text):
        chat.locator("#text").fill(text)
        chat.locator("#text").press("Enter")

    shop.goto("/shop/")
    shop.get_by_role("link", name="Sign in").click()
    shop.get_by_label("Password").fill(demo.demo_password(SHOPPER))
    button(shop, "Sign in").click()
    shop.get_by_role("link", name="Order A-1024").click()
    assert_accessible(shop)
    button(shop, "Get help with this order").click()
    wait_until_live(chat)
    demo.model.script(calls(("get_order", {"order_id": "A-1024"})), say("It has shipped."))
    send("Where is it?")
    expect(chat.locator(".assistant").last).to_have_text("It has shipped.")
    *_, question, _, result = demo.model.requests[-1]["messages"]
    assert "Order A-1024" in question["content"]
    assert "Springfield depot" in result["content"]

    shop.get_by_role("link", name="Your orders").click()
    shop.get_by_role("link", name="Order A-1021").click()
    wait_until_live(chat)
    expect(chat.locator(".user")).to_contain_text("Where is it?")
    refund = {"order_id": "A-1021", "amount": 49, "reason": "damaged"}
    demo.model.script(calls(("refund_order", refund)), say("You have been refunded."))
    send("I want a $49 refund for order A-1021, it arrived damaged")
    expect(chat.get_by_text("Waiting for staff")).to_be_visible()
    expect(staff.locator(".request")).to_contain_text("shop:C-1")
    button(staff, "Approve").click()
    expect(chat.locator(".assistant").last).to_have_text("You have been refunded.")
    shop.reload()
    expect(shop.locator("dt:text('Refunded') + dd")).to_have_text("$49.00")

    button(shop, "Sign out").click()
    button(shop, "Ask the assistant").click()
    wait_until_live(chat)
    assert "refund" not in " ".join(chat.locator(".past, .user").all_text_contents())


def test_a_visitor_whom_the_model_fails_talks_to_a_person(demo, sign_in):
    staff = demo.add_user("ann", "--staff", "--group", SUPPORT)
    shop = sign_in(demo, "demo-approver").context.new_page()
    chat = shop.frame_locator("iframe")
    shop.goto("/shop/")
    button(shop, "Ask the assistant").click()
    wait_until_live(chat)
    demo.model.script(fail(401, "No key."))
    chat.locator("#text").fill("Do you sell tents?")
    chat.locator("#text").press("Enter")
    # "Stop waiting" comes under the second click.
    chat.locator(".offer button").dblclick(delay=150)
    expect(chat.locator("#handoff")).to_contain_text("Waiting for a person")
    expect(button(chat, "Talk to a person")).to_have_count(0)

    button(chat, "Close").click()
    shop.reload()
    shop.evaluate("void Agentsite.on('unread', (isUnread) => (window.isUnread = isUnread))")
    wait_until_live(chat)
    chat.locator("body").evaluate("() => { document.ariaNotify = null }")  # It leaves no trace.
    [waiting] = staff.get("/inbox")["items"]
    path = f"/conversations/{waiting['conversation']}"
    staff.post(f"{path}/take")
    staff.post(f"{path}/messages", text="<b>Yes</b>, **two**.")
    expect(shop.locator("#launcher")).to_have_class("unread")
    assert shop.evaluate("window.isUnread")
    shop.locator("#launcher").click()
    expect(chat.locator("#handoff")).to_have_text("You are talking to ann")
    expect(chat.locator(".message.staff")).to_have_text("<b>Yes</b>, **two**.")
    expect(chat.locator("#announcer p").last).to_have_text("ann: <b>Yes</b>, **two**.")
    chat.locator("#text").fill("Thank you")
    chat.locator("#text").press("Enter")
    expect(chat.locator(".user").last).to_have_text("Thank you")
    expect(chat.locator(".working, #stop, #state button, .edit:visible")).to_have_count(0)

    def shown():
        parts = chat.locator("#items > *, #handoff").all_text_contents()
        return [part.split() for part in parts]

    live = shown()
    shop.reload()
    wait_until_live(chat)
    assert shown() == live
    assert_accessible(shop.frames[1])
    demo.model.script(say("You are welcome."))
    staff.post(f"{path}/release")
    expect(chat.locator(".assistant").last).to_have_text("You are welcome.")
    expect(chat.locator("#handoff")).to_be_hidden()
