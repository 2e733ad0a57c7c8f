import json
import time
from dataclasses import asdict, replace

import pytest

from audit import log
from tests.support.gitea import PRIVATE, gitea  # noqa: F401
from tests.support.provider import CALLBACK
from tests.support.scripted import calls, say
from tools_admin.catalog import plans, sync_sources
from tools_admin.definitions.connection import Caller
from tools_admin.exceptions import CannotConnect, NotConnected
from tools_admin.models import Credential, Source, Tool
from tools_admin.sources import credentials, openapi
from tools_admin.sources.personal import flow, store

COMMENTS = "/repos/{owner}/{repo}/issues/{index}/comments"
DIARY = {"owner": "alice", "repo": "diary", "index": 1}


def take_tools(world, gitea, auth):  # noqa: F811
    """Two of the operations in its own document, for all customers. Return their names."""
    document = gitea.document()
    document["paths"] = {
        path: {method: document["paths"][path][method]}
        for path, method in [("/user", "get"), (COMMENTS, "post")]
    }
    world.import_catalog({"sources": [{"name": "gitea", "base_url": gitea.api_url, "auth": auth}]})
    source = Source.objects.get(name="gitea")
    proposals = openapi.read(json.dumps(document).encode()).proposals
    sync_sources.remember(log.COMMAND_LINE, source, proposals)
    plans.importing(lambda _: sync_sources.take(log.COMMAND_LINE, source))
    tools = sorted(Tool.objects.filter(published__source=source), key=lambda one: one.name)
    for tool in tools:
        tool.groups.set(world.customer.groups.all())
    Tool.objects.filter(published__source=source).update(enabled=True, reviewed=True)
    world.set_agent(tools=[tool.name for tool in tools])
    return source, *(tool.name for tool in tools)


def ask(world, user, tool, arguments):
    world.new_conversation(user)
    world.turn(calls((tool, arguments)), say("Done."))
    if world.statuses == ["waiting"]:
        world.approve()
        world.work()
    return world.conversation.calls.get().status, json.dumps(world.told)


def test_each_person_acts_as_themselves(world, gitea):  # noqa: F811
    source, comment, whoami = take_tools(world, gitea, gitea.application(CALLBACK))
    alice, bob = (world.add_user(name, "customers") for name in ("alice", "bob"))
    address, state = flow.begin(bob, source, CALLBACK)
    with pytest.raises(CannotConnect, match="not granted"):
        flow.finish(bob, state, gitea.authorize("bob", address, granted=False))
    for user in (alice, bob):
        address, state = flow.begin(user, source, CALLBACK)
        flow.finish(user, state, gitea.authorize(user.username, address))
    for user in (alice, bob):
        assert f"{user}@example.com" in ask(world, user, whoami, {})[1]

    status, told = ask(world, bob, comment, DIARY | {"body": "Bob was here"})
    assert (status, "HTTP 404" in told) == ("failed", True)
    row = Credential.objects.get(user=alice)
    due = replace(store.tokens_in(row), renew_at=time.time())
    store.unchanged(row).update(encrypted_values=Credential.encrypt(asdict(due)))
    assert ask(world, alice, comment, DIARY | {"body": "Dear diary"})[0] == "done"
    assert not store.tokens_in(Credential.objects.get(user=alice)).is_due
    written = gitea.api("alice", "GET", f"/repos/{PRIVATE}/issues/1/comments")
    authors = {one["body"]: one["user"]["login"] for one in written}
    assert (authors["Dear diary"], "Bob was here" in authors) == ("alice", False)

    # Gitea ends a refresh token that has been used, and has its own code for that.
    Credential.objects.filter(user=alice).update(encrypted_values=Credential.encrypt(asdict(due)))
    with pytest.raises(NotConnected):
        credentials.headers_for(source.access(Caller(source, alice)))
    assert not store.must_connect(source, bob)
