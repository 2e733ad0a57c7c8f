"""A hand-off from end to end, with the customer's page and staff's side by side."""

import re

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


def test_a_person_takes_over_makes_a_call_and_hands_back(demo, sign_in):
    customer, staff = sign_in(demo, "demo-customer"), sign_in(demo, "demo-approver")
    staff.goto("/admin/inbox/")
    wait_until_live(staff)
    customer.goto("/")
    demo.model.script(calls(("get_order", {"order_id": "A-1021"})), say("It was **delivered**."))
    send(customer, "My kettle from A-1021 has a dent")
    wait_for_status(customer, "idle")
    button(customer, "Talk to a person").click()
    expect(customer.locator("#items")).to_contain_text("a person will join you")

    expect(staff).to_have_title(re.compile(r"^\(1\) Inbox"))
    expect(staff.locator("#rows time")).to_have_text(re.compile(r"^\d+ sec"))
    assert_accessible(staff)
    staff.get_by_role("link", name="has a dent").click()
    wait_until_live(staff)
    reply, note = staff.locator("#reply textarea"), staff.locator("#note textarea")
    reply.fill("Sorry about the dent.")
    reply.press("Enter")
    expect(staff.locator("#alert")).to_have_text("Take this conversation first.")
    staff.reload()
    wait_until_live(staff)
    button(staff, "Take").dblclick(delay=150)
    expect(staff.locator("#controls")).to_contain_text("You have this conversation.")
    # It arrives, but the answer is lost.
    staff.route("**/reply/", lambda route: route.fetch() and route.abort(), times=1)
    reply.press("Enter")
    expect(staff.locator("#failure")).to_be_visible()
    reply.press("Enter")
    reply.press("Enter")
    expect(reply).to_have_value("")
    expect(staff).to_have_title(re.compile("^My kettle"))
    staff.get_by_role("radio", name="Note").check()
    note.fill("Second dent this year.")
    note.press("Enter")
    expect(staff.locator(".staff-note")).to_contain_text("Second dent")

    staff.get_by_text("Make a call for the customer").click()
    staff.get_by_label("Tool").select_option(label="Refund an order")
    staff.get_by_label("Order id").fill("A-1021")
    staff.get_by_label("Amount").fill("ten")
    button(staff, "Make the call").click()
    expect(staff.locator("#call-alert")).to_contain_text("amount")
    assert_accessible(staff)
    staff.get_by_label("Amount").fill("10")
    button(staff, "Make the call").dblclick()
    expect(staff.locator("#items")).to_contain_text("Waiting for the customer")
    expect(staff.get_by_label("Amount")).to_have_count(0)
    expect(customer.locator(".call.yours")).to_contain_text("demo-approver asked for this")
    button(customer, "Confirm").click()
    expect(staff.locator(".message.outcome")).to_contain_text("Done")
    send(customer, "Thank you. Is that all?")
    expect(staff.locator("#items")).to_contain_text("Is that all?")

    demo.model.script(say("That is all."))
    button(staff, "Hand back to the assistant").click()
    for page in (customer, staff):
        expect(page.locator("#items")).to_contain_text("That is all.")
        expect(page.locator(".working")).to_have_count(0)
        assert_same_after_reload(page)
        expect(page.get_by_text("Sorry about the dent.")).to_have_count(1)
    assert "Second dent" not in customer.content() + str(demo.model.requests)
    assert all(one in str(demo.model.requests[-1]) for one in ["Sorry about", "$10.00"])
    expect(staff.locator(".call-card")).to_have_count(2)
