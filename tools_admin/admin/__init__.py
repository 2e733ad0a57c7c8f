from tools_admin.admin import catalog, people

__all__ = ["catalog", "people"]
