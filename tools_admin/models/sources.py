"""Services that tools call."""

import json
from typing import Any

from cryptography.fernet import InvalidToken
from django.db import models
from django.utils.translation import gettext_lazy as _

from audit.lib.fields import JSONText
from tools_admin.definitions.connection import Access, Caller, Connection
from tools_admin.definitions.tool_and_agent import digest
from tools_admin.exceptions import Unavailable
from tools_admin.models.encryption import cipher
from tools_admin.models.removable import Removable, unique_name


class Source(Removable):
    """A service that tools call."""

    name = models.CharField(_("name"), max_length=64)
    # So that catalog files and scripts still find it after it is renamed.
    former_names = JSONText(default=list, editable=False)
    config = JSONText(default=dict)
    encrypted_values = models.TextField()
    address_digest = models.CharField(max_length=64)

    class Meta:
        verbose_name = _("source")
        verbose_name_plural = _("sources")
        default_permissions = ["view", "change"]
        constraints = [unique_name("source")]

    def __str__(self) -> str:
        return self.name

    @property
    def connection(self) -> Connection:
        """As it was written, with ${NAME} in place of each secret."""
        return Connection.model_validate(self.config)

    def read_values(self) -> dict[str, str]:
        return json.loads(cipher().decrypt(self.encrypted_values))

    def access(self, caller: Caller | None = None) -> Access:
        try:
            return Access.of(self.connection, self.read_values(), caller)
        except InvalidToken:
            raise Unavailable("The service's credentials cannot be decrypted here.") from None

    @staticmethod
    def columns_for(connection: Connection, values: dict[str, str]) -> dict[str, Any]:
        return {
            "config": connection.model_dump(),
            "encrypted_values": cipher().encrypt(json.dumps(values).encode()).decode(),
            "address_digest": digest(connection.resolved(values).addresses()),
        }


class Listing(models.Model):
    """What a source's API document or MCP server proposed when it was last read."""

    source = models.OneToOneField(Source, models.CASCADE)
    proposals = JSONText()
    # Whether the tools that came from it have been made as strict as it says.
    is_heeded = models.BooleanField(default=False)

    class Meta:
        default_permissions = []

    def __str__(self) -> str:
        return str(self.source)
