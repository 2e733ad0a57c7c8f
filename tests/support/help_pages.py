"""A source of documents for the world's agent."""

import hashlib

from audit import log
from tests.support import catalogs
from tools_admin import readers
from tools_admin.catalog import sources
from tools_admin.documents import indexing, library
from tools_admin.sources.documents import backend

SOURCE = {"name": "help", "kind": "documents"}


def give_source(world, **tool):
    entry = {"name": "search_help", "grants": catalogs.CUSTOMERS} | tool
    agent = catalogs.shop("")["agents"][0] | {"tools": ["search_help", "get_order"]}
    world.import_catalog({"sources": [SOURCE], "tools": [entry], "agents": [agent]})
    return sources.called("help")


def read_in_process(monkeypatch):
    """A real reader needs a process. This one takes a heading from the first line."""

    def read(content, name, allowed, owner=None):
        if content == b"broken":
            raise readers.Unreadable("no_text")
        heading, _, text = content.decode().partition("\n")
        return readers.Read("text/plain", name, content, (readers.Section(text, heading),))

    monkeypatch.setattr(readers, "read", read)


def add(source, name, text):
    return library.add(log.COMMAND_LINE, source, name, text.encode())


def index():
    while indexing.do_next():
        pass


def found(source, query):
    return backend.find(source, query, "")[0]


def texts(source, query):
    return [passage["text"] for passage in found(source, query)]


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()
