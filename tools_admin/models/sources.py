"""Services that tools call."""

from functools import lru_cache
from typing import Any

from cryptography.fernet import InvalidToken
from django.conf import settings
from django.db import models
from django.utils.translation import gettext_lazy as _
from django.utils.translation import gettext_noop

from audit.lib.fields import JSONText
from audit.lib.text import from_json, to_json
from tools_admin.definitions.connection import Access, Caller, Connection
from tools_admin.definitions.tool_and_agent import digest
from tools_admin.exceptions import Unavailable
from tools_admin.models.encryption import decrypt_values, encrypt_values
from tools_admin.models.removable import Removable, unique_name


@lru_cache(maxsize=256)
def parse_connection(config: str) -> Connection:
    return Connection.model_validate(from_json(config))


@lru_cache(maxsize=256)
def access_to(config: str, encrypted_values: str, key: str) -> Access:
    """Kept under all that it is made from, the cipher's key included, so it is never stale."""
    values = Source(encrypted_values=encrypted_values).read_values()
    return Access.of(parse_connection(config), values)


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
        return parse_connection(to_json(self.config))

    def read_values(self) -> dict[str, str]:
        return decrypt_values(self.encrypted_values)

    def access(self, caller: Caller | None = None) -> Access:
        try:
            key = settings.AGENTSITE_ENCRYPTION_KEY
            found = access_to(to_json(self.config), self.encrypted_values, key)
        except InvalidToken:
            raise Unavailable(
                gettext_noop("The service's credentials cannot be decrypted here.")
            ) from None
        return Access(found.connection, list(found.secrets), caller)

    @staticmethod
    def columns_for(connection: Connection, values: dict[str, str]) -> dict[str, Any]:
        return {
            "config": connection.model_dump(),
            "encrypted_values": encrypt_values(values),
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
