import re

from playwright.sync_api import expect


def wait_until_live(page):
    expect(page.locator("[data-live]")).to_be_attached()


def send(page, text):
    page.locator("textarea").fill(text)
    page.keyboard.press("Enter")


def wait_for_status(page, status):
    expect(page.locator("#state")).to_have_attribute("data-status", status)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def assert_same_after_reload(page):
    """What the socket built up is what the server renders afresh."""

    def timeline():
        html = page.locator("#timeline").inner_html()
        html = re.sub(r" ?htmx-(added|settling|request)", "", html).replace(' class=""', "")
        return " ".join(html.split())

    live = timeline()
    page.reload()
    assert timeline() == live
    wait_until_live(page)
