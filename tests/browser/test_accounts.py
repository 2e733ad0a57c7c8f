"""The account pages in a browser, and what they do to open sockets."""

import re

import httpx2
import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from tests.support.accounts import PASSWORD, code_for, identity_provider, link_in
from tests.support.pages import button
from tests.support.scripted import ScriptedModel
from tests.support.site import QUICK_PASSWORDS, Site

pytestmark = pytest.mark.slow
POLICY = "default-src 'self'; form-action 'self'"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with ScriptedModel() as model, identity_provider() as provider:
        variables = {
            "AGENTSITE_OIDC_ISSUER": provider.url,
            "AGENTSITE_OIDC_CLIENT_ID": "agentsite",
            "AGENTSITE_OIDC_CLIENT_SECRET": "secret",
            "AGENTSITE_OIDC_NAME": "Example ID",
            **QUICK_PASSWORDS,
        }
        with Site(tmp_path_factory.mktemp("site"), model.url, **variables) as site:
            site.provider = provider
            yield site.start("--demo")
            assert "Traceback" not in site.all_output


def press(page, name):
    with page.expect_navigation():
        button(page, name).click()


def set_password(page, link):
    page.goto(link)
    for field in page.locator("[type=password]").all():
        field.fill(PASSWORD)
    press(page, "Save and sign in")


def check(page, part="html"):
    """Fit for a strict policy, a phone and a screen reader, in either theme."""
    assert (
        page.locator(part).locator("script:not([src]), style, [style]:not([style=''])").count() == 0
    )
    for scheme, width in [("light", 1280), ("dark", 360)]:
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        found = Axe().run(page, context=part).response["violations"]
        assert [one for one in found if one["impact"] in {"serious", "critical"}] == []
    page.set_viewport_size({"width": 1280, "height": 800})


def test_from_an_invitation_to_two_step_sign_in(site, sign_in):
    page = sign_in(site, "demo-admin")
    page.goto("/admin/tools_admin/user/")
    page.get_by_role("link", name="Invite someone").click()
    page.get_by_label("Username").fill("invited")
    page.get_by_label("Attributes").fill("customer_id=7")
    check(page, ".stack")
    press(page, "Invite")
    check(page, ".stack")
    link = page.locator("pre").inner_text()
    page.get_by_role("link", name="Open the user").click()
    page.get_by_role("link", name="Sign-in and tokens").click()
    expect(page.get_by_text("No password has been set yet.")).to_be_visible()
    check(page, ".stack")

    page.context.clear_cookies()
    for path in ["/accounts/login/", "/accounts/reset/", link]:
        page.goto(path)
        check(page)
    set_password(page, link)
    page.goto("/accounts/me/password/")
    check(page)
    page.goto("/accounts/me/two-step/")
    check(page)
    page.locator("[name=code]").fill(code_for(page.locator(".secret").inner_text()))
    press(page, "Turn on")
    check(page)
    recovery_code = page.locator(".codes").inner_text().split()[0]

    page.goto("/accounts/me/")
    page.get_by_label("Name of a new token").fill("Nightly report")
    press(page, "Create a token")
    bearer = {"Authorization": f"Bearer {page.locator('.secret').inner_text()}"}
    assert httpx2.get(f"{site.url}/api/approvals", headers=bearer).status_code == 200
    check(page)
    press(page, "Sign out")
    page.get_by_label("Username").fill("invited")
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Sign in")
    check(page)
    page.get_by_label("Code").fill(recovery_code)
    press(page, "Sign in")
    page.goto("/accounts/me/")
    press(page, "Русский")
    expect(page.get_by_text("Осталось резервных кодов: 9.")).to_be_visible()
    check(page)


def test_the_provider_is_reached_under_a_strict_policy(site, chromium):
    def with_policy(route):
        response = route.fetch()
        route.fulfill(
            response=response, headers=response.headers | {"content-security-policy": POLICY}
        )

    site.provider.knows("one", email="one@example.com", email_verified=True)
    with chromium.new_context(base_url=site.url) as browser:
        # The provider's own page would fetch a style sheet from a CDN.
        browser.route(re.compile("^https:"), lambda route: route.abort())
        browser.route(re.compile("/accounts/login/"), with_policy)
        page = browser.new_page()
        page.goto("/accounts/login/?next=/accounts/me/")
        with page.expect_navigation():
            page.get_by_role("link", name="Continue with Example ID").click()
        page.goto(site.provider.answer(page.url, sub="one"))
        expect(page.get_by_text("one@example.com")).to_be_visible()
        check(page)


@pytest.mark.parametrize("ending", ["sign-out", "password", "deactivation"])
def test_ending_access_closes_a_silent_socket(site, sign_in, chromium, ending):
    output = site.run("adduser", ending, "--group", "Demo customers", "--token").stdout
    bearer = {"Authorization": f"Bearer {output.split()[-1]}"}
    made = httpx2.post(f"{site.url}/api/conversations", json={"agent": "demo-shop"}, headers=bearer)
    with chromium.new_context(base_url=site.url) as browser:
        set_password(page := browser.new_page(), link_in(output))
        cookie = "; ".join(f"{one['name']}={one['value']}" for one in browser.cookies())
        url = f"ws://127.0.0.1:{site.port}/ws/chat/{made.json()['id']}/"
        with connect(
            url, origin=site.url, additional_headers={"Cookie": cookie}, proxy=None
        ) as socket:
            socket.recv(20)
            if ending == "sign-out":
                page.goto("/accounts/me/")
                press(page, "Sign out")
            elif ending == "password":
                page.goto("/accounts/me/password/")
                for field in page.locator("[type=password]").all():
                    field.fill("a newer long phrase")
                page.locator("[name=oldpassword]").fill(PASSWORD)
                press(page, "Save")
            else:
                console = sign_in(site, "demo-admin")
                console.goto(f"/admin/tools_admin/user/?q={ending}")
                console.get_by_role("link", name=ending, exact=True).click()
                console.locator("[name=is_active]").uncheck()
                press(console, "Save")
            with pytest.raises(ConnectionClosed, match="4403"):
                socket.recv(20)
