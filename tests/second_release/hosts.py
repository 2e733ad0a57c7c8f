"""The stored site's services, behind one proxy on loopback.

Approvals, connected accounts and vectors are bound to addresses, so those cannot hold a port that
the system picks. Their names end in .localhost, and so lead to no other machine without the proxy.
"""

from types import SimpleNamespace

from tests.support import embeddings
from tests.support.provider import Provider
from tests.support.service import Service

SHOP = "http://shop.localhost"
CALENDAR = "http://calendar.localhost"
NOTES = "http://notes.localhost"
TRACKER = "http://tracker.localhost"
WIKI = "http://wiki.localhost"
VECTORS = "http://vectors.localhost"
WEBSITE = "http://www.localhost"


def host_of(request):
    return f"http://{request.headers['Host']}"


class Hosts(Service):
    """`answers` has a function for each host that says more than "ok"."""

    def reset(self):
        super().reset()
        self.calendar = Provider(SimpleNamespace(url=CALENDAR))
        self.answers = {
            CALENDAR: self.calendar.answer,
            VECTORS: embeddings.answer_with(embeddings.vector_of),
        }
        self.answer = self.route

    def route(self, request):
        return self.answers.get(host_of(request), lambda _: {"ok": True})(request)

    @property
    def variables(self):
        return {"http_proxy": self.url, "https_proxy": self.url, "no_proxy": "127.0.0.1"}

    def sent_to(self, host):
        return [request for request in self.ledger if host_of(request) == host]
