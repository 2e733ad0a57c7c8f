"""An MCP server without the SDK, for answers that the SDK would never give."""

from tests.support.service import Answer


def misbehave(service, answer):
    """Shake hands as a server would, and leave listing and calling to `answer(request)`."""

    def respond(request):
        method = (request.body or {}).get("method")
        if method == "initialize":
            info = {"name": "raw", "version": "1"}
            result = {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": info}
            return reply(request, result)
        if method in {"tools/list", "tools/call"}:
            return answer(request)
        return Answer(b"", 400 if method == "server/discover" else 202)

    service.answer = respond


def reply(request, result):
    return {"jsonrpc": "2.0", "id": request.body["id"], "result": result}
