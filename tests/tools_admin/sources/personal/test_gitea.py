from tests.support.gitea import gitea  # noqa: F401
from tools_admin.definitions.connection import Caller
from tools_admin.models import Source
from tools_admin.sources import credentials
from tools_admin.sources.personal import flow, store

CALLBACK = "https://agents.example/connected"


def test_each_person_acts_as_themselves(world, gitea):  # noqa: F811
    auth = gitea.application(CALLBACK)
    world.import_catalog({"sources": [{"name": "gitea", "base_url": gitea.api_url, "auth": auth}]})
    source = Source.objects.get(name="gitea")
    for name in ("alice", "bob"):
        user = world.add_user(name)
        assert store.must_connect(source, user)
        address, state = flow.begin(user, source, CALLBACK)
        flow.finish(user, state, gitea.authorize(name, address))
        assert not store.must_connect(source, user)
        headers, _ = credentials.headers_for(source.access(Caller(source, user)))
        assert gitea.http.get(f"{gitea.api_url}/user", headers=headers).json()["login"] == name
