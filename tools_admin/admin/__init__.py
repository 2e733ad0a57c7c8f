"""The console's lists and forms that are built on Django's admin."""

from tools_admin.admin import catalog, people

__all__ = ["catalog", "people"]
