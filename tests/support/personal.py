"""The small catalog, with a source at which each person has an account of their own."""

from chat.actions import connections
from tools_admin.models import Source

HELP = "Make one under <b>Settings</b>."


def with_auth(world, **auth):
    auth = auth or {"type": "user_token", "help": HELP}
    source = {"name": "shop", "base_url": world.service.url, "headers": {}, "auth": auth}
    world.import_catalog({"sources": [source]})
    return Source.objects.get()


def connect(world, token="first-token", user=None):
    connections.give_token(user or world.customer, Source.objects.get(), token)


def tokens_sent(world):
    return [one.headers["Authorization"].removeprefix("Bearer ") for one in world.service.ledger]
