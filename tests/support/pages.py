import re
from difflib import unified_diff

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect


def wait_until_live(page):
    expect(page.locator("[data-live=current]")).to_be_attached()


def send(page, text):
    page.locator("#text").fill(text)
    page.locator("#text").press("Control+Enter")  # On a phone, Enter alone breaks the line.


def wait_for_status(page, status):
    expect(page.locator("#state")).to_have_attribute("data-status", status)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def assert_same_after_reload(page):
    """What the socket built up is what the server renders afresh."""

    def timeline():
        html = page.locator("#timeline").inner_html()
        html = re.sub(r" ?htmx-(added|settling|request)", "", html).replace(' class=""', "")
        # The page tells the server that it has read an answer a moment after showing it.
        return " ".join(html.replace(' data-unread=""', "").split())

    live = timeline()
    page.reload()
    fresh = timeline()
    assert fresh == live, "\n".join(unified_diff(live.split(), fresh.split(), "live", "fresh"))
    wait_until_live(page)


def barriers(page):
    """The serious and critical problems that axe finds on the page as it now looks."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(Axe().axe_script)
    # Colours are judged where they end up, not halfway through a transition.
    found = page.evaluate("""async () => {
        for (const animation of document.getAnimations()) {
            if (animation.effect.getComputedTiming().endTime !== Infinity) animation.finish();
        }
        const options = {resultTypes: ["violations"], preload: false};
        return (await axe.run(document, options)).violations;
    }""")
    return [
        f"{rule['id']}: {node['html'][:200]} {' '.join(node['failureSummary'].split())[:300]}"
        for rule in found
        for node in rule["nodes"]
        if node["impact"] in {"serious", "critical"}
    ]


def assert_accessible(page):
    found = barriers(page)
    assert not found, "\n".join([page.url, *found])
