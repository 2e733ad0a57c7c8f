"""Every version must open the second release's data folder, and restore its backup.

The tests share two running sites, so each keeps to a conversation of its own.
"""

import gzip
import hmac
import json
import shutil
from hashlib import sha256
from types import SimpleNamespace

import httpx2
import jwt
import pytest
from django.conf import settings

from tests.first_release import make as first
from tests.second_release import catalog, hosts, make
from tests.support import attached, catalogs, websites
from tests.support.accounts import code_for
from tests.support.messengers import FakeSlack, FakeTelegram, Shown
from tests.support.scripted import ScriptedModel, calls, say
from tests.support.site import ONE_PROCESS, ROOT, SEVERAL, Api, Site
from tests.support.visitor import Visitor
from tests.support.waiting import until

pytestmark = pytest.mark.slow

PAGES = {
    "/admin/": "Agentsite",
    "/admin/approvals/": "It was torn.",
    "/admin/inbox/": "Do you ship abroad?",
    "/admin/audit/?text=client.connected": "Laptop",
    "/admin/websites/": "www",
    "/admin/websites/1/": "HTTP 503",
    "/admin/messengers/": "U100",
    "/admin/models/": "renamed",
    "/admin/models/embeddings/": "synonyms",
    "/admin/catalog/source/1/": "stock_0",
    "/admin/catalog/source/2/": "tickets",
    "/admin/catalog/source/6/documents/": "доставка.md",
    "/admin/catalog/agent/2/": "You help at the desk.",
    "/admin/scenarios/": "saved",
    "/admin/usage/?since=2020-01-01&until=2020-01-31": "spender",
}


def unpack(site):
    shutil.unpack_archive(make.ARCHIVE, site.folder)
    site.env |= {"AGENTSITE_TOOL_MODULES": first.TOOLS, "PYTHONPATH": str(ROOT)}
    return json.loads((site.folder / "known.json").read_text())


def tables_in(backup):
    """For each table, its rows as dictionaries."""
    tables = {}
    for line in map(json.loads, gzip.decompress(backup.read_bytes()).splitlines()):
        if isinstance(line, dict) and "table" in line:
            columns, rows = line["columns"], tables.setdefault(line["table"], [])
        elif isinstance(line, list):
            rows.append(dict(zip(columns, line, strict=True)))
    return tables


def changed_tables(site):
    """Those that no longer have every row of the backup. A later version may add to them."""
    site.run("backup", "again.backup")
    before, after = (tables_in(site.folder / f"{name}.backup") for name in ["site", "again"])
    return {
        table
        for table, rows in before.items()
        if not all(any(row.items() <= now.items() for now in after[table]) for row in rows)
    }


def restore_every_row(site):
    shutil.rmtree(site.data)
    site.run("restore", "--planned-move", "site.backup")
    # By the restore's own event, and its new mark on the storage.
    assert changed_tables(site) == {"audit_head", "tools_admin_storagemark"}


@pytest.fixture(
    scope="module", params=[ONE_PROCESS, pytest.param(SEVERAL, marks=pytest.mark.services)]
)
def opened(request, tmp_path_factory):
    """The data folder on SQLite, and the backup on PostgreSQL."""
    with (
        ScriptedModel() as model,
        hosts.Hosts() as outside,
        FakeSlack() as slack,
        FakeTelegram() as telegram,
        Site(tmp_path_factory.mktemp("site"), model.url, request.param) as site,
    ):
        known = unpack(site)
        site.env |= outside.variables | slack.variables | telegram.variables
        outside.calendar.refresh_tokens = known["calendar"]
        for bot in [slack, telegram]:
            bot.messages = [Shown(**one) for one in known[bot.name]]
        model.respond_with(lambda body: say("That is done."))
        if request.param == SEVERAL:
            restore_every_row(site)
        else:
            assert changed_tables(site) == set()
        site.start()
        until(lambda: slack.ledger and telegram.ledger)
        admin = Visitor(site.url)
        admin.submit(admin.sign_in("admin"), code=code_for(first.TOTP_SECRET))
        yield SimpleNamespace(
            site=site,
            known=known,
            model=model,
            hosts=outside,
            slack=slack,
            at_the_start=[*outside.ledger, *model.requests],
            admin=admin,
            **{name: Api(site, token) for name, token in known["tokens"].items()},
        )
        assert model.violations == slack.violations == telegram.violations == []
        assert "Traceback" not in site.all_output


def result_of(opened, tool, **arguments):
    """What the model is told when it calls the tool for the customer."""
    opened.model.script(calls((tool, arguments)))
    conversation = opened.customer.say(" ".join([tool, *arguments.values()]), "desk")
    (call,) = opened.customer.wait_for(conversation, "idle")["calls"]
    assert call["status"] == "done", call
    return json.loads(opened.model.requests[-1]["messages"][-1]["content"])


def approve(person, tool):
    (item,) = [one for one in person.get("/approvals")["items"] if one["tool"] == tool]
    person.post(f"/approvals/{item['id']}/approve", digest=item["digest"])


def sent_to_the_shop(opened, path):
    (only,) = [one for one in opened.hosts.sent_to(hosts.SHOP) if one.path == path]
    assert only.headers["Authorization"] == f"Bearer {catalogs.TOKEN}"
    return only


def test_opening_delivers_the_outbox_and_calls_nobody_else(opened):
    assert opened.known["waiting"] in json.dumps(opened.slack.ledger[0].body)
    assert opened.at_the_start == []


def test_the_consoles_pages_show_it(opened):
    attempt = {f"/admin/scenarios/attempts/{opened.known['attempt']}/": "now the draft of add_note"}
    taken = {f"/admin/inbox/{opened.known['taken']}/": "They asked last week too."}
    for path, text in (PAGES | attempt | taken).items():
        page = opened.admin.get(path).raise_for_status()
        assert (page.history, text in page.text) == ([], True), path


def test_a_browser_is_still_signed_in_and_sees_its_citations_and_clients(opened):
    cookies = {settings.SESSION_COOKIE_NAME: opened.known["cookie"]}
    browser = Visitor(opened.site.url, cookies=cookies)
    assert "A refund takes thirty days." in browser.get(f"/chat/{opened.known['cited']}/").text
    assert "Laptop" in browser.get("/accounts/me/").text
    assert "Laptop" in browser.get("/calls/").text


def test_files_keep_their_bytes_and_an_approved_request_sends_its_photo(opened):
    conversation, hashes = opened.known["claim"], opened.known["files"]
    address = f"{opened.site.url}/api/conversations/{conversation}/attachments"
    for key, expected in hashes.items():
        assert (
            sha256(opened.customer.client.get(f"{address}/{key}").content).hexdigest() == expected
        )
    photo = next(iter(hashes))
    assert opened.customer.client.get(f"{address}/{photo}/preview").content[:2] == b"\xff\xd8"
    document = opened.admin.get("/admin/catalog/source/6/documents/1/").content
    assert sha256(document).hexdigest() == opened.known["document"]

    approve(opened.approver, "claim")
    opened.customer.wait_for(conversation, "idle")
    parts = attached.parts_of(sent_to_the_shop(opened, "/refunds"))
    assert [sha256(part[3]).hexdigest() for part in parts if part[1]] == [hashes[photo]]
    assert "Total: 49.00" in json.dumps(opened.model.requests[-1])


def test_a_card_in_slack_approves_the_request_of_an_edited_message(opened):
    slack = opened.slack
    (card,) = [one for one in slack.messages if "A-7" in one.text]
    slack.post = lambda path, body, kind, headers: httpx2.post(
        opened.site.url + path, content=body, headers=headers | {"Content-Type": kind}, timeout=30
    )
    slack.press(card, card.buttons["Approve"])
    until(lambda: not card.buttons)
    state = opened.customer.wait_for(opened.known["credit"], "idle")
    assert (state["messages"][0]["text"], state["messages"][0]["is_edit"]) == (
        "Credit me 20 for the kettle",
        True,
    )
    sent = {"order_id": "A-7", "amount": 20, "currency": "EUR", "customer": "C-1"}
    assert sent_to_the_shop(opened, "/credits").body == sent


def test_a_conversation_goes_on_with_all_of_its_history(opened):
    conversation = opened.known["long"]
    opened.customer.post(f"/conversations/{conversation}/messages", text="Thank you")
    state = opened.customer.wait_for(conversation, "idle")
    assert state["messages"][-1]["text"] == "That is done."
    assert "For the wait." in [call.get("comment") for call in state["calls"]]
    history = json.dumps(opened.model.requests[-1]["messages"])
    said = ["Noted.", "It is noted.", "I have passed it on."]
    assert [text in history for text in said] == [False, True, True]


def test_documents_are_found_by_their_stored_words_and_vectors(opened):
    for query, name in [("money back", "returns.pdf"), ("дня", "доставка.md")]:
        assert result_of(opened, "search_help", query=query)["passages"][0]["document"] == name
    asked = opened.hosts.sent_to(hosts.VECTORS)
    assert [one.body["input"] for one in asked] == [["money back"], ["дня"]]
    assert asked[0].headers["Authorization"] == f"Bearer {catalog.EMBEDDING_KEY}"


def test_calls_run_as_the_user_with_stored_accounts_and_signing_keys(opened):
    assert result_of(opened, "list_events")["you"] == "customer"
    result_of(opened, "list_pages")
    assert (
        opened.hosts.sent_to(hosts.WIKI)[-1].headers["Authorization"].endswith(catalog.WIKI_TOKEN)
    )
    result_of(opened, "list_tickets")
    token = opened.hosts.sent_to(hosts.TRACKER)[-1].headers["Authorization"].split()[1]
    key = jwt.PyJWKSet(opened.known["jwks"])[jwt.get_unverified_header(token)["kid"]]
    assert jwt.decode(token, key, audience="tracker")["customer_id"] == "C-1"


def test_an_outside_agent_finds_its_waiting_call_by_its_key(opened):
    script, key = Api(opened.site, opened.known["script"]), opened.known["note"]
    asked = {"agent": "desk", "tool": "add_note", "arguments": {"text": "Call"}, "key": "key-1"}
    again = script.post("/calls", **asked)
    assert (again["id"], again["status"]) == (key, "waiting")
    approve(opened.customer, "add_note")
    until(lambda: script.get(f"/calls/{key}")["status"] == "done")
    assert sent_to_the_shop(opened, "/notes").body["text"] == "Call"


def test_a_connected_client_refreshes_its_token(opened):
    form = {"grant_type": "refresh_token", **opened.known["oauth"]}
    given = httpx2.post(f"{opened.site.url}/oauth/token", data=form, timeout=30).raise_for_status()
    tools = Api(opened.site, given.json()["access_token"]).get("/agents/desk/tools")
    assert "get_order" in [tool["name"] for tool in tools["items"]]


def test_a_websites_person_signs_in_and_the_website_hears_of_a_reply(opened):
    conversation = opened.known["taken"]
    body = {"website": "www", "token": websites.signed(aud="www")}
    session = httpx2.post(f"{opened.site.url}/api/sessions", json=body, timeout=30)
    state = Api(opened.site, session.json()["token"]).get(f"/conversations/{conversation}")
    assert (state["status"], state["calls"][0]["status"]) == ("with_staff", "done")
    assert state["messages"][0]["page"] == "Kettle, 1.7 litres"
    assert "Two are left." in [message["text"] for message in state["messages"]]

    opened.approver.post(f"/conversations/{conversation}/messages", text="One is left.")
    told = until(lambda: opened.hosts.sent_to(hosts.WEBSITE))[0]
    signed = "{Agentsite-Delivery}.{Agentsite-Timestamp}.".format_map(told.headers).encode()
    signature = hmac.new(catalog.WEBHOOK_SECRET.encode(), signed + told.raw_body, "sha256")
    assert told.headers["Agentsite-Signature"] == signature.hexdigest()


def test_a_call_that_waits_for_an_account_goes_on_when_it_is_connected(opened):
    member = Api(opened.site, opened.known["member"])
    address = f"{opened.site.url}/api/connections/wiki"
    member.client.put(address, json={"token": "their-own"}).raise_for_status()
    assert member.wait_for(opened.known["unconnected"], "idle")["calls"][0]["status"] == "done"


def test_a_visitor_who_waits_can_be_taken(opened):
    visitor, conversation = Api(opened.site, opened.known["visitor"]), opened.known["waiting"]
    opened.approver.post(f"/conversations/{conversation}/take")
    assert visitor.get(f"/conversations/{conversation}")["handoff"]["status"] == "taken"


def test_the_log_verifies_and_keeps_out_what_was_masked_or_erased(opened):
    assert "intact" in opened.site.run("audit", "verify").stdout
    exported = opened.admin.get("/admin/audit/export.jsonl").raise_for_status().text
    assert "Two are left." in exported
    assert [word for word in [first.CARD, "leaver", catalog.WIKI_TOKEN] if word in exported] == []


def test_a_restore_ends_every_way_in_that_the_backup_holds(site):
    unpack(site)
    files = {path: path.read_bytes() for path in site.data.glob("files/??/*")}
    shutil.rmtree(site.data)
    printed = site.run("restore", "site.backup").stdout
    for ending in ["Approvals: 4", "Sessions ended: 3", "connect again): 2", "/accounts/me/): 2"]:
        assert f"{ending}\n" in printed
    assert {path: path.read_bytes() for path in site.data.glob("files/??/*")} == files != {}
