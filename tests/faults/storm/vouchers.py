"""An MCP server, written with the SDK as its users write one. It shares the shop's ledger."""

import logging
import time

from mcp.server.mcpserver import Context, MCPServer

from tests.faults.storm.record import Entry
from tests.faults.storm.retail import VOUCHER
from tests.faults.storm.stand_in import Misbehaviour
from tests.support.mcp_server import McpServer

FAULTS = ["raises before writing", "raises after writing"]


class Vouchers(McpServer):
    def __init__(self, record):
        self.record, self.faults = record, Misbehaviour(record)
        logging.getLogger("mcp").setLevel(logging.CRITICAL)  # It logs whatever a tool raises.
        server = MCPServer("vouchers", log_level="WARNING")
        server.add_tool(self.issue, name=VOUCHER)
        self.app = server.streamable_http_app()

    async def _serve(self, scope, receive, send):
        await self.app(scope, receive, send)

    def issue(self, context: Context, ticket: str, amount: int, note: str = "") -> str:
        fault = self.faults.take()
        arguments = {"ticket": ticket, "amount": amount} | ({"note": note} if note else {})
        acted = fault != "raises before writing"
        call = context.headers["Idempotency-Key"]
        self.record.ledger.append(Entry(call, VOUCHER, arguments, acted, time.monotonic()))
        if fault:
            raise RuntimeError("The receipt could not be mailed.")
        return "Issued."
