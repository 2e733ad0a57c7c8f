from playwright.sync_api import expect

from tests.support.pages import (
    assert_same_after_reload,
    button,
    send,
    wait_for_status,
    wait_until_live,
)
from tests.support.scripted import calls, say


def test_an_order_a_refund_its_approval_and_the_audit_log(each_site, model, sign_in):
    site = each_site.start("--demo")
    customer, approver = sign_in(site, "demo-customer"), sign_in(site, "demo-approver")
    expect(approver.get_by_text("Nothing is waiting for you")).to_be_visible()
    wait_until_live(approver)

    model.script(calls(("get_order", {"order_id": "A-1024"})), say("It has ", "**shipped**."))
    send(customer, "Where is my order A-1024?")
    expect(customer.locator(".assistant strong")).to_have_text("shipped")
    expect(customer.locator(".call .pill")).to_have_text("Done")
    expect(customer.locator(".past a")).to_have_text("Where is my order A-1024?")
    assert "Springfield depot" in model.requests[-1]["messages"][-1]["content"]

    model.script(
        calls(("refund_order", {"order_id": "A-1021", "amount": 49})),
        say("You have been refunded."),
    )
    wait_for_status(customer, "idle")
    send(customer, "Refund A-1021, please")
    expect(customer.get_by_text("Waiting for staff")).to_be_visible()
    expect(customer.locator("#text")).to_have_value("")
    expect(approver.locator(".request")).to_contain_text("A-1021")
    button(approver, "Approve").click()
    expect(approver.get_by_text("Nothing is waiting for you")).to_be_visible()
    expect(customer.locator(".assistant").last).to_have_text("You have been refunded.")
    assert "$49.00" in model.requests[-1]["messages"][-1]["content"]
    wait_for_status(customer, "idle")
    assert_same_after_reload(customer)

    approver.get_by_role("link", name="Audit log").click()
    rows = approver.locator("#events tr")
    expect(rows.filter(has_text="Where is my order A-1024?")).to_contain_text("demo-customer")
    expect(rows.filter(has_text="approval.approved")).to_contain_text("demo-approver")
    expect(rows.filter(has_text="call.ended")).to_contain_text(["refund_order", "get_order"])
    approver.get_by_role("link", name="call.ended").first.click()
    expect(approver.locator(".json")).to_contain_text('"refunded": "$49.00"')
    approver.get_by_role("link", name="Trace").click()
    approver.get_by_text("The exact request").last.click()
    expect(approver.locator("details[open] .json")).to_contain_text('"name": "refund_order"')
    assert "Traceback" not in site.all_output
