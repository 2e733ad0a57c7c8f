"""Anthropic's Messages API on loopback, as its documentation describes its current models.

It signs each block of thinking for all that precedes it, keeps a prompt cache, and refuses what
the API refuses. A token is four bytes, and no prefix is too short to be cached.
"""

import base64
import hashlib
import json
import re
import uuid
from collections import deque

from tests.support.scripted import ScriptedModel, raw

FIELDS = {"model", "stream", "max_tokens", "messages", "system", "tools", "tool_choice"}
FIELDS |= {"thinking", "cache_control", "output_config"}
BLOCKS = {
    "user": {
        "text": {"text"},
        "image": {"source"},
        "tool_result": {"tool_use_id", "content", "is_error"},
    },
    "assistant": {
        "text": {"text"},
        "tool_use": {"id", "name", "input"},
        "thinking": {"thinking", "signature"},
        "redacted_thinking": {"data"},
    },
}
MOST_BREAKPOINTS, LOOKBACK = 4, 20


def thought(words=""):
    return {"type": "thinking", "thinking": words}


def text(words):
    return {"type": "text", "text": words}


def use(name, **arguments):
    return {"type": "tool_use", "name": name, "input": arguments}


def stream(*events):
    return b"".join(f"event: {one['type']}\ndata: {json.dumps(one)}\n\n".encode() for one in events)


def error(kind, message="", **more):
    return {"type": "error", "error": {"type": kind, "message": message, **more}}


def events_of(blocks, usage, stop_reason="", **ending):
    opening = {"type": "message", "content": [], "usage": usage | {"output_tokens": 1}}
    yield {"type": "message_start", "message": opening}
    yield {"type": "ping"}
    for index, block in enumerate(blocks):
        empty, deltas = in_pieces(block)
        yield {"type": "content_block_start", "index": index, "content_block": block | empty}
        yield from ({"type": "content_block_delta", "index": index, "delta": d} for d in deltas)
        yield {"type": "content_block_stop", "index": index}
    usual = "tool_use" if of_type("tool_use", blocks) else "end_turn"
    counts = {"output_tokens": 7, "input_tokens": None}
    delta = {"stop_reason": stop_reason or usual, **ending}
    yield {"type": "message_delta", "delta": delta, "usage": counts}
    yield {"type": "message_stop"}


def in_pieces(block):
    """The fields that start empty, and the deltas that fill them."""

    def halves(kind, field, whole):
        return [{"type": kind, field: half} for half in (whole[:3], whole[3:])]

    if block["type"] == "text":
        return {"text": ""}, halves("text_delta", "text", block["text"])
    if block["type"] == "tool_use":
        written = json.dumps(block["input"]) if block["input"] else ""
        return {"input": {}}, halves("input_json_delta", "partial_json", written)
    if block["type"] == "thinking":
        signature = {"type": "signature_delta", "signature": block["signature"]}
        deltas = halves("thinking_delta", "thinking", block["thinking"])
        return {"thinking": "", "signature": ""}, [*deltas, signature]
    return {}, []


def of_type(kind, blocks):
    return [block for block in blocks if block.get("type") == kind]


def blocks_in(body):
    said = [block for message in body["messages"] for block in message["content"]]
    return [*body.get("tools", []), *body.get("system", []), *said]


def bare(blocks):
    return json.dumps([{k: v for k, v in one.items() if k != "cache_control"} for one in blocks])


def signature_for(before, words):
    return hashlib.sha256(f"{bare(before)}{words}".encode()).hexdigest()


def breakpoints_in(body):
    blocks = blocks_in(body)
    marked = [end for end, block in enumerate(blocks, 1) if "cache_control" in block]
    return marked + [len(blocks)] * ("cache_control" in body)


def violations_in(body):
    yield from (f"{name}: extra inputs are not permitted" for name in body.keys() - FIELDS)
    if "max_tokens" not in body:
        yield "max_tokens: field required"
    if body.get("tool_choice", {}).get("type") in ("tool", "any"):
        yield 'tool_choice: type "tool" and "any" are not supported for this model.'
    if len(breakpoints_in(body)) > MOST_BREAKPOINTS:
        yield "too many blocks with cache_control"
    if any(tool["input_schema"].get("type") != "object" for tool in body.get("tools", [])):
        yield "input_schema.type: must be object"
    blocks = blocks_in(body)
    for position, block in enumerate(blocks):
        if block.get("type") == "text" and not block["text"].strip():
            yield "text content blocks must contain non-whitespace text"
        if block.get("type") == "image":
            base64.b64decode(block["source"]["data"], validate=True)
        is_thought = block.get("type") == "thinking"
        if is_thought and block["signature"] != signature_for(blocks[:position], block["thinking"]):
            yield "The block is bound to a different conversation."
    yield from out_of_order(body["messages"])


def out_of_order(messages):
    if [one["role"] for one in messages] != ["user", "assistant"] * (len(messages) // 2) + ["user"]:
        yield "roles must alternate, from the user's to the user's"
    open_ids = []
    for message in messages:
        content = message["content"]
        if not content:
            yield "an empty message"
        for block in content:
            if block.keys() - {"type", "cache_control", *BLOCKS[message["role"]][block["type"]]}:
                yield f"extra inputs are not permitted in {block}"
        answered = [block.get("tool_use_id") for block in content[: len(open_ids)]]
        if answered != open_ids or len(of_type("tool_result", content)) != len(open_ids):
            yield "each tool_use needs its tool_result at the start of the next message"
        open_ids = [block["id"] for block in of_type("tool_use", content)]
        if not all(re.fullmatch(r"[A-Za-z0-9_-]+", one) for one in open_ids):
            yield "tool_use.id: does not match the pattern"


class Claude(ScriptedModel):
    """Each entry of `replies` is a list of blocks, or a `Step` to send as it is."""

    def reset(self):
        super().reset()
        self.replies, self.cache = deque(), set()

    def step_for(self, path, headers, body_bytes):
        body = json.loads(body_bytes)
        self.requests.append(body)
        self.headers.append(headers)
        problems = list(violations_in(body))
        if (path, headers["anthropic-version"]) != ("/v1/messages", "2023-06-01"):
            problems.append("the wrong path or version")
        if problems:
            self.violations += problems
            return raw(json.dumps(error("invalid_request_error", problems[0])).encode(), 400)
        reply = self.replies.popleft() if self.replies else [thought(), text("Yes.")]
        if not isinstance(reply, list):
            return reply
        before, blocks = blocks_in(body), []
        for block in reply:
            if block["type"] == "thinking":
                block = block | {"signature": signature_for(before + blocks, block["thinking"])}
            elif block["type"] == "tool_use":
                block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}"} | block
            blocks.append(block)
        return raw(stream(*events_of(blocks, self.usage_for(body))))

    def usage_for(self, body):
        blocks, ends = blocks_in(body), breakpoints_in(body)
        reach = {
            bare(blocks[:n]) for end in ends for n in range(max(end - LOOKBACK, 0) + 1, end + 1)
        }
        read = max(map(len, reach & self.cache), default=0) // 4
        marked = {bare(blocks[:end]) for end in ends}
        self.cache |= marked
        written = max(map(len, marked), default=0) // 4 - read
        return {
            "input_tokens": len(bare(blocks)) // 4 - read - written + 3,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": written,
        }
