from tools_admin.admin import listings, people

__all__ = ["listings", "people"]
