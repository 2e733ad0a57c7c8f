"""Two people connect their own accounts at a real Gitea: one in the chat, one in the widget."""

from playwright.sync_api import expect

from tests.browser.conftest import REPORT_VIOLATIONS
from tests.support import pages
from tests.support.accounts import link_in
from tests.support.gitea import PASSWORD, PRIVATE, started
from tests.support.host import SECRET, Host
from tests.support.pages import assert_accessible, assert_same_after_reload, button, wait_until_live
from tests.support.scripted import calls, say

PHONE = {"viewport": {"width": 390, "height": 780}, "has_touch": True, "is_mobile": True}
CUSTOMERS = ["group:customers"]
TEXT = {"type": "object", "properties": {"body": {"type": "string"}}, "required": ["body"]}


def catalog(gitea, site, host):
    tools = [
        {"name": "who_am_i", "effect": "read", "request": {"method": "GET", "path": "/user"}},
        {
            "name": "comment",
            "effect": "irreversible",
            "request": {"method": "POST", "path": f"/repos/{PRIVATE}/issues/1/comments"},
            "parameters": TEXT,
        },
    ]
    usual = {"source": "gitea", "description": "Does that in Gitea.", "grants": CUSTOMERS}
    auth = gitea.application(f"{site.url}/connect/callback/")
    agent = {"name": "support", "instructions": "You help.", "tools": ["who_am_i", "comment"]}
    website = {"name": "shop", "origins": [host.url], "secret": SECRET, "agents": ["support"]}
    return {
        "groups": ["customers"],
        "sources": [{"name": "gitea", "base_url": gitea.api_url, "auth": auth}],
        "tools": [tool | usual for tool in tools],
        "agents": [agent | {"grants": CUSTOMERS}],
        "websites": [website | {"groups": ["customers"]}],
    }


def send(chat, text):
    wait_until_live(chat)
    pages.send(chat, text)


def sign_in_to_gitea(page, name):
    page.locator("#user_name").fill(name)
    page.locator("#password").fill(PASSWORD)
    page.locator("#password").press("Enter")


def alice_in_the_chat(page, site, model, gitea):
    link = link_in(site.run("adduser", "alice", "--group", "customers").stdout)
    staff = site.add_user("staff", "--staff", "--group", "Approvers")
    page.goto(link)
    for name in ["new_password1", "new_password2"]:
        page.locator(f"[name={name}]").fill(PASSWORD)
    page.keyboard.press("Enter")
    model.script(calls(("comment", {"body": "From the chat"})), say("Commented."))
    send(page, "Comment on my plans")
    expect(button(page, "Connect")).to_be_visible()
    assert staff.get("/approvals")["items"] == []
    assert_same_after_reload(page)
    assert_accessible(page)
    chat = page.url

    button(page, "Connect").dblclick()
    sign_in_to_gitea(page, "alice")
    button(page, "Cancel").click()
    expect(page.get_by_role("heading")).to_have_text("Nothing was connected")
    button(page, "Retry").click()
    page.locator("#authorize-app").click()
    expect(page.locator(".call .pill")).to_have_text("Waiting for staff")
    assert page.url == chat
    staff.approve_the_only_request()
    expect(page.locator(".assistant").last).to_have_text("Commented.")
    comments = gitea.api("alice", "GET", f"/repos/{PRIVATE}/issues/1/comments")
    assert (comments[-1]["user"]["login"], comments[-1]["body"]) == ("alice", "From the chat")


def bob_in_the_widget(page, host, model):
    page.goto(f"{host.url}/site.css")
    page.evaluate("localStorage.who = 'bob'")
    page.goto(host.url)
    page.locator("#launcher").click()
    chat = page.frame_locator("iframe")
    model.script(calls(("who_am_i", {})), say("You are bob."))
    send(chat, "Who am I?")
    with page.context.expect_page() as abandoned:
        button(chat, "Connect").dblclick()
    expect(abandoned.value.locator("#user_name")).to_be_visible()
    assert len(page.context.pages) == 2
    abandoned.value.close()
    page.reload()
    wait_until_live(chat)

    with page.context.expect_page() as opened:
        button(chat, "Connect").click()
    sign_in_to_gitea(tab := opened.value, "bob")
    with tab.expect_event("close"):
        tab.locator("#authorize-app").click()
    expect(chat.locator(".assistant").last).to_have_text("You are bob.")
    assert "bob@example.com" in model.requests[-1]["messages"][-1]["content"]

    button(chat, "Conversations").click()
    button(chat, "Connected accounts").click()
    expect(button(chat, "Revoke")).to_be_visible()
    button(chat, "Revoke").click()
    expect(chat.locator("#connections")).to_contain_text("Not connected")


def test_each_person_connects_and_acts_as_themselves(chromium, site, model):
    gitea, problems = started(), []
    with (
        Host(site.start().url) as host,
        chromium.new_context() as desk,
        chromium.new_context(**PHONE) as phone,
    ):
        site.import_catalog(catalog(gitea, site, host))
        for context in (desk, phone):
            context.add_init_script(REPORT_VIOLATIONS)
            context.on("weberror", lambda error: problems.append(str(error.error)))
        alice_in_the_chat(desk.new_page(), site, model, gitea)
        bob_in_the_widget(phone.new_page(), host, model)
    assert (problems, model.violations) == ([], [])
    assert "Traceback" not in site.all_output
