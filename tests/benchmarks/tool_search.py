"""How often the right tool is among those first offered, and how long choosing takes.

AGENTSITE_TEST_DATA=... python -m tests.benchmarks.tool_search

The English requests and answers are the Berkeley Function Calling Leaderboard's (Apache-2.0,
https://github.com/ShishirPatil/gorilla).
"""

import json
import os
import statistics
import time
from pathlib import Path

from ruamel.yaml import YAML

from tools_admin.catalog import relevance
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.lib import stemming

OFFERED = relevance.MAX_OFFERED - 1
REQUESTS = Path(__file__).parent / "requests"


def json_lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def bfcl(folder):
    """Three sets pooled into one catalog; of functions that share a name, the first is kept."""
    tools, requests = {}, []
    for part in ["multiple", "simple_python", "live_simple"]:
        file = f"BFCL_v4_{part}.json"
        answers = {row["id"]: row for row in json_lines(folder / "possible_answer" / file)}
        for case in json_lines(folder / file):
            for function in case["function"]:
                tools.setdefault(function["name"], Definition(**function, effect="read"))
            said = [entry["content"] for entry in case["question"][0] if entry["role"] == "user"]
            [right] = answers[case["id"]]["ground_truth"][0]
            requests.append((said[0], right))
    return list(tools.values()), requests


def russian(part):
    yaml = YAML(typ="safe")
    catalog = yaml.load(REQUESTS / "search-russian-tools.yaml")
    tools = []
    for name, (description, arguments) in catalog.items():
        properties = {key: {"description": text} for key, text in arguments.items()}
        parameters = {"type": "object", "properties": properties}
        tools.append(Definition(name=name, description=description, parameters=parameters))
    return tools, list(yaml.load(REQUESTS / "search-russian-requests.yaml")[part].items())


def share_found(tools, requests, limit):
    return statistics.mean(
        right in [tools[position].name for position in relevance.rank(tools, text, limit)]
        for text, right in requests
    )


def milliseconds(tools, text):
    start = time.perf_counter()
    relevance.rank(tools, text, OFFERED)
    return (time.perf_counter() - start) * 1000


def report(title, tools, requests):
    stemming.stem.cache_clear()
    cold = milliseconds(tools, requests[0][0])
    times = [milliseconds(tools, text) for text, _ in requests]
    print(f"{title}: {len(tools)} tools, {len(requests)} requests")
    for limit in [1, 5, OFFERED]:
        print(f"  in the first {limit}: {share_found(tools, requests, limit):.1%}")
    median, slow = statistics.median(times), statistics.quantiles(times, n=100)[-1]
    print(f"  ms a query: median {median:.1f}, 99th percentile {slow:.1f}, cold {cold:.0f}")


if __name__ == "__main__":
    if data := os.environ.get("AGENTSITE_TEST_DATA"):
        report("BFCL", *bfcl(Path(data) / "bfcl"))
    else:
        print("BFCL: skipped, since AGENTSITE_TEST_DATA is not set")
    for part in ["tuning", "unseen"]:
        report(f"Russian, {part}", *russian(part))
