"""A tool's arguments, checked and completed for one user: all that is needed to run it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from django.utils.translation import gettext as _

from tools_admin.access import explain, policy, rights
from tools_admin.definitions import arguments
from tools_admin.definitions.tool_and_agent import Definition, digest
from tools_admin.models import ToolVersion, User
from tools_admin.sources import identity


@dataclass(frozen=True)
class ToolRequest:
    version: ToolVersion
    arguments: dict[str, Any]
    bound: dict[str, Any]
    user: User

    @property
    def values(self) -> dict[str, Any]:
        return self.arguments | self.bound

    @cached_property
    def digest(self) -> str:
        runs_as = identity.for_digest(self.version.source, self.user)
        return policy.execution_digest(self.version, self.arguments, self.bound, runs_as)

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(self.version.tool_id, self.version.definition, self.arguments)


def checked(version: ToolVersion, user: User, given: dict[str, Any]) -> ToolRequest:
    """Validate the arguments and add the bound ones, or raise `BadArguments`."""
    valid = arguments.validated(version.definition, given)
    if (bound := rights.bound_values(user, version.definition)) is None:
        message = _("%s lacks an attribute that this tool is bound to.") % user
        raise arguments.BadArguments(message, "bound")
    for holds, sentence in explain.source_needs(user, version.source) if version.source else []:
        if not holds:
            raise arguments.BadArguments(f"{user}: {sentence}", "bound")
    return ToolRequest(version, valid, bound, user)


def fingerprint(tool: int | None, definition: Definition, given: dict[str, Any]) -> str:
    """Equal for requests that mean the same."""
    return digest([tool, arguments.canonical(definition, given)])
