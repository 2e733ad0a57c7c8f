"""A site in this process, and one person's way into it: the page, the widget or the API."""

import json
import random
import tempfile
from contextlib import contextmanager
from functools import cache, partial
from itertools import count
from pathlib import Path
from unittest import mock

from django.conf import settings
from django.test import Client, override_settings

from agentsite.accounts import tokens
from agentsite.server import startup
from audit import log
from chat.actions import messaging
from chat.models import Budget, Conversation
from chat.rendering import timeline
from tests.benchmarks.features import talk_data
from tests.benchmarks.features.timing import RUNS, measure
from tests.support import catalogs, host, websites
from tests.support.following import Server
from tests.support.scripted import ScriptedModel
from tests.support.service import Service
from tests.support.sockets import Socket
from tests.support.world import World
from tools_admin.models import Agent

NUMBERS = count(1)
AGENT = {"attachments": True, "gateway": True}
NO_LIMITS = {"AGENTSITE_MESSAGES_PER_MINUTE": 10_000, "AGENTSITE_CALLS_PER_MINUTE": 10_000}


def check(response, sign=""):
    assert response.status_code < 300, (response.status_code, response.content[:500])
    assert sign.encode() in response.content, response.content[:500]
    return response


class Way:
    """Someone new. Until `follow`, nothing of theirs is open."""

    name = ""

    def __init__(self, shop):
        self.shop, self.id = shop, None
        self.user = shop.world.add_user(f"user{next(NUMBERS)}", "customers", customer_id="C-1")

    def start(self, agent="support"):
        self.follow(messaging.start_conversation(self.user, agent).pk)
        return self

    def turn(self, text, *steps, until="idle", **more):
        """Send a message, and return all that is shown until the turn has this status."""
        self.shop.world.model.reset()
        self.shop.world.model.script(*steps)
        self.send(text, **more)
        return self.finish(until)

    def finish(self, until="idle"):
        self.shop.world.work()
        return self.shown_until(until)


class Page(Way):
    name, subprotocols = "page", ()
    files = "/chat/{}/files/"

    def __init__(self, shop):
        super().__init__(shop)
        self.client = Client()
        self.client.force_login(self.user)

    def follow(self, id):
        first, _ = timeline.page_before(Conversation(pk=id))
        address = f"/ws/chat/{id}/?message={first}"
        self.id, self.open = id, Socket(self.shop.server, self.client, address, self.subprotocols)
        return self.open.ping()

    def read(self, id):
        check(self.client.get(f"/chat/{id}/"), "from-assistant")
        assert "from-assistant" in self.follow(id)

    def send(self, text, **more):
        self.open.put(type="websocket.receive", text=json.dumps({"text": text} | more))
        shown = self.open.until("data-receipt")
        assert 'data-receipt="accepted"' in shown, shown
        if 'data-status="running"' not in shown:
            self.open.until('data-status="running"')

    def shown_until(self, status):
        return self.open.until(f'class="state" data-status="{status}"')

    def confirm(self, call):
        check(self.client.post(f"/calls/{call.pk}/approve/", {"digest": call.digest}))

    def delete(self, id):
        assert self.client.post(f"/chat/{id}/delete/")["HX-Redirect"]


class Widget(Page):
    name = "widget"

    def __init__(self, shop):
        self.shop, self.subject = shop, f"person{next(NUMBERS)}"
        session = websites.Session(host.token_for(self.subject))
        self.user, self.subprotocols = session.user, ["agentsite", session.token]
        self.client = Client(headers={"Agentsite-Session": session.token})


class Api(Way):
    name, files = "API", "/api/conversations/{}/attachments"

    def __init__(self, shop):
        super().__init__(shop)
        self.token = tokens.issue(log.COMMAND_LINE, self.user)
        self.client = Client(headers={"Authorization": f"Bearer {self.token}"})

    def post(self, path, **body):
        return check(self.client.post(f"/api{path}", body, "application/json"))

    def follow(self, id):
        self.id, self.open = id, self.shop.server.follow(self.token, id)
        has_turns = Conversation(pk=id).last_turn()
        return self.shown_until("idle") if has_turns else ""

    def read(self, id):
        check(self.client.get(f"/api/conversations/{id}"), '"assistant"')

    def send(self, text, **more):
        self.post(f"/conversations/{self.id}/messages", text=text, **more)
        self.shown_until("running")

    def shown_until(self, status):
        events = self.open.until("status", status=status)
        return json.dumps([one.data for one in events[-100:]], ensure_ascii=False)

    def confirm(self, call):
        self.post(f"/approvals/{call.pk}/approve", digest=call.digest)

    def delete(self, id):
        check(self.client.delete(f"/api/conversations/{id}"))


class Shop:
    def __init__(self, world, server):
        self.world, self.server = world, server
        self.with_past = cache(self.make_past)
        Budget.objects.all().delete()
        world.set_catalog(support=AGENT)
        self.set_website()

    def set_website(self, **changes):
        agents = {"agents": ["support"], "secret": host.SECRET}
        websites.set_website(self.world, **agents | changes)

    def make_past(self, way, conversations, exchanges):
        """Someone with so many conversations, and the ids of those. `with_past` keeps them."""
        person = way(self)
        return person, talk_data.conversations(person.user, conversations, exchanges)

    def rows(self, feature, ways, unit, small, usual, prepare, runs=RUNS):
        """Time `prepare(shop, way, size)` for each way."""
        for way in ways:
            prepared = partial(self.afresh, prepare, way)
            measure(feature, way.name, unit, small, usual, prepared, runs)
            self.close_pages()
        self.world.set_catalog(support=AGENT)

    def afresh(self, prepare, way, size):
        self.close_pages()
        self.world.service.reset()
        self.world.service.answer = lambda request: talk_data.record(1)
        return prepare(self, way, size)

    def close_pages(self):
        while self.server.followers:
            self.server.followers.pop().leave()


PAGES, WAYS = [Page, Widget], [Page, Widget, Api]


@contextmanager
def running_shop():
    random.seed(1)
    startup.prepare(check_keys=True)
    with (
        tempfile.TemporaryDirectory() as folder,
        ScriptedModel() as model,
        Service() as service,
        Server() as server,
        override_settings(
            OPENAI_BASE_URL=model.url,
            OPENAI_MODEL="scripted",
            AGENTSITE_CONTEXT_WINDOW=128_000,
            ALLOWED_HOSTS=[*settings.ALLOWED_HOSTS, "testserver"],
            **NO_LIMITS,
        ),
        mock.patch("chat.runtime.dispatch.send", lambda *task: world.queue.append(task)),
    ):
        world = World(Path(folder), model, service)
        yield Shop(world, server)


def with_tools(shop, how_many):
    """The name of an agent that has so many tools, each about something else."""
    name = f"with_{how_many}"
    if not Agent.objects.filter(name=name).exists():
        tools = [
            catalogs.tool(f"get_{how_many}_{n}", "read", "GET", "/", order_id=catalogs.ORDER_ID)
            | {"description": talk_data.prose(25)}
            for n in range(how_many)
        ]
        agent = catalogs.shop("")["agents"][0] | AGENT
        agent |= {"name": name, "tools": [one["name"] for one in tools]}
        shop.world.import_catalog({"tools": tools, "agents": [agent]})
    shop.set_website(agents=["support", name])
    return name
