"""The entry points for outside agents: an MCP server, and the same calls in the HTTP API."""
