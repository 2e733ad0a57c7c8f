"""The MCP server. Importing any of it loads the SDK."""
