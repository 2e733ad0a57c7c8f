"""Proposing tools from a Swagger 2.0, OpenAPI 3.0 or OpenAPI 3.1 document."""

from tools_admin.sources.openapi.document import Document, read
from tools_admin.sources.openapi.download import fetch

__all__ = ["Document", "fetch", "read"]
