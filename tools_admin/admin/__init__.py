from tools_admin.admin import agents, people, sources, tools

__all__ = ["agents", "people", "sources", "tools"]
