import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import needs
from tests.support.scripted import ScriptedModel
from tests.support.site import QUICK_PASSWORDS, Site

expect.set_options(timeout=20_000)

# The address bar's pop-ups are pages, and drawing them for each window takes most of its CPU.
OFF = ["WebUIOmniboxPopup", "WebUIOmniboxAimPopup"]
# Our list replaces Playwright's. These of its own call other hosts, or get in the way of a test.
OFF += ["NetworkTimeServiceQuerying", "OptimizationHints", "PreconnectToSearch", "AimEnabled"]
OFF += ["HttpsUpgrades", "HttpsFirstBalancedModeAutoEnable", "MediaRouter", "PaintHolding"]
OFF += ["AvoidUnnecessaryBeforeUnloadCheckSync", "DestroyProfileOnBrowserClose", "LensOverlay"]
OFF += ["ThirdPartyStoragePartitioning"]

# Thrown, so that it is reported like any other error of the page.
REPORT_VIOLATIONS = """document.addEventListener("securitypolicyviolation", (event) => {
    const place = `${location.pathname} (${event.sourceFile}:${event.lineNumber})`;
    throw new Error(`${event.effectiveDirective} refused ${event.blockedURI} on ${place}`);
})"""


@pytest.fixture(scope="module")
def chromium(request):
    """Chromium's headless shell if it is there, which shows a page for half the CPU."""
    names = ["chromium", "chromium-browser", "google-chrome"]
    if not request.node.get_closest_marker("whole_browser"):
        names.insert(0, "chromium-headless-shell")
    path = next(filter(None, map(shutil.which, names)), None) or needs.missing("needs Chromium")
    with sync_playwright() as playwright:
        options = ["--test-third-party-cookie-phaseout", f"--disable-features={','.join(OFF)}"]
        yield playwright.chromium.launch(executable_path=path, args=options)


@pytest.fixture
def sign_in(chromium):
    """Opens a browser of its own for a demo account.

    No page may err, break its Content-Security-Policy or call another host.
    """
    contexts, problems = [], []

    def sign_in(site, name, **options):
        contexts.append(chromium.new_context(base_url=site.url, **options))
        contexts[-1].add_init_script(REPORT_VIOLATIONS)
        contexts[-1].on("weberror", lambda error: problems.append(str(error.error)))
        contexts[-1].on("request", lambda r: r.url.startswith(site.url) or problems.append(r.url))
        page = contexts[-1].new_page()
        # A sign-in is reused while it lasts, which saves two pages.
        contexts[-1].add_cookies(site.cookies.get(name, []))
        page.goto("/accounts/")
        if "/login/" in page.url:
            page.locator("[name=username]").fill(name)
            page.locator("[name=password]").fill(site.demo_password(name))
            with page.expect_navigation():
                page.keyboard.press("Enter")
            site.cookies[name] = contexts[-1].cookies()
        return page

    yield sign_in
    for context in contexts:
        context.close()
    assert problems == []


@pytest.fixture(scope="module")
def demo_site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    with (
        ScriptedModel() as model,
        Site(folder, model.url, AGENTSITE_MESSAGES_PER_MINUTE="1000", **QUICK_PASSWORDS) as site,
    ):
        site.model = model
        yield site.start("--demo")
        assert "Traceback" not in site.all_output


@pytest.fixture
def demo(demo_site):
    """One site for a file's tests, with a fresh script for each."""
    demo_site.model.reset()
    yield demo_site
    assert demo_site.model.violations == []
