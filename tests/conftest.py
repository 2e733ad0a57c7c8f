import gc

import pytest
from django.core.management.commands import flush, migrate
from django.db import connection
from django.utils import translation

from agentsite.server import schema
from tests.support import repeating
from tests.support.scripted import ScriptedModel
from tests.support.service import Service
from tests.support.site import ONE_PROCESS, SEVERAL, Site
from tests.support.snapshot import OF_THE_SCHEMA
from tools_admin.sources.mcp import pool


def pytest_configure(config):
    repeating.plug_into(config)


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    for item in items:  # The pass on PostgreSQL goes by the marker, which no fixture sets.
        if "transactional_db" in item.fixturenames:
            item.add_marker(pytest.mark.django_db(transaction=True))
        elif "db" in item.fixturenames and not item.get_closest_marker("django_db"):
            item.add_marker(pytest.mark.django_db)
    yield
    # The long ones first, so that none is left to run alone at the end.
    items.sort(key=lambda item: not {"services", "slow"} & {m.name for m in item.iter_markers()})


def pytest_collection_finish():
    gc.freeze()  # What is loaded by now stays, and searching it for garbage is slow.


@pytest.fixture(autouse=True, scope="session")
def tables_as_on_a_new_site():
    """test_schema.py shows that migrating step by step makes the same, in many times as long."""
    handle = migrate.Command.handle

    def create_first(*arguments, **options):
        schema.create_if_empty()
        return handle(*arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(migrate.Command, "handle", create_first)
        yield


@pytest.fixture(autouse=True, scope="session")
def lengths_as_on_postgresql():
    """SQLite would store a text of any length, and not every test is repeated on PostgreSQL."""
    with pytest.MonkeyPatch.context() as patch:
        if connection.vendor == "sqlite":
            fits = "LENGTH(%(qn_column)s) <= %(max_length)s"
            patch.setitem(connection.data_type_check_constraints, "CharField", fits)
        yield


@pytest.fixture(autouse=True, scope="session")
def emptying_quickly():
    """After each test, delete rows, and keep those that only change with the schema.

    Truncating the tables, and making the permissions again, took longer than most tests.
    """

    def sql_flush(operations, style, tables, **options):
        emptied = [table for table in tables if table not in OF_THE_SCHEMA]
        statements = [f"DELETE FROM {operations.quote_name(table)};" for table in emptied]
        return statements if connection.vendor == "sqlite" else ["".join(statements)]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(type(connection.ops), "sql_flush", sql_flush)
        patch.setattr(flush, "emit_post_migrate_signal", lambda *arguments: None)
        yield


@pytest.fixture(autouse=True)
def in_english():
    """A request through the test client leaves its language active."""
    with translation.override("en"):
        yield


@pytest.fixture(autouse=True)
def no_kept_mcp_sessions():
    yield
    pool.close_all()


@pytest.fixture
def model():
    with ScriptedModel() as model:
        yield model
    assert model.violations == []


@pytest.fixture
def service():
    with Service() as service:
        yield service


@pytest.fixture
def embeddings(transactional_db, settings):
    from tests.support.embeddings import Embeddings

    with Embeddings() as server:
        settings.AGENTSITE_EMBEDDING_BASE_URL = f"{server.url}/v1"
        settings.AGENTSITE_EMBEDDING_MODEL = "synonyms"
        settings.AGENTSITE_EMBEDDING_SECONDS = 30
        yield server


@pytest.fixture
def world(transactional_db, settings, monkeypatch, tmp_path, model, service):
    from tests.support.world import World

    settings.OPENAI_BASE_URL, settings.OPENAI_MODEL = model.url, "scripted"
    world = World(tmp_path, model, service)
    monkeypatch.setattr("chat.runtime.dispatch.send", lambda *task: world.queue.append(task))
    return world


@pytest.fixture
def files_folder(settings, tmp_path):
    """An empty storage for this test alone."""
    from tests.support.stored_files import use_folder

    return use_folder(settings, tmp_path)


@pytest.fixture
def site(tmp_path, model):
    with Site(tmp_path, model.url) as site:
        yield site


@pytest.fixture(params=[ONE_PROCESS, pytest.param(SEVERAL, marks=pytest.mark.services)])
def each_site(request, tmp_path, model):
    with Site(tmp_path, model.url, request.param) as site:
        yield site
