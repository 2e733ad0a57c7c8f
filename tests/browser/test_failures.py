"""The rights grid shows only what is stored, and a console request that fails says so."""

import re
import sqlite3

import pytest
from playwright.sync_api import expect

from tests.support.pages import assert_accessible, button, wait_until_live
from tests.support.scripted import calls

pytestmark = pytest.mark.slow

GRID = "/admin/catalog/rights/?who=user&name=demo-customer&tool=refund_order"
CELL = "**/rights/user/*/*/"
WORDS = {
    "offline": "did not answer",
    "forbidden": "you lack the right",
    "broken": "hit an error",
    "signed out": "signed (in to the console|out)",
}


def query(site, sql):
    with sqlite3.connect(site.data / "db.sqlite3", timeout=20) as database:
        return database.execute(sql).fetchall()


def stored(site):
    tables = {"allow": "tools_admin_tool_users", "deny": "tools_admin_tool_denied_users"}
    return [right for right, table in tables.items() if query(site, f"SELECT 1 FROM {table}")]


def grants_ever(site):
    return query(site, "SELECT count(*) FROM audit_event WHERE kind = 'tool.grants_changed'")


@pytest.fixture
def grid(demo, sign_in):
    query(demo, "DELETE FROM tools_admin_tool_users")
    query(demo, "DELETE FROM tools_admin_tool_denied_users")
    page = sign_in(demo, "demo-admin", viewport={"width": 390, "height": 800})
    page.goto(GRID)
    return page


def choose(page, label):
    page.locator(".stored").click()
    button(page, label).click()


def break_requests(page, how, pattern):
    if how == "offline":
        page.context.set_offline(True)
    elif how == "broken":
        page.route(pattern, lambda route: route.fulfill(status=500, body="<h1>Error</h1>"))
    else:
        name = "csrf" if how == "forbidden" else "session"
        page.context.clear_cookies(name=re.compile(name))


def expect_notice(page, how):
    expect(page.get_by_role("alert").filter(has_text=re.compile(WORDS[how]))).to_be_in_viewport()


@pytest.mark.parametrize("how", WORDS)
def test_a_denial_that_was_not_saved_is_not_shown(demo, grid, how):
    break_requests(grid, how, CELL)
    choose(grid, "Deny")
    expect_notice(grid, how)
    is_certain = how in {"forbidden", "signed out"}
    expect(grid.locator(".right")).to_have_text("Group" if is_certain else "Not known")
    assert stored(demo) == []
    assert_accessible(grid)

    grid.context.set_offline(False)
    grid.unroute_all()
    expect(grid.locator(".right")).to_have_text("Group")
    expect_notice(grid, how)
    if not is_certain:
        choose(grid, "Deny")
        expect(grid.locator(".right")).to_have_text("Deny")
        expect(grid.locator("#failure")).to_be_hidden()


def test_a_save_whose_answer_is_lost_is_shown_as_stored(demo, grid):
    def lose_the_answer(route):
        route.fetch()
        route.abort()

    grid.route(CELL, lose_the_answer, times=1)
    choose(grid, "Allow")
    expect(grid.locator(".right")).to_have_text("Allow")
    assert stored(demo) == ["allow"]


def test_the_keyboard_grants_nothing_on_its_way_to_deny(demo, grid):
    before = grants_ever(demo)
    grid.get_by_label("Why?").click()
    expect(grid.locator("#why")).to_contain_text("can call")
    grid.locator(".stored").focus()
    for key in ["ArrowDown", "ArrowDown", "Enter", "ArrowDown", "ArrowDown", "Tab", "Enter"]:
        grid.keyboard.press(key)
    expect(grid.locator(".right")).to_have_text("Deny")
    expect(grid.locator(".stored")).to_be_focused()
    expect(grid.locator("#why")).to_contain_text("cannot call")
    assert (stored(demo), grants_ever(demo)) == (["deny"], before)


def test_on_a_slow_network_the_last_choice_is_the_one_stored(demo, grid):
    held = []
    grid.route(CELL, lambda route: held.append(route), times=1)
    choose(grid, "Allow")
    grid.locator(".stored").click()
    button(grid, "Deny").dblclick()
    expect(grid.locator(".right")).to_have_text("Group")
    held[0].continue_()
    expect(grid.locator(".right")).to_have_text("Deny")
    grid.reload()
    expect(grid.locator(".right")).to_have_text("Deny")
    assert stored(demo) == ["deny"]


@pytest.mark.parametrize("how", WORDS)
def test_an_approval_that_fails_says_so(demo, sign_in, how):
    if not query(demo, "SELECT 1 FROM chat_call"):
        customer = demo.add_user("ann", "--group", "Demo customers", "--attr", "customer_id=C-1")
        demo.model.script(
            calls(("get_order", {"order_id": "A-1021"})),
            calls(("refund_order", {"order_id": "A-1021", "amount": 49})),
        )
        customer.wait_for(customer.say("Refund A-1021", "demo-shop"), "waiting")
    page = sign_in(demo, "demo-admin")
    page.goto("/admin/approvals/")
    wait_until_live(page)
    button(page, "Approve").hover()
    expect(page.locator(".preview")).to_contain_text("A-1021")
    break_requests(page, how, "**/approve/")
    button(page, "Approve").click()
    expect_notice(page, how)
    assert query(demo, "SELECT status FROM chat_call WHERE name = 'refund_order'") == [("waiting",)]


@pytest.mark.parametrize("how", ["offline", "signed out"])
def test_a_preview_or_a_search_that_fails_says_so(demo, sign_in, how):
    editor, rights = sign_in(demo, "demo-admin"), sign_in(demo, "demo-admin")
    editor.goto("/admin/catalog/tool/1/")
    break_requests(editor, how, "")
    editor.locator("[name=description]").fill("Typed with care.")
    expect_notice(editor, how)
    expect(editor.locator("[name=password]")).to_have_count(0)
    button(editor, "Close").click()
    expect(editor.locator("#failure")).to_be_hidden()

    rights.goto("/admin/tools_admin/tool/1/change/")
    break_requests(rights, how, "")
    rights.locator(".field-denied_users .select2").click()
    expect_notice(rights, how)
