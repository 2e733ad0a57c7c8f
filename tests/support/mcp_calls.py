"""Calls to an MCP source as one user or another, with no database."""

from pathlib import Path

from tools_admin.definitions.connection import Access, Caller, Connection
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.models import Source, User
from tools_admin.sources import questions
from tools_admin.sources.mcp import client


class Remote:
    def __init__(self, **connection):
        self.connection = connection

    def access(self, user=1, tool="", key=""):
        caller = Caller(Source(pk=1, name="desk"), User(pk=user), tool, key)
        return Access.of(Connection(kind="mcp", **self.connection), {}, caller)

    def call(self, name, arguments=None, user=1, key="k", ask=questions.nobody_to_ask, **fields):
        definition = Definition(name="tool", remote=name, description="Does it.", **fields)
        access = self.access(user, name, key)
        return client.call(access, definition, arguments or {}, key, 50_000, ask)[0]


class Person:
    """Gives the same answer to every question, and remembers them."""

    def __init__(self, action="accept", **content):
        self.answer, self.asked = questions.Answer(action, content or None), []

    def __call__(self, question):
        self.asked.append(question)
        return self.answer


def is_running(pid):
    try:
        return ") Z " not in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return False
