"""The site on which commands are timed, which each row gets in the state that it needs."""

import json
import random
import re
from functools import cache

from django.db import connection
from django.test import Client

from agentsite.server import startup
from audit import sealer
from tests.benchmarks.features.timing import measure
from tests.support.snapshot import Snapshot
from tests.support.world import World
from tools_admin.access import roles


class Bench:
    def __init__(self, site, model, service, data):
        self.site, self.model, self.service, self.data = site, model, service, data
        startup.prepare(check_keys=True)
        self.world = World(site.folder, model, service)
        self.client = Client(headers={"Host": "localhost"})
        self.client.force_login(self.world.add_user("admin", roles.ADMINISTRATORS, staff=True))
        self.client.get("/admin/")  # So that importing the site's code is not counted.
        sealer.seal()
        self.empty, self.filled = Snapshot(), {}

    def fill(self, filler, size):
        """Leave in the site only what `filler(bench, size)` makes, and return what that did."""
        if (filler, size) in self.filled:
            snapshot, made = self.filled[filler, size]
            snapshot.restore()
        else:
            self.empty.restore()
            random.seed(size)
            made = filler(self, size)
            sealer.seal()
            self.filled[filler, size] = Snapshot(), made
        if connection.vendor == "postgresql":  # As autovacuum would have.
            connection.cursor().execute("VACUUM ANALYZE")
        return made

    def rows(self, filler, unit, small, usual):
        """For rows on the same data. `action(made)` gives what is timed."""

        def row(feature, way, action):
            def prepare(size):
                return action(self.fill(filler, size))

            measure(feature, way, unit, small, usual, prepare, runs=1)

        return row

    def command(self, *arguments, says):
        def run():
            said = self.site.run(*map(str, arguments)).stdout
            assert says in said, said[-2000:]

        return run

    def page(self, address, posted=None, *, says):
        def visit():
            send = self.client.get if posted is None else self.client.post
            assert says in send(address, posted, follow=True).text

        return visit

    def write(self, name, content):
        (path := self.site.folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def prose(self, count):
        return " ".join(random.choices(sentences_in(self.data), k=count))


@cache
def sentences_in(data):
    """XQuAD's, in English and in Russian."""
    files = [json.loads(file.read_bytes()) for file in data.glob("xquad/*.json")]
    articles = [article for file in files for article in file["data"]]
    texts = [paragraph["context"] for one in articles for paragraph in one["paragraphs"]]
    found = (one for text in texts for one in re.split(r"(?<=\.) ", text))
    return sorted(one for one in found if 40 < len(one) < 200)
