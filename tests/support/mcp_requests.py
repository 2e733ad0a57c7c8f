"""A call of a tool as MCP puts it on the wire, for callers with no SDK."""

CURRENT, PREVIOUS = "2026-07-28", "2025-11-25"


def tool_call(name, arguments, revision=CURRENT):
    """The headers and the body of a POST."""
    headers = {
        "Accept": "application/json, text/event-stream",
        "MCP-Protocol-Version": revision,
        "Mcp-Method": "tools/call",
        "Mcp-Name": name,
    }
    meta = {
        "io.modelcontextprotocol/protocolVersion": revision,
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    params = {"name": name, "arguments": arguments} | (
        {"_meta": meta} if revision == CURRENT else {}
    )
    return headers, {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
