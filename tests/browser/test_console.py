"""The console, with data in it, as a keyboard, a screen reader and a phone meet it."""

import json
import re
import sqlite3

import pytest
from playwright.sync_api import expect

from tests.support.pages import assert_accessible, barriers, button
from tests.support.scripted import calls, say

PLANTED = "<i class=planted x-init=planted()>x</i>"
DESKTOP, PHONE = {"width": 1280, "height": 800}, {"width": 390, "height": 800}
DOCUMENT = {
    "openapi": "3.0.0",
    "info": {"title": PLANTED},
    "paths": {f"/{name}": {"get": {"summary": PLANTED}} for name in ["pets", "toys"]},
}


def have_a_conversation(site):
    """The user, the model and a tool each write markup, and a request is left waiting."""
    with sqlite3.connect(site.data / "db.sqlite3", timeout=20) as database:
        database.execute("UPDATE demo_product SET name = name || ?", [PLANTED])
        # A few are enough to fill the gate's page.
        database.execute("DELETE FROM chat_scenario WHERE id > 3")
    options = ["--group", "Demo customers", "--attr", "customer_id=C-1"]
    customer = site.add_user("mallory", *options)
    site.model.script(
        calls(("get_order", {"order_id": "A-1021"}), ("get_order", {PLANTED: 1}), text=PLANTED),
        calls(("refund_order", {"order_id": "A-1021", "amount": 49})),
    )
    site.model.respond_with(lambda body: say(PLANTED))
    customer.wait_for(customer.say(f"Refund A-1021 {PLANTED}", "demo-shop"), "waiting")


def every_page(page, service):
    """Goes to each page in turn, and yields a name for it."""

    def visit(*paths):
        for path in paths:
            assert page.goto(f"/admin/{path}").ok
            yield path

    def follow(name):
        page.goto(page.get_by_role("link", name=name).first.evaluate("link => link.href"))

    def press(name):
        with page.expect_navigation():
            button(page, name).click()

    def each_tab():
        for tab in page.locator(".tabs a").evaluate_all("tabs => tabs.map(a => a.pathname)"):
            yield from visit(tab.removeprefix("/admin/"))

    page.goto("/admin/approvals/")
    page.get_by_text("Edit the details").click()
    page.locator(".preview").hover()
    expect(page.locator(".preview")).to_contain_text(PLANTED)
    expect(page.locator(".said").last).to_contain_text(PLANTED)
    yield "queue"
    follow("Trace")
    page.get_by_text("The exact request").last.click()
    expect(page.locator("details[open] .json")).to_contain_text(PLANTED)
    yield "trace"
    follow("message.sent")
    yield "event"
    yield from visit("", "audit/", "usage/")
    yield from visit("chat/budget/", "chat/budget/add/", "chat/budget/1/change/")

    yield from visit("tools_admin/source/", "catalog/source/new/")
    page.get_by_label("Name", exact=True).fill("pets")
    page.get_by_label("Address, such as").fill(service.url)
    press("Save")
    file = {"name": "a.json", "mimeType": "text/plain", "buffer": json.dumps(DOCUMENT).encode()}
    page.get_by_label("An OpenAPI document").set_input_files(file)
    press("Read the document")
    page.get_by_label("GET /pets").check()
    press("Import the ticked ones")
    expect(page.locator("#review")).to_contain_text("get_pets")
    yield "source"

    yield from visit("tools_admin/tool/")
    button(page, "Filters").click()
    yield "filters"
    page.keyboard.press("Escape")
    follow("refund_order")
    page.locator("[name=description]").fill(PLANTED)
    press("Save draft")
    editor = page.url
    yield from each_tab()
    page.goto(f"{editor}rules/")
    press("Try on past calls")
    yield "rules tried"
    page.goto(f"{editor}gate/")
    press("Run the scenarios")
    expect(page.locator(".outcomes")).to_be_visible()
    yield "gate"
    page.goto("/admin/catalog/tool/new/")
    press("Create")
    yield "refused tool"

    yield from visit("tools_admin/agent/")
    follow("demo-shop")
    yield from each_tab()

    yield from visit("scenarios/", "scenarios/1/")
    press("Run it as saved")
    page.locator(".outcomes").wait_for()
    page.locator(".outcomes details").evaluate("row => row.open = true")
    expect(page.locator(".attempt")).to_contain_text(PLANTED)
    yield "run"

    yield from visit("websites/new/")
    page.get_by_label("Name in the snippet").fill("bakery")
    page.get_by_label("demo-shop").check()
    page.get_by_label("Name that people see").fill(PLANTED)
    press("Create")
    yield "website"
    yield from visit("websites/", "models/")
    follow("Ollama")
    yield "model"
    yield from visit("catalog/rights/", "catalog/rights/?who=user")
    page.get_by_label("Why? mallory: refund_order").click()
    expect(page.locator("#why")).to_contain_text("mallory can call")
    yield "why"
    yield from visit("tools_admin/user/", "tools_admin/user/add/", "tools_admin/user/1/change/")
    yield from visit("tools_admin/user/1/password/", "auth/group/", "auth/group/1/change/")
    yield from visit("auth/group/add/")
    button(page, "demo-admin").click()
    yield "account menu"
    assert page.goto("/admin/nothing/here/").status == 404
    yield "not found"


def faults(page):
    """Both themes and both widths are seen, in two looks."""
    if page.locator(".planted").count():
        yield "text became markup"
    for theme, size in [("dark", PHONE), ("light", DESKTOP)]:
        page.set_viewport_size(size)
        page.emulate_media(color_scheme=theme)
        # Unfold reads the system's theme only as a page loads.
        page.locator("html").evaluate(
            "(html, on) => html.classList.toggle('dark', on)", theme == "dark"
        )
        yield from (f"{theme}: {barrier}" for barrier in barriers(page))
        if page.evaluate("document.documentElement.scrollWidth") > size["width"]:
            yield f"it scrolls sideways at {size['width']} px"


@pytest.mark.slow
def test_every_page_is_accessible_fits_a_phone_and_keeps_text_as_text(demo, service, sign_in):
    have_a_conversation(demo)
    page = sign_in(demo, "demo-admin", viewport=DESKTOP)
    found = [f"{name}: {fault}" for name in every_page(page, service) for fault in faults(page)]
    assert not found, "\n".join(found)


def test_the_menus_work_by_keyboard(demo, sign_in):
    page = sign_in(demo, "demo-admin", viewport=PHONE)
    page.goto("/admin/tools_admin/tool/")
    button(page, "Filters").press("Enter")
    expect(page.locator("#changelist-filter a").first).to_be_focused()
    page.keyboard.press("Escape")
    expect(button(page, "Filters")).to_be_focused()

    button(page, "Menu").press("Enter")
    expect(button(page, "Close the menu")).to_be_focused()
    button(page, "demo-admin").press("Enter")
    button(page, "Dark").press("Enter")
    expect(page.locator("html")).to_have_class(re.compile("dark"))
    assert_accessible(page)
    button(page, "Русский").press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("Инструменты")
    expect(page.get_by_placeholder("Поиск")).to_be_visible()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#content")).to_be_focused()


def test_the_api_reference_works_under_the_policy(demo, sign_in):
    page = sign_in(demo, "demo-admin")
    page.goto("/api/docs")
    page.locator(".opblock-summary-control").first.click()
    button(page, "Try it out").click()
    button(page, "Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text("401")
