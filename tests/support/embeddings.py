"""An embedding model that knows a few synonyms, on loopback."""

from tests.support.service import Service
from tools_admin import search
from tools_admin.models import Source

TOPICS = [["refund", "money"], ["parcel", "package", "посылк"], ["password", "login"]]


def vector_of(text):
    """One dimension for each topic, and one for everything else."""
    found = [float(any(word in text.lower() for word in topic)) for topic in TOPICS]
    return [*found, float(not any(found))]


def answer_with(vector):
    def answer(request):
        texts = request.body["input"]
        data = [{"index": at, "embedding": vector(text)} for at, text in enumerate(texts)]
        return {"data": data[::-1], "usage": {"prompt_tokens": 10 * len(texts)}}

    return answer


class Embeddings(Service):
    def reset(self):
        super().reset()
        self.answer = answer_with(vector_of)

    @property
    def batches(self):
        return [request.body["input"] for request in self.ledger]


def new_source(name="help"):
    return Source.objects.create(name=name)


def put(source, document, *texts, title=""):
    search.put(source, document, search.prepare(title, map(search.Piece, texts)))


def texts_found(source, query, limit=5):
    return [one.text for one in search.search(source, query, limit).passages]
