"""Score the built-in model's first reply to each request in some YAML files.

python -m tests.benchmarks.builtin_model tests/benchmarks/requests/unseen-*.yaml
"""

import argparse
import json
import statistics
import string
import time
from itertools import permutations
from pathlib import Path

from ruamel.yaml import YAML

from chat.llm.builtin import DEFAULT_REPO, BuiltInModel
from chat.llm.protocol import Request, ToolSpec, UserMessage


class Deaf:
    def text(self, piece):
        pass

    def progress(self, note):
        pass


def load(path):
    data = YAML(typ="safe").load(Path(path))
    tools = [
        ToolSpec(
            tool["name"],
            tool["description"],
            tool["parameters"],
            tool.get("examples", ()),
            is_read=tool["effect"] == "read",
        )
        for tool in data["tools"]
    ]
    return tools, data["requests"]


def comparable(value):
    if isinstance(value, list):
        return [comparable(item) for item in value]
    if isinstance(value, dict):
        return {name: comparable(item) for name, item in value.items()}
    if isinstance(value, int | float):
        return value
    return str(value).casefold().strip(string.punctuation + " ")


def matches(call, expected, tools):
    """The listed arguments are there, and any other has its default."""
    if call.name != expected["tool"]:
        return False
    schema = next(tool.parameters for tool in tools if tool.name == call.name)
    properties = schema.get("properties", {})
    defaults = {name: field["default"] for name, field in properties.items() if "default" in field}
    given, wanted = json.loads(call.arguments), expected.get("arguments") or {}
    return wanted.keys() <= given.keys() and (
        comparable(defaults | given) == comparable(defaults | wanted)
    )


def is_right(calls, expect, tools):
    return len(calls) == len(expect) and any(
        all(matches(call, expected, tools) for call, expected in zip(order, expect, strict=True))
        for order in permutations(calls)
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+")
    parser.add_argument("--repo", default=DEFAULT_REPO)
    options = parser.parse_args()
    model, right, seconds = BuiltInModel(options.repo), 0, []
    for path in options.files:
        tools, requests = load(path)
        model.reply(Request("", [UserMessage("Hello")], tools), Deaf())  # Warms up, untimed.
        for request in requests:
            start = time.perf_counter()
            reply = model.reply(Request("", [UserMessage(request["say"])], tools), Deaf())
            seconds.append(time.perf_counter() - start)
            if is_right(reply.calls, request["expect"], tools):
                right += 1
                continue
            got = [f"{call.name} {call.arguments}" for call in reply.calls] or reply.text[:100]
            print(f"Missed: {request['say']}\n  wanted {request['expect']}\n  got    {got!r}")
    model.close()
    print(f"{right} of {len(seconds)} right")
    print(f"Seconds a request: median {statistics.median(seconds):.1f}, most {max(seconds):.1f}")


if __name__ == "__main__":
    main()
