"""What only a browser shows of forms: double clicks, reloads and scrolling."""

import pytest
from playwright.sync_api import expect

from tests.support.pages import button

pytestmark = pytest.mark.slow


def test_a_double_click_and_a_reload_are_one_action(demo, sign_in):
    page = sign_in(demo, "demo-admin")
    page.goto("/admin/people/invite/")
    page.get_by_label("Username").fill("anna")
    # Past the page's own guard. The browser gives up the first request for the second.
    twice = "({form}) => { form.submit(); setTimeout(() => form.submit(), 20) }"
    button(page, "Invite").evaluate(twice)
    link = page.locator("pre").inner_text()
    page.reload()
    expect(page.locator("pre")).to_have_text(link)
    # The second half of a double click, which the page before was too quick for.
    page.get_by_role("link", name="Invite someone").hover()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    page.reload()
    expect(page.locator("pre")).to_have_text(link)


def test_the_page_moves_to_a_new_rule_and_to_an_error(demo, sign_in):
    page = sign_in(demo, "demo-admin", viewport={"width": 390, "height": 600})
    page.goto("/admin/tools_admin/tool/?q=refund_order")
    page.get_by_role("link", name="refund_order").click()
    page.get_by_label("Timeout").fill("0")
    with page.expect_navigation():
        button(page, "Save draft").click()
    expect(page.get_by_text("Input should be greater than 0").first).to_be_in_viewport()
    expect(page.get_by_label("Timeout")).to_be_focused()
    page.reload()
    expect(page.get_by_label("Timeout")).not_to_have_value("0")
    page.goto(f"{page.url}rules/")
    with page.expect_navigation():
        button(page, "Add a rule").click()
    expect(page.locator(".rule header").last).to_be_in_viewport()
