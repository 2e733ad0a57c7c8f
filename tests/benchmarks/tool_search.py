"""How often the right tool is among those first offered, and how long choosing takes.

AGENTSITE_TEST_DATA=... python -m tests.benchmarks.tool_search [--url URL --model MODEL]

The English requests and answers are the Berkeley Function Calling Leaderboard's (Apache-2.0,
https://github.com/ShishirPatil/gorilla).
"""

import json
import os
import statistics
import time
from pathlib import Path

from ruamel.yaml import YAML

from tests.benchmarks import search_setup
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.lib import stemming
from tools_admin.search import backlog, embedder, vectors
from tools_admin.search import tools as search

OFFERED = search.MAX_OFFERED - 1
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


def cosines_for(tools, requests):
    """For each request, its cosine with each tool, or None if there is no embedding model."""
    if not (endpoint := embedder.current()):
        return [None] * len(requests)
    texts, size = [search.text_of(tool) for tool in tools], endpoint.batch_size
    batches = (
        backlog.embedded(endpoint, texts[at : at + size]) for at in range(0, len(texts), size)
    )
    stored = [vector for batch in batches for vector in batch]
    return [
        vectors.cosines(embedder.meaning_of(endpoint, text).vector, stored) for text, _ in requests
    ]


def share_found(tools, requests, limit, cosines=None):
    return statistics.mean(
        right in [tools[position].name for position in search.rank(tools, text, limit, near)]
        for (text, right), near in zip(requests, cosines or [None] * len(requests), strict=True)
    )


def milliseconds(tools, text, cosines):
    start = time.perf_counter()
    search.rank(tools, text, OFFERED, cosines)
    return (time.perf_counter() - start) * 1000


def report(title, tools, requests, parts):
    cosines = cosines_for(tools, requests)
    stemming.stem.cache_clear()
    cold = milliseconds(tools, requests[0][0], cosines[0])
    times = [
        milliseconds(tools, text, near) for (text, _), near in zip(requests, cosines, strict=True)
    ]
    print(f"{title}: {len(tools)} tools")
    for name, part in parts.items():
        shares = ", ".join(
            f"first {limit}: {share_found(tools, requests[part], limit, cosines[part]):.1%}"
            for limit in [1, 5, OFFERED]
        )
        print(f"  {name}, {len(requests[part])} requests: {shares}")
    median, slow = statistics.median(times), statistics.quantiles(times, n=100)[-1]
    print(f"  ms to rank: median {median:.1f}, 99th percentile {slow:.1f}, cold {cold:.0f}")


if __name__ == "__main__":
    search_setup.start()
    if data := os.environ.get("AGENTSITE_TEST_DATA"):
        halves = {"all": slice(None), "tuning": slice(0, None, 2), "unseen": slice(1, None, 2)}
        report("BFCL", *bfcl(Path(data) / "bfcl"), halves)
    else:
        print("BFCL: skipped, since AGENTSITE_TEST_DATA is not set")
    (tools, tuning), (_, unseen) = russian("tuning"), russian("unseen")
    parts = {"tuning": slice(len(tuning)), "unseen": slice(len(tuning), None)}
    report("Russian", tools, tuning + unseen, parts)
