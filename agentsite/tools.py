"""Everything that a module of Python tools imports."""

from tools_admin.backends.python import Context, tool
from tools_admin.errors import TryAgain, Unavailable

__all__ = ["Context", "TryAgain", "Unavailable", "tool"]
