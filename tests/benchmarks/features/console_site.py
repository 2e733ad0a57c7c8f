"""The site on which the console is timed. It is filled anew for each size of each kind of data."""

import random
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

from django.conf import settings
from django.db import connection
from django.test import Client

from agentsite.accounts import tokens
from agentsite.server import startup
from audit import log
from tests.benchmarks.big_data import insert
from tests.benchmarks.features.timing import RUNS, measure
from tests.support import catalogs
from tests.support.forms import Page
from tests.support.scripted import ScriptedModel
from tests.support.service import Service
from tests.support.snapshot import Snapshot
from tests.support.world import World
from tools_admin.access import roles
from tools_admin.models import User

WORDS = """order invoice parcel refund customer address delivery payment account ticket warehouse
price discount contract report supplier stock return status history note reminder schedule branch
заказ счёт посылка возврат клиент адрес доставка оплата склад цена скидка договор отчёт""".split()  # noqa: SIM905
NAMES = ["anna", "boris", "Chen", "dmitri", "elena", "Иван", "мария", "Oliver", "priya", "zoë"]


def prose(words):
    return " ".join(random.choices(WORDS, k=words)).capitalize() + "."


def add_users(count, **columns):
    """Return their ids."""
    names = (f"{random.choice(NAMES)}.{number}" for number in range(count))
    rows = [{"username": name, "email": f"{name}@example.com", "password": "!"} for name in names]
    insert(User, [row | columns for row in rows])
    return list(User.objects.filter(username__contains=".").values_list("pk", flat=True))


def restore(snapshot):
    """PostgreSQL would look in every table for each user that is deleted."""
    if connection.vendor == "postgresql" and User.objects.count() > 500:
        connection.cursor().execute(f"TRUNCATE {', '.join(snapshot.tables)}")
    snapshot.restore()


class Site:
    def __init__(self, world):
        self.world = world
        groups = [roles.ADMINISTRATORS, roles.APPROVERS, "support", "customers"]
        self.admin = world.add_user("admin", *groups, staff=True, customer_id="C-0")
        world.set_catalog(support=catalogs.HANDOFF)
        self.client = Client(headers={"Host": "localhost"})
        self.client.force_login(self.admin)
        token = tokens.issue(log.COMMAND_LINE, self.admin)
        self.api = Client(headers={"Host": "localhost", "Authorization": f"Bearer {token}"})
        self.get("/admin/")()  # So that importing the site's code is not counted.
        self.empty, self.filled, self.holds = Snapshot(), {}, None

    def hold(self, fill, size):
        """Have the database hold what `fill` makes, and return what that returned."""
        if (fill, size) not in self.filled:
            self.filled = {key: kept for key, kept in self.filled.items() if key[0] is fill}
            restore(self.empty)
            random.seed(size)
            made = fill(self, size)
            self.filled[fill, size] = made, Snapshot()
        elif self.holds != (fill, size):
            restore(self.filled[fill, size][1])
        if self.holds != (fill, size) and connection.vendor == "postgresql":
            connection.cursor().execute("VACUUM ANALYZE")  # As autovacuum would have.
        self.holds = fill, size
        return self.filled[fill, size][0]

    def rows(self, fill, unit, small, usual):
        """Return what times a row. Its `action` is given what `fill` returned."""

        def row(feature, action, way="page", *, changes=False, runs=RUNS):
            def prepare(size):
                made = self.hold(fill, size)
                self.holds = None if changes else self.holds
                return action(made)

            measure(feature, way, unit, small, usual, prepare, runs)

        return row

    def get(self, url, sign=""):
        client = self.api if url.startswith("/api/") else self.client
        return lambda: check(client.get(url), sign)

    def post(self, url, values, sign=""):
        if url.startswith("/api/"):
            return lambda: check(self.api.post(url, values, "application/json"), sign)
        return lambda: check(self.client.post(url, values, follow=True), sign)

    def press(self, url, button, sign, to=None, **typed):
        """Send the page's form, and load the page that follows."""
        values = Page(self.client, url).values | {"press": button} | typed
        return self.post(to or url, values, sign)


def check(response, sign):
    assert response.status_code in {200, 201}, (response.status_code, response.text[:500])
    assert sign in response.text, f"{sign} is not in {response.request['PATH_INFO']}"


@contextmanager
def new_site():
    """Tasks are queued and left, unless a row does them."""
    startup.prepare(check_keys=True)
    with Service() as service, ScriptedModel() as model, tempfile.TemporaryDirectory() as folder:
        settings.OPENAI_BASE_URL, settings.OPENAI_MODEL = model.url, "scripted"
        world = World(Path(folder), model, service)
        with mock.patch("chat.runtime.dispatch.send", lambda *task: world.queue.append(task)):
            yield Site(world)
