"""Files at a real site: in the chat and the widget, and at the server's door."""

import re
import socket
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.browser.conftest import REPORT_VIOLATIONS
from tests.support import attaching, catalogs
from tests.support.accounts import PASSWORD, link_in
from tests.support.host import SECRET, Host
from tests.support.pages import assert_accessible, button, wait_for_status, wait_until_live
from tests.support.scripted import ScriptedModel, say
from tests.support.site import Site
from tests.support.visitor import Visitor

UPLOADS = re.compile("/files/$")
PHOTO = {"name": "damage.jpg", "mimeType": "image/jpeg", "buffer": attaching.picture()}
PROGRAM = {
    "name": "setup.exe",
    "mimeType": "application/octet-stream",
    "buffer": attaching.NOT_TEXT,
}
# Long enough for the server to ask about it before reading it.
NOTES = {"name": "счёт.txt", "mimeType": "text/plain", "buffer": b"Two plates\n" * 10_000}
GIVE = """(element, how) => {
    const held = new DataTransfer();
    held.items.add(new File(["Text"], `${how}.txt`));
    const Kind = how === "drop" ? DragEvent : ClipboardEvent;
    const facts = { bubbles: true, dataTransfer: held, clipboardData: held };
    element.dispatchEvent(new Kind(how, facts));
}"""


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with ScriptedModel() as model:
        site = Site(tmp_path_factory.mktemp("site"), model.url, SHOP_SECRET=SECRET)
        with site, Host(site.start().url) as host:
            website = {"name": "shop", "origins": [host.url], "secret": "${SHOP_SECRET}"}
            website |= {"agents": ["support"], "groups": ["customers"]}
            support = attaching.ALLOWED | {"tools": [], "starters": ["Look at this"]}
            catalog = catalogs.shop(host.url, support=support)
            site.import_catalog(catalog | {"websites": [website]})
            site.model, site.host = model, host
            yield site
            assert "Traceback" not in site.all_output


def test_files_are_attached_in_the_chat_and_in_the_widget(shop, chromium):
    shop.model.respond_with(lambda body: say("Seen."))
    link = link_in(shop.run("adduser", "kim", "--group", "customers").stdout)
    problems, held = [], []
    with Visitor(shop.url) as kim, chromium.new_context() as context:
        kim.submit(kim.get(link), new_password1=PASSWORD, new_password2=PASSWORD)
        cookies = [{"name": key, "value": one, "url": shop.url} for key, one in kim.cookies.items()]
        context.add_cookies(cookies)
        context.add_init_script(REPORT_VIOLATIONS)
        context.on("weberror", lambda error: problems.append(str(error.error)))
        page = context.new_page()
        page.goto(shop.url)
        page.locator("#text").fill("It came broken")
        page.locator("#picker").set_input_files([PHOTO, PROGRAM])
        for how in ["drop", "paste"]:
            page.locator("#text").evaluate(GIVE, how)
        ready, failed = (page.locator(f"[data-state={one}]") for one in ["ready", "failed"])
        expect(ready).to_have_count(3)
        button(ready.last, "Remove").click()
        page.reload()
        expect(ready).to_have_text(["damage.jpg", "drop.txt"])
        expect(ready.locator("img")).to_be_visible()
        expect(failed.locator(".why")).to_contain_text("PDF")
        expect(page.locator(".notices")).to_contain_text("cannot see pictures")
        assert_accessible(page)
        button(page, "Send").dblclick()
        expect(page.locator(".message")).to_have_text(["It came broken", "Seen."])
        expect(page.locator(".file .name")).to_have_text(["damage.jpg", "drop.txt"])
        wait_for_status(page, "idle")

        page.route(UPLOADS, lambda route: held.append(route))
        page.locator("#picker").set_input_files(NOTES)
        button(page, "Send").click()
        expect(page.locator(".when-waiting")).to_be_visible()
        while not held:
            page.wait_for_timeout(10)
        held.pop().abort()
        expect(failed).to_contain_text("Check the connection")
        expect(page.locator(".from-user")).to_have_count(1)
        page.unroute(UPLOADS)
        button(failed, "Retry").click()
        page.locator("#text").fill("The bill")
        button(page, "Send").click()
        expect(page.locator(".from-user").last).to_contain_text("счёт.txt")
        expect(page.locator("#tray")).to_be_hidden()
        assert_accessible(page)

        context.clear_cookies()
        page.goto(shop.host.url)
        page.wait_for_function("() => window.Agentsite")
        page.evaluate("Agentsite.identify(() => tokenOf('42')); Agentsite.open()")
        chat = page.frame_locator("iframe")
        wait_until_live(chat)
        chat.locator("#picker").set_input_files([PHOTO, NOTES])
        button(chat, "Look at this").dblclick()
        expect(chat.locator(".assistant")).to_have_text("Seen.")
        expect(chat.locator(".thumb img")).to_have_js_property("naturalWidth", 60)
        with page.expect_download() as saved:
            chat.get_by_role("link", name="счёт.txt").last.click()
        assert Path(saved.value.path()).read_bytes() == NOTES["buffer"]
        assert context.cookies() == []
    assert problems == []


def test_a_body_that_is_not_wanted_is_refused_before_it_is_sent(shop):
    user = shop.add_user("script", "--group", "customers")
    path = f"/api/conversations/{user.post('/conversations', agent='support')['id']}/attachments"
    signed_in, expecting = f"Authorization: Bearer {user.token}", "Expect: 100-continue"
    large, fitting = "Content-Length: 900000000", "Content-Length: 9000000"

    def answer(path, *headers, body=b""):
        with socket.create_connection(("127.0.0.1", shop.port), timeout=20) as connection:
            lines = [f"POST {path} HTTP/1.1", "Host: localhost", *headers, "", ""]
            connection.sendall("\r\n".join(lines).encode() + body)
            return connection.recv(10_000).decode()

    assert answer(path, fitting, expecting).startswith("HTTP/1.1 401")
    assert answer(path, signed_in, fitting, expecting).startswith("HTTP/1.1 100")
    refused = answer(path, signed_in, large, f"Origin: {shop.host.url}")
    assert refused.startswith("HTTP/1.1 413")
    assert f"Access-Control-Allow-Origin: {shop.host.url}" in refused
    unending = (b"10000\r\n" + bytes(0x10000) + b"\r\n") * 500
    chunked = answer(path, signed_in, "Transfer-Encoding: chunked", body=unending)
    assert chunked.startswith("HTTP/1.1 413")
    assert answer("/accounts/login/", fitting).startswith("HTTP/1.1 413")
    assert answer("/admin/catalog/", fitting).startswith("HTTP/1.1 302")
    form = user.client.build_request("POST", shop.url, files={"file": NOTES["buffer"]})
    kind = {"Content-Type": form.headers["Content-Type"]}
    streamed = user.client.post(shop.url + path, content=iter([form.read()]), headers=kind)
    assert (streamed.status_code, streamed.json()["size"]) == (201, len(NOTES["buffer"]))
    whole = user.client.post(shop.url + path, files={"file": bytes(30_000_000)})
    assert (whole.status_code, whole.json()) == (413, {"detail": "A file can be at most 20 MB."})
