import uuid
from dataclasses import asdict, replace

import pytest

from tests.support.provider import CALLBACK, Provider
from tools_admin import execute
from tools_admin.models import Credential, Source, Tool
from tools_admin.sources.personal import flow, store


class Shop:
    """The world's source, with each person's own account at a provider."""

    def __init__(self, world):
        self.world, self.provider, self.user = world, Provider(world.service), world.customer
        self.set(auth=self.provider.auth)

    def set(self, **keys):
        source = {"name": "shop", "base_url": self.provider.url, "auth": self.provider.auth}
        self.world.import_catalog({"sources": [source | keys]})
        self.source = Source.objects.get(name="shop")

    def begin(self):
        address, state = flow.begin(self.user, self.source, CALLBACK)
        return state, self.provider.authorize(self.user.username, address)

    def connect(self):
        flow.finish(self.user, *self.begin())

    def age(self, **changes):
        """Make the tokens expire, unless told what else to change."""
        row = Credential.objects.get(user=self.user)
        tokens = replace(store.tokens_in(row), **changes or {"renew_at": 1, "expires_at": 1})
        store.unchanged(row).update(encrypted_values=Credential.encrypt(asdict(tokens)))

    def run(self, tool, **arguments):
        version = Tool.objects.get(name=tool).live
        return execute.run(version, self.user, arguments | {"customer": "C-1"}, str(uuid.uuid4()))

    def read(self):
        return self.run("get_order", order_id="A-1")

    def write(self):
        return self.run("add_note", text="Hello")

    @property
    def must_connect(self):
        return store.must_connect(self.source, self.user)


@pytest.fixture
def shop(world):
    return Shop(world)


@pytest.fixture
def connected(shop):
    shop.connect()
    return shop
