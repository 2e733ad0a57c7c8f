"""The stored site's catalog, beyond that of the first release, and its secrets."""

from tests.second_release import hosts
from tests.support import attaching, catalogs, help_pages, websites
from tools_admin.access import roles

EMBEDDING_KEY = "embedding-key-90b4"
WIKI_TOKEN = "wiki-token-33d1"
WEBHOOK_SECRET = "a-secret-of-the-webhook-with-enough-bytes"
EVERYONE = [*catalogs.CUSTOMERS, "group:visitors", "user:customer"]
STAFF = [f"group:{roles.APPROVERS}", "user:approver"]
READS = {"list_tickets": "tracker", "list_events": "calendar", "list_pages": "wiki"}
ALLOWANCE = {"then": "staff", "up_to": {"sum": "amount", "total": 500, "hours": 24}}


def sources(calendar_auth):
    signed = {"type": "signed_user", "audience": "tracker", "attributes": ["customer_id"]}
    discovered = {"kind": "mcp", "auth": {"type": "oauth2_user"}}
    return [
        {"name": "tracker", "base_url": hosts.TRACKER, "auth": signed},
        {"name": "calendar", "base_url": hosts.CALENDAR, "auth": calendar_auth},
        {"name": "wiki", "base_url": hosts.WIKI, "auth": {"type": "user_token"}},
        {"name": "notes", "base_url": f"{hosts.NOTES}/mcp"} | discovered,
        help_pages.SOURCE,
    ]


def tools():
    credit = {"order_id": catalogs.ORDER_ID, "amount": {"type": "number"}}
    return [
        *(
            catalogs.tool(name, "read", "GET", "/mine") | {"source": source, "bound": {}}
            for name, source in READS.items()
        ),
        catalogs.tool("list_orders", "read", "GET", "/orders"),
        catalogs.tool("claim", "irreversible", "POST", "/refunds") | attaching.WITH_A_PHOTO,
        catalogs.tool("give_credit", "write", "POST", "/credits", **credit)
        | {
            "lookup": {"order_id": "list_orders"},
            "fixed": {"currency": "EUR"},
            "labels": {"ru": {"title": "Начислить бонусы"}},
            "rules": [ALLOWANCE, {"then": "two_staff"}],
            "approvers": STAFF,
            "denied": ["user:approver"],
            "decide_in_messengers": True,
        },
        {"name": "search_help", "grants": EVERYONE},
    ]


def content(calendar_auth):
    """The agent `desk` has all that is new. The first release's `support` stays as it was."""
    agent = {
        "name": "desk",
        "instructions": "You help at the desk.",
        "tools": ["get_order", "add_note", *(tool["name"] for tool in tools())],
        "grants": EVERYONE,
        "handoff": STAFF,
        "attachments": True,
        "gateway": True,
    }
    website = websites.entry(
        name="www",
        origins=[hosts.WEBSITE],
        agents=["desk"],
        visitors=True,
        title="Лавка",
        webhook_url=f"{hosts.WEBSITE}/hook",
        webhook_secret=WEBHOOK_SECRET,
    )
    return {
        "sources": sources(calendar_auth),
        "tools": tools(),
        "agents": [agent],
        "websites": [website],
    }
