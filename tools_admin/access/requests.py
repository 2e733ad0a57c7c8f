"""A tool's arguments, checked and completed for one user: all that is needed to run it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol

from django.utils.text import format_lazy
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from audit.lib.text import to_json
from tools_admin.access import explain, policy, rights
from tools_admin.definitions import arguments, tool_files
from tools_admin.definitions.tool_and_agent import Definition, digest
from tools_admin.models import ToolVersion, User
from tools_admin.sources import identity


class KnownFile(Protocol):
    name: str
    sha256: str


@dataclass(frozen=True)
class ToolRequest:
    """`files` has the hash of each file that the arguments refer to, by its id."""

    version: ToolVersion
    arguments: dict[str, Any]
    bound: dict[str, Any]
    user: User
    files: dict[str, str] = field(default_factory=dict)

    @property
    def values(self) -> dict[str, Any]:
        return self.arguments | self.bound

    @cached_property
    def digest(self) -> str:
        runs_as = identity.for_digest(self.version.source, self.user)
        return policy.execution_digest(
            self.version, self.arguments, self.bound, runs_as, self.files
        )

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint(
            self.version.tool_id, self.version.definition, self.arguments, self.files
        )


def checked(
    version: ToolVersion,
    user: User,
    given: dict[str, Any],
    known: Mapping[str, KnownFile] | None = None,
) -> ToolRequest:
    """Validate the arguments and add the bound ones, or raise `BadArguments`.

    `known` has the files that they may refer to. It is None for a request that is only shown.
    """
    valid = arguments.validated(version.definition, given)
    files = {} if known is None else hashes(version.definition, valid, known)
    if (bound := rights.bound_values(user, version.definition)) is None:
        lacking = _("%s lacks an attribute that this tool is bound to.") % user
        raise arguments.BadArguments(lacking, "bound")
    for holds, sentence in explain.source_needs(user, version.source) if version.source else []:
        if not holds:
            raise arguments.BadArguments(f"{user}: {sentence}", "bound")
    return ToolRequest(version, valid, bound, user, files)


def hashes(
    definition: Definition, given: dict[str, Any], known: Mapping[str, KnownFile]
) -> dict[str, str]:
    """Of each file that the arguments refer to. Raises `BadArguments` if one is not `known`."""
    named = tool_files.ids_in(given, definition.file_arguments)
    for wrong in (one for one in named if one not in known):
        right = ", ".join(f"{key} ({to_json(one.name)})" for key, one in known.items())
        wording = (
            gettext_lazy("This conversation has no file {name}. Its files are: {right}.")
            if known
            else gettext_lazy("This conversation has no file {name}. It has no files yet.")
        )
        message = format_lazy(wording, name=arguments.shortened(wrong), right=right)
        raise arguments.BadArguments(message, "file")
    return {one: known[one].sha256 for one in named}


def fingerprint(
    tool: int | None,
    definition: Definition,
    given: dict[str, Any],
    files: Mapping[str, str] | None = None,
) -> str:
    """Equal for requests that mean the same. A file counts by its content, in any conversation."""
    if files:
        given = tool_files.replaced(given, definition.file_arguments, files.get)
    return digest([tool, arguments.canonical(definition, given)])
