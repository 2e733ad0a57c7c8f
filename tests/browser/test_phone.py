"""The chat on a small touch screen."""

import threading

import pytest
from playwright.sync_api import expect

from tests.support.pages import assert_same_after_reload, button, wait_for_status, wait_until_live
from tests.support.scripted import calls, say

pytestmark = pytest.mark.slow
PHONE = {"viewport": {"width": 320, "height": 640}, "has_touch": True, "is_mobile": True}
TOO_SMALL = """all => all.filter((one) => {
    const { width, height } = one.getBoundingClientRect();
    return one.checkVisibility() && Math.min(width, height) < 44;
}).map((one) => one.outerHTML)"""
BROKEN_WORDS = """all => all.flatMap(({ firstChild: text }) => {
    const range = new Range();
    return [...text.data.matchAll(/\\w+/g)].filter(({ 0: word, index }) => {
        range.setStart(text, index);
        range.setEnd(text, index + word.length);
        return range.getClientRects().length > 1;
    });
})"""


def test_lines_targets_nested_results_and_the_focus_after_stop(demo, sign_in):
    page = sign_in(demo, "demo-customer", **PHONE)
    demo.model.script(calls(("list_orders", {})), say("See www.example.com", threading.Event()))
    page.locator("#text").press_sequentially("My\norders")
    button(page, "Send").tap()
    expect(page.locator("#draft a")).to_have_attribute("href", "https://www.example.com")
    assert page.locator(".user").text_content() == "My\norders"
    wait_until_live(page)
    button(page, "Stop").tap()
    wait_for_status(page, "idle")
    expect(page.locator(".scroller")).to_be_focused()
    assert_same_after_reload(page)

    page.locator(".call summary").tap()
    expect(page.get_by_text("Trail backpack")).to_be_visible()
    assert page.locator(".result :is(dt, bdi)").evaluate_all(BROKEN_WORDS) == []
    assert page.locator("main :is(button, summary, textarea)").evaluate_all(TOO_SMALL) == []
