import pytest
from playwright.sync_api import expect

from tests.support import catalogs
from tests.support.pages import (
    assert_accessible,
    assert_same_after_reload,
    button,
    send,
    wait_for_status,
    wait_until_live,
)
from tests.support.scripted import calls, fail, say
from tests.support.service import Answer

pytestmark = pytest.mark.slow

PHONE = {"viewport": {"width": 390, "height": 844}, "has_touch": True}


def slow_down(page):
    conditions = {
        "offline": False,
        "latency": 150,
        "downloadThroughput": -1,
        "uploadThroughput": -1,
    }
    page.context.new_cdp_session(page).send("Network.emulateNetworkConditions", conditions)


def test_a_second_top_up_waits_on_a_card_that_follows_the_first(demo, sign_in, service):
    text, number = {"type": "string"}, {"type": "number"}
    tool = catalogs.tool("top_up", "write", "POST", "/top-ups", invoice=text, amount=number)
    tool["parameters"]["properties"]["note"] = text
    customers = {"grants": ["group:Demo customers"]}
    demo.import_catalog(
        {
            "sources": [{"name": "shop", "base_url": service.url}],
            "tools": [tool | {"rules": [{"then": "run"}]} | customers],
            "agents": [{"name": "demo-shop", "tools": ["top_up"]} | customers],
        }
    )
    service.answer = lambda request: Answer({"error": "Ledger timeout after commit"}, 500)
    demo.model.script(
        calls(("top_up", '{"invoice": "I-1", "amount": 12.50, "note": "x"}')),
        calls(("top_up", '{"invoice": "I-1", "amount": 12.50}')),
    )
    demo.model.respond_with(lambda body: say("That is settled."))
    customer, staff = sign_in(demo, "demo-customer", **PHONE), sign_in(demo, "demo-approver")
    customer.goto("/")
    send(customer, "Top up I-1 by 12.50")
    wait_for_status(customer, "waiting")
    expect(customer.locator(".repeat")).to_contain_text("may have gone through")
    expect(customer.locator(".repeat li")).to_have_text(["Note: x → not given"])
    assert_accessible(customer)

    staff.goto("/admin/approvals/")
    wait_until_live(staff)
    expect(staff.locator(".request")).to_contain_text("Ledger timeout after commit")
    button(staff, "It happened").dblclick()
    expect(customer.locator(".repeat")).to_contain_text("An earlier request like it went through")
    assert_same_after_reload(customer)
    assert len(service.ledger) == 1

    service.answer = lambda request: {"ok": True}
    slow_down(customer)
    button(customer, "Confirm").dblclick()
    wait_for_status(customer, "idle")
    assert [b'"amount": 12.50' in one.raw_body for one in service.ledger] == [True, True]


def test_an_answer_comes_back_when_writing_it_again_fails(demo, sign_in):
    demo.model.script(say("The good answer."), fail(400, "No."), say("A better one."))
    page = sign_in(demo, "demo-customer", **PHONE)
    page.goto("/")
    send(page, "Hello")
    wait_for_status(page, "idle")
    wait_until_live(page)
    slow_down(page)
    button(page, "Write it again").click()
    wait_for_status(page, "failed")
    expect(page.locator(".assistant")).to_have_text(["The good answer."])
    assert_same_after_reload(page)
    button(page, "Retry").dblclick()
    expect(page.locator(".message")).to_have_text(["Hello", "A better one."])
