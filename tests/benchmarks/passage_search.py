"""How often the passage with the answer is among the first that a search returns.

AGENTSITE_TEST_DATA=... python -m tests.benchmarks.passage_search [--url URL --model MODEL]

The data is XQuAD, by Artetxe, Ruder and Yogatama, from SQuAD by Rajpurkar et al. (CC BY-SA 4.0,
https://github.com/google-deepmind/xquad).
"""

import json
import os
import statistics
from bisect import bisect
from pathlib import Path

from tests.benchmarks import search_setup
from tools_admin import search
from tools_admin.documents import cutting
from tools_admin.models import Passage, Source
from tools_admin.search import backlog


def articles(folder, language):
    return json.loads((folder / f"xquad.{language}.json").read_text(encoding="utf-8"))["data"]


def load(source, folder, language):
    """Each article is a document with no title, which is cut into passages as any other is.

    Return the questions, each with the passage in which its answer begins.
    """
    questions = []
    for number, article in enumerate(articles(folder, language)):
        text = "\n\n".join(one["context"] for one in article["paragraphs"])
        parts = list(cutting.cut(text, cutting.LONGEST, cutting.GAPS))
        search.put(source, number, search.prepare("", map(search.Piece, parts)))
        starts = [text.index(part) for part in parts]
        for paragraph in article["paragraphs"]:
            for one in paragraph["qas"]:
                at = text.index(paragraph["context"]) + one["answers"][0]["answer_start"]
                questions.append((one["question"], (number, bisect(starts, at) - 1)))
    return questions


def ranks(source, questions):
    """For each question, where its passage came, from 0. It is 5 if not in the first five."""
    found = []
    for text, right in questions:
        answer = search.search(source, text, 5)
        assert not answer.problem, answer.problem
        places = [(one.document, one.position) for one in answer.passages]
        found.append(places.index(right) if right in places else 5)
    return found


def share(found, limit):
    return statistics.mean(rank < limit for rank in found)


if __name__ == "__main__":
    search_setup.start()
    for language in ["en", "ru"]:
        source = Source.objects.create(name=language)
        questions = load(source, Path(os.environ["AGENTSITE_TEST_DATA"]) / "xquad", language)
        backlog.work()
        found = ranks(source, questions)
        print(f"{language}: {Passage.objects.filter(block__source=source).count()} passages")
        for title, part in {"all": found, "tuning": found[::2], "unseen": found[1::2]}.items():
            shares = ", ".join(f"first {limit}: {share(part, limit):.1%}" for limit in [1, 3, 5])
            print(f"{language}, {title}, {len(part)} questions: {shares}")
