"""A website is set up in the console."""

import pytest
from playwright.sync_api import expect

from tests.support.pages import button


@pytest.mark.slow
def test_the_preview_follows_and_the_secret_survives_a_double_click(demo, sign_in):
    page = sign_in(demo, "demo-admin", permissions=["clipboard-read", "clipboard-write"])
    page.goto("/admin/websites/new/")
    page.get_by_label("Name in the snippet").fill("bakery")
    page.get_by_label("demo-shop").check()
    page.get_by_label("Name that people see").fill("Bakery help")
    page.get_by_label("Colour").fill("#ffcc00")
    expect(page.locator(".widget-top")).to_contain_text("Bakery help")
    expect(page.locator(".widget-top")).to_have_css("color", "rgb(0, 0, 0)")
    large = page.screenshot()
    assert len(large) > 32_768
    page.get_by_label("Logo:").set_input_files(
        {"name": "logo.png", "mimeType": "image/png", "buffer": large}
    )
    expect(page.locator(".widget-top img")).to_have_js_property("naturalWidth", 84)

    button(page, "Create").dblclick()
    secret = page.locator("#new-secret").inner_text()
    button(page.locator("#secret"), "Copy").click()
    expect(button(page, "Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == secret
    page.reload()
    assert secret not in page.content()
    expect(page.locator(".widget-top img")).to_be_visible()

    page.get_by_label("Greeting").fill("Not saved yet")
    page.get_by_text("Change the secret").click()
    button(page, "Rotate").dblclick()
    expect(page.locator("#new-secret")).not_to_have_text(secret)
    page.once("dialog", lambda dialog: dialog.accept())
    button(page, "Retire the old secret").click()
    expect(page.get_by_text("Change the secret")).to_be_visible()
    expect(page.get_by_label("Greeting")).to_have_value("Not saved yet")
