"""Indexing and searching 100,000 passages.

AGENTSITE_TEST_DATA=... python -m tests.benchmarks.big_search [PASSAGES] [DIMENSIONS]

A passage is five random sentences of XQuAD (see passage_search) and three random numbers, and the
queries are its questions. Half of each are Russian. Vectors are random, from a server in this
process. For PostgreSQL, set AGENTSITE_TEST_ON_POSTGRESQL and AGENTSITE_TEST_DATABASE_URL.
"""

import json
import os
import random
import re
import resource
import statistics
import subprocess
import sys
import time
import zlib
from pathlib import Path

import msgspec
from django.conf import settings
from django.core.management import call_command
from django.db import connection

from tests.benchmarks.passage_search import articles
from tests.support.service import Service
from tools_admin import search
from tools_admin.models import Source
from tools_admin.search import backlog, passages
from tools_admin.search.lazy import np

IN_A_DOCUMENT = 100
chance = random.Random(1)


def material(language):
    found = articles(Path(os.environ["AGENTSITE_TEST_DATA"]) / "xquad", language)
    paragraphs = [one for article in found for one in article["paragraphs"]]
    sentences = [part for one in paragraphs for part in re.split(r"(?<=\.) ", one["context"])]
    return sentences, [one["question"] for paragraph in paragraphs for one in paragraph["qas"]]


def put(source, number, sentences):
    texts = (
        " ".join([*chance.sample(sentences, 5), *map(str, chance.sample(range(10**6), 3))])
        for _ in range(IN_A_DOCUMENT)
    )
    search.put(source, number, search.prepare("", map(search.Piece, texts)))


def random_vectors(dimensions):
    def vector(text):
        return np.random.default_rng(zlib.crc32(text.encode())).normal(size=dimensions).round(4)

    return lambda request: msgspec.json.encode(
        {"data": [{"embedding": vector(text).tolist()} for text in request.body["input"]]}
    )


def clocks():
    return time.perf_counter(), time.process_time()


def since(start):
    return [now - then for now, then in zip(clocks(), start, strict=True)]


def report_work(title, start):
    wall, cpu = since(start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{title}: {wall:.0f} s, {cpu:.0f} s of CPU, at most {peak:.0f} MB", flush=True)


def timed(source, query):
    start = clocks()
    found = search.search(source, query, 10)
    assert found.by_meaning == bool(settings.AGENTSITE_EMBEDDING_MODEL), found.problem
    return since(start)


def report_searches(title, times):
    for clock, seconds in zip(["ms", "ms of CPU"], zip(*times, strict=True), strict=True):
        ordered = sorted(1000 * one for one in seconds)
        median, slow = statistics.median(ordered), ordered[int(0.95 * len(ordered))]
        print(f"  {title}, {clock}: median {median:.0f}, 95th percentile {slow:.0f}", flush=True)


def in_a_new_worker(query):
    chosen = {name: getattr(settings, name) for name in dir(settings) if "EMBEDDING" in name}
    given = json.dumps([str(connection.settings_dict["NAME"]), chosen, query])
    command = [sys.executable, "-m", __spec__.name, "first", given]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def first_search(database, chosen, query):
    connection.settings_dict["NAME"] = database
    for name, value in chosen.items():
        setattr(settings, name, value)
    source = Source.objects.get()
    passages.warm_up()
    print(json.dumps(timed(source, query)))


def measure_searches(source, sentences, queries):
    report_searches("a search", [timed(source, query) for query in queries])
    after_changes = []
    for query in queries[:5]:
        put(source, chance.randrange(10), sentences)
        after_changes.append(timed(source, query))
        backlog.work()
        after_changes.append(timed(source, query))
    report_searches("after a change", after_changes)
    report_searches("first in a worker", [in_a_new_worker(query) for query in queries[:2]])


def main(count=100_000, dimensions=384):
    call_command("migrate", verbosity=0)
    source = Source.objects.create(name="big")
    (english, questions), (russian, more_questions) = material("en"), material("ru")
    queries = chance.sample(questions + more_questions, 100)
    documents, start = count // IN_A_DOCUMENT, clocks()
    for number in range(1, documents + 1):
        put(source, number, russian if number % 2 else english)
        if number % (documents // 4) == 0:
            report_work(f"Indexed {number * IN_A_DOCUMENT}", start)
    measure_searches(source, english, queries)
    with Service() as server:
        server.answer = lambda request: server.ledger.clear() or random_vectors(dimensions)(request)
        settings.AGENTSITE_EMBEDDING_BASE_URL = server.url
        settings.AGENTSITE_EMBEDDING_MODEL, settings.AGENTSITE_EMBEDDING_BATCH_SIZE = "random", 256
        start = clocks()
        backlog.work()
        report_work(f"Embedded {count}", start)
        measure_searches(source, english, queries)


if __name__ == "__main__":
    if sys.argv[1:2] == ["first"]:
        first_search(*json.loads(sys.argv[2]))
    else:
        main(*map(int, sys.argv[1:]))
