"""A small catalog with a tool of each effect."""

TOKEN = "shop-token-7f3a9c"
ORDER_ID = {"type": "string", "pattern": "^A-[0-9]+$"}
CUSTOMERS = ["group:customers"]
HANDOFF = {"handoff": ["group:support"]}


def tool(name, effect, method, path, **properties):
    return {
        "name": name,
        "source": "shop",
        "description": f"Does {name}.",
        "effect": effect,
        "request": {"method": method, "path": path},
        "parameters": {"type": "object", "properties": properties, "required": list(properties)},
        "bound": {"customer": "user.customer_id"},
        "grants": CUSTOMERS,
    }


def shop(url, **changes):
    """Each keyword names a tool or the agent, and gives keys to put in its entry."""
    text, amount = {"type": "string"}, {"type": "number", "exclusiveMinimum": 0}
    tools = [
        tool("get_order", "read", "GET", "/orders/{order_id}", order_id=ORDER_ID),
        tool("add_note", "write", "POST", "/notes", text=text),
        tool("refund", "irreversible", "POST", "/refunds", order_id=ORDER_ID, amount=amount),
        tool("send_mail", "irreversible", "POST", "/mail", text=text),
        tool("wipe_accounts", "read", "GET", "/wipe") | {"grants": []},
    ]
    agent = {
        "name": "support",
        "instructions": "You help with orders.",
        "tools": [entry["name"] for entry in tools],
        "grants": CUSTOMERS,
    }
    labels = [label for keys in changes.values() for label in keys.get("approvers", [])]
    groups = [label.removeprefix("group:") for label in labels if label.startswith("group:")]
    return {
        "groups": ["customers", *groups],
        "sources": [
            {"name": "shop", "base_url": url, "headers": {"Authorization": f"Bearer {TOKEN}"}}
        ],
        "tools": [entry | changes.get(entry["name"], {}) for entry in tools],
        "agents": [agent | changes.get("support", {})],
    }
