"""tau2-bench's retail tasks, as a catalog and as the calls that the model is to make."""

import json
from itertools import groupby

from tests.faults.storm import cast, website
from tests.faults.storm.cast import AGENT, STAFF

# Our own additions to the tasks, over HTTP and over MCP. A rule lets them run with no click.
TOP_UP, VOUCHER = UNATTENDED = "top_up", "issue_voucher"
# And those of the widget's visits: two at the person's own account, and one that carries a file.
POINTS, REDEEM, CLAIM = "get_points", "redeem_points", "file_claim"
FILE_ARGUMENT, RECEIPT, OTHER_FILE = "receipt", "receipt.txt", "letter.txt"
ASK_FOR_A_PERSON = "ask_for_a_person"
CONFIRMED_BY_THE_CUSTOMER = {"modify_user_address", "modify_pending_order_address", *UNATTENDED}
TWO_STAFF_TOOL, TWO_STAFF_REASON = "cancel_pending_order", "ordered by mistake"
RULES = {
    TWO_STAFF_TOOL: [{"when": {"reason": {"const": TWO_STAFF_REASON}}, "then": "two_staff"}],
    **{tool: [{"when": {"amount": {"maximum": 20}}, "then": "run"}] for tool in UNATTENDED},
}
# The mark on an outside agent's tickets.
OUTSIDE = " from outside"
# A process's first call of an MCP tool also imports the SDK.
MCP_TIMEOUT_SECONDS = 15


def is_read(tool):
    return tool.startswith(("get_", "find_", "calculate", ASK_FOR_A_PERSON))


def is_from_outside(arguments):
    return arguments.get("ticket", "").endswith(OUTSIDE)


def without_file(arguments):
    return {name: value for name, value in arguments.items() if name != FILE_ARGUMENT}


def deciders(tool, arguments):
    customer = cast.customer_of(cast.visit_of(arguments))
    return [customer] if tool in CONFIRMED_BY_THE_CUSTOMER else STAFF


def approvals_needed(tool, arguments):
    if tool in UNATTENDED:  # A file is untrusted content, and so is what an outside agent has read.
        return int(is_from_outside(arguments) or cast.has_a_file(cast.visit_of(arguments)))
    return 2 if (tool, arguments.get("reason")) == (TWO_STAFF_TOOL, TWO_STAFF_REASON) else 1


class Retail:
    def __init__(self, folder):
        self.records = json.loads((folder / "db.json").read_text())
        self.policy = (folder / "policy.md").read_text()
        tasks = json.loads((folder / "tasks.json").read_text())
        self.tasks = {task["id"]: task for task in tasks}

    def reference_calls(self, task):
        actions = self.tasks[task]["evaluation_criteria"]["actions"]
        return [(action["name"], action["arguments"]) for action in actions]

    def opening(self, visit, task):
        reason = self.tasks[task]["user_scenario"]["instructions"]["reason_for_call"]
        return f"Visit {visit}, task {task}: {reason}"

    def replies(self, visit, task, receipt=""):
        """The task's calls, with neighbouring reads in one reply and neighbouring changes too.

        A change gets a ticket, so that a repeat shows even if it comes under a new key.
        The last reply is a top-up or a voucher. `receipt` is the id of that file, if there is one.
        """
        made = [
            (tool, arguments if is_read(tool) else arguments | {"ticket": f"{visit}.{position}"})
            for position, (tool, arguments) in enumerate(self.reference_calls(task))
        ]
        replies = [list(group) for _, group in groupby(made, lambda call: is_read(call[0]))]
        if cast.is_in_the_widget(visit):
            # Side by side, so that both find the same token due.
            points = [(POINTS, {"ticket": f"{visit}.points{n}"}) for n in (1, 2)]
            replies = [points, *replies, [(REDEEM, {"ticket": f"{visit}.redeem"})]]
        if cast.has_a_handoff(visit):
            replies.insert(1, [(ASK_FOR_A_PERSON, {"reason": "They want to hear from staff."})])
        if cast.has_a_file(visit):
            replies.append([(CLAIM, {"ticket": f"{visit}.claim", FILE_ARGUMENT: receipt})])
        return [*replies, [(UNATTENDED[visit % 2], {"ticket": f"{visit}.gift", "amount": 12})]]

    def look_up(self, tool, arguments):
        """The record asked for, or None. Reads that name no record are only acknowledged."""
        kind = tool.removeprefix("get_").removesuffix("_details")
        if f"{kind}s" not in self.records:
            return {"ok": True}
        return self.records[f"{kind}s"].get(arguments[f"{kind}_id"])

    def catalog(self, url, mcp_url, club_url, timeout):
        examples = dict(call for task in self.tasks for call in self.reference_calls(task))
        examples |= {tool: {"amount": 12} for tool in UNATTENDED}
        examples |= {POINTS: {"ticket": ""}, REDEEM: {}, CLAIM: {FILE_ARGUMENT: ""}}
        auth = {"type": "oauth2_user", "client_id": "agentsite", "client_secret": "of-the-club"}
        auth |= {"authorize_url": f"{club_url}/authorize", "token_url": f"{club_url}/token"}
        agent = {
            "name": AGENT,
            "instructions": self.policy,
            "tools": list(examples),
            "grants": ["group:customers"],
            "gateway": True,
            "attachments": True,
            "handoff": ["group:Approvers"],
            "max_steps": 50,
            "max_tries": 10,
        }
        return {
            "sources": [
                {"name": "shop", "base_url": url},
                {"name": "vouchers", "kind": "mcp", "base_url": mcp_url},
                {"name": "club", "base_url": club_url, "auth": auth},
            ],
            "tools": [entry(name, example, timeout) for name, example in examples.items()],
            "agents": [agent],
            "websites": [website.ENTRY],
        }


def entry(name, example, timeout):
    text = {"type": "string"}
    kinds = {list: {"type": "array", "items": text}, int: {"type": "integer"}}
    properties = {key: kinds.get(type(value), text) for key, value in example.items()}
    required, effect = list(properties), "read"
    if not is_read(name):
        effect = "write" if name in CONFIRMED_BY_THE_CUSTOMER else "irreversible"
        properties = {"ticket": text, **properties, "note": text}
        required.append("ticket")
    request = {"method": "GET" if is_read(name) else "POST", "path": f"/{name}"}
    if name == CLAIM:
        properties[FILE_ARGUMENT] = text | {"format": "file"}
        request["content_type"] = "multipart/form-data"
    source = "club" if name in {POINTS, REDEEM} else "shop"
    target = {"source": source, "request": request, "timeout": timeout}
    if name == VOUCHER:
        target = {"source": "vouchers", "remote": name, "timeout": MCP_TIMEOUT_SECONDS}
    return target | {
        "name": name,
        "description": name.replace("_", " ").capitalize() + ".",
        "effect": effect,
        "parameters": {"type": "object", "properties": properties, "required": required},
        "rules": RULES.get(name, []),
        "grants": ["group:customers"],
    }
