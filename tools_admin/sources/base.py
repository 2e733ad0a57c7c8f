"""What every kind of source provides. To add one, subclass `Kind` and list it in `registry`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from django.utils.translation import gettext

from audit.lib.text import to_json
from tools_admin.definitions import connection as connections
from tools_admin.definitions.connection import Access, Caller, Connection
from tools_admin.definitions.proposal import Proposal
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.exceptions import CatalogError
from tools_admin.sources import last_check, questions
from tools_admin.sources.returned_files import Returned

if TYPE_CHECKING:  # Modules of Python tools may be imported before Django is set up.
    from tools_admin.models import User


@dataclass(frozen=True)
class Context:
    """Given by the server to any parameter of this type. The model never sees it."""

    user: "User"
    idempotency_key: str


@dataclass(frozen=True)
class Call:
    # The tool's `Source`, or None for a Python tool.
    source: Any
    definition: Definition
    # Those that take files hold each as a `File`.
    arguments: dict[str, Any]
    context: Context
    max_bytes: int
    approvers: tuple[str, ...] = ()
    ask: questions.Ask = questions.nobody_to_ask
    may_send: last_check.MaySend = last_check.always
    # Where the kind puts the files of its answer.
    returned: Returned = field(default_factory=Returned)

    def access(self) -> Access:
        """The source's connection, for this call and its user."""
        user, key = self.context.user, self.context.idempotency_key
        caller = Caller(self.source, user, self.definition.name, key, self.approvers)
        return self.source.access(caller)


class Kind(ABC):
    # What a source has as its `kind`, and what the console calls that.
    name: str
    label: Any
    # The key of a tool's definition that says what the tool calls.
    key = "target"
    # Whether its tools are listed by an OpenAPI document, and not by `propose`.
    reads_documents = False
    # The name of the console's page for such a source, if it has no connection to edit.
    page = ""

    @abstractmethod
    def run(self, asked: Call) -> tuple[Any, bool]:
        """Return the answer, and whether it was cut at `max_bytes`.

        Raise `TryAgain` or `Unavailable` only if it is certain that nothing was changed. Ask
        `may_send` at the last moment before a change leaves.
        """

    def describe(self, source: Any, definition: Definition, arguments: dict[str, Any]) -> str:
        """Return what `run` would send, with no secret in it."""
        return f"{definition.target_text} {to_json(arguments, indent=2)}"

    def check(self, definition: Definition) -> None:  # noqa: B027 (it may have nothing to check)
        """Raise `CatalogError` or `ValidationError` for a tool that could not be called."""

    def check_connection(self, connection: Connection) -> None:
        """Raise `CatalogError` for a connection that could not be used. Never quote a value."""
        connections.check(connection)

    def own_tool(self, source: str) -> Definition | None:
        """The tool that a source of this name has from the start, with no review."""
        return None

    def propose(self, access: Access) -> list[Proposal]:
        """Ask the service for all of its tools."""
        raise CatalogError(gettext("This kind of source cannot list its tools."))
