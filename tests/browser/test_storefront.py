from playwright.sync_api import expect

from agentsite.demo.load import SHOPPER
from tests.support.pages import assert_accessible, button, wait_until_live
from tests.support.scripted import calls, say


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
