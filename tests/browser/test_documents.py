import json

from playwright.sync_api import expect

from tests.support.pages import assert_accessible, button, wait_until_live
from tests.support.scripted import calls, say


def test_an_uploaded_page_is_indexed_and_its_citation_opens_in_the_widget(demo, sign_in):
    def answer(body):
        if (last := body["messages"][-1])["role"] != "tool":
            return calls(("search_help", {"query": "engraving"}))
        return say("We do, for $5 ", json.loads(last["content"])["passages"][0]["cite"], ".")

    admin = sign_in(demo, "demo-admin")
    admin.goto("/admin/tools_admin/source/")
    admin.get_by_role("link", name="help", exact=True).click()
    page = {"name": "extras.md", "mimeType": "text/plain", "buffer": b"# Engraving\n\nIt costs $5."}
    admin.locator("#files").set_input_files([page | {"name": "logo.png"}, page])
    expect(admin.locator("#sent")).to_contain_text("logo.png: A picture has no text to search.")
    expect(admin.locator(".document .pill")).to_have_text(["Indexed"] * 7, timeout=60_000)
    admin.get_by_label("Question").fill("engravings")
    admin.get_by_label("Question").press("Enter")
    expect(admin.locator("#found")).to_contain_text("It costs $5.")
    assert_accessible(admin)

    shop = admin.context.new_page()
    chat = shop.frame_locator("iframe")
    shop.goto("/shop/")
    button(shop, "Ask the assistant").click()
    wait_until_live(chat)
    demo.model.respond_with(answer)
    chat.locator("#text").fill("Do you engrave?")
    chat.locator("#text").press("Enter")
    expect(chat.locator(".sources")).to_contain_text("Engraving · extras.md")
    expect(chat.locator(".passage")).to_be_hidden()
    button(chat, "Source 1").click()
    expect(chat.locator(".passage").get_by_text("It costs $5.")).to_be_visible()
    shop.keyboard.press("Escape")
    expect(chat.locator(".passage")).to_be_hidden()
    expect(chat.locator("#text")).to_be_visible()
