"""Deleting a conversation and erasing a person, on a phone."""

import sqlite3

from playwright.sync_api import expect

from tests.support.pages import assert_accessible, button
from tests.support.scripted import say

PHONE = {"width": 390, "height": 800}


def test_a_person_is_erased_by_a_double_click_while_their_chat_is_open(demo, sign_in):
    customer = sign_in(demo, "demo-customer", viewport=PHONE)
    demo.model.script(say("I am sorry to hear that."))
    customer.get_by_role("textbox").last.fill("My divorce is final")
    customer.keyboard.press("Enter")
    expect(customer.get_by_text("I am sorry to hear that.").first).to_be_visible()
    customer.evaluate("document.querySelector('#delete').showModal()")
    expect(customer.locator("#delete")).to_contain_text("keeps the messages and actions")

    admin = sign_in(demo, "demo-admin", viewport=PHONE)
    admin.goto("/admin/audit/turn/1/")
    button(admin, "Use this conversation for fine-tuning").click()
    expect(button(admin, "Stop using this conversation for fine-tuning")).to_be_visible()
    admin.get_by_role("link", name="Save as scenario").click()
    button(admin, "Save").click()
    expect(admin.get_by_text("The scenario is saved.")).to_be_visible()

    admin.goto("/admin/tools_admin/user/?q=demo-customer")
    admin.get_by_role("link", name="demo-customer").first.click()
    admin.goto(admin.locator("a", has_text="Erase this person").first.get_attribute("href"))
    expect(admin.get_by_role("link", name="Turn 1")).to_be_visible()
    assert_accessible(admin)
    assert admin.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    admin.get_by_label("Type their username").fill("demo-customer")
    # The second press comes while the first is being answered.
    button(admin, "Erase this person").evaluate(
        "button => { button.click(); setTimeout(() => button.click(), 30) }"
    )
    expect(admin.get_by_text("This person has been erased.")).to_be_visible()
    admin.reload()
    expect(admin.get_by_text("This person has been erased.")).to_be_visible()

    customer.reload()
    assert "/login/" in customer.url
    with sqlite3.connect(demo.data / "db.sqlite3") as database:
        dump = "\n".join(database.iterdump())
    assert ("divorce" in dump, "demo-customer" in dump, dump.count("'user.erased'")) == (
        False,
        False,
        1,
    )
    demo.run("audit", "verify")
