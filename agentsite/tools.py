"""Everything that a module of Python tools imports."""

from tools_admin.definitions.tool_files import File
from tools_admin.exceptions import TryAgain, Unavailable
from tools_admin.sources.python.backend import Context, tool

__all__ = ["Context", "File", "TryAgain", "Unavailable", "tool"]
