"""Tools that an MCP server offers. The SDK is slow to import, so it is loaded on first use."""

from typing import Any

from django.utils.translation import gettext_lazy as _

from tools_admin.definitions.connection import Access, Connection
from tools_admin.definitions.proposal import Proposal
from tools_admin.sources.base import Call, Kind


class Mcp(Kind):
    name, label, key = "mcp", _("MCP server"), "remote"

    def run(self, asked: Call) -> tuple[Any, bool]:
        from tools_admin.sources.mcp import client

        access, key = asked.access(), asked.context.idempotency_key
        return client.call(
            access,
            asked.definition,
            asked.arguments,
            key,
            asked.max_bytes,
            asked.ask,
            asked.returned,
            asked.may_send,
        )

    def check_connection(self, connection: Connection) -> None:
        if not connection.command or connection.base_url or connection.has_credentials:
            super().check_connection(connection)

    def propose(self, access: Access) -> list[Proposal]:
        from tools_admin.sources.mcp import client

        return client.propose(access)
