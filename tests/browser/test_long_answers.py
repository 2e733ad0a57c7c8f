import threading

from playwright.sync_api import expect

from tests.support.pages import assert_same_after_reload, send, wait_for_status
from tests.support.scripted import say


def test_an_answer_too_heavy_to_format_streams_and_fits_a_phone(demo, sign_in):
    page = sign_in(demo, "demo-customer", viewport={"width": 390, "height": 700})
    rest = threading.Event()
    rows = [f"| A-{number} | shipped | <b>12.50</b> |\n" for number in range(3000)]
    demo.model.script(say("|a|b|c|\n|-|-|-|\n", *rows, "So far.\n", rest, "The end."))
    send(page, "List everything")
    expect(page.locator("#draft")).to_contain_text("So far.")
    page.reload()
    expect(page.locator("#draft")).to_contain_text("So far.")
    rest.set()
    wait_for_status(page, "idle")
    shown = page.locator(".message.assistant").last.inner_text()
    assert shown.endswith("".join(rows) + "So far.\nThe end.")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert_same_after_reload(page)
