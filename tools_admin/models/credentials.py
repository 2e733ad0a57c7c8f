"""People's own credentials for sources, and what is needed to get them."""

from typing import Any

from django.db import models

from audit.lib.fields import JSONText
from tools_admin.models.encryption import decrypt_values, encrypt_values
from tools_admin.models.sources import Source
from tools_admin.models.users import User


class Encrypted(models.Model):
    # No two writes give the same text, so it also tells whether a row is still as it was read.
    encrypted_values = models.TextField()

    class Meta:
        abstract = True
        default_permissions = []

    def read_values(self) -> dict[str, Any]:
        return decrypt_values(self.encrypted_values)

    @staticmethod
    def encrypt(values: dict[str, Any]) -> str:
        return encrypt_values(values)


class Credential(Encrypted):
    """One person's tokens for one source. A lost connection keeps its row, with no values."""

    user = models.ForeignKey(User, models.CASCADE, related_name="credentials")
    source = models.ForeignKey(Source, models.CASCADE, related_name="credentials")
    # A digest of where the tokens may be sent.
    destination = models.CharField(max_length=64)
    connected_at = models.DateTimeField()
    # Until then, one thread is refreshing the tokens and no other may.
    lease_until = models.DateTimeField(null=True)
    # The tools whose 401 has ended this connection before.
    refused_by = JSONText(default=list)
    # What the service has said that it needs, to be asked for when the person next connects.
    more_scope = models.TextField(default="")

    class Meta(Encrypted.Meta):
        constraints = [
            models.UniqueConstraint(fields=["user", "source"], name="one_credential_a_source")
        ]

    def __str__(self) -> str:
        return f"{self.user} at {self.source}"


class Authorization(Encrypted):
    """A person has been sent to a provider, and has not come back yet."""

    state_digest = models.CharField(max_length=64, unique=True)
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    source = models.ForeignKey(Source, models.CASCADE, related_name="+")
    destination = models.CharField(max_length=64)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"{self.user} at {self.source}"


class Registration(Encrypted):
    """The client that an MCP source's authorization server has registered for this site."""

    source = models.ForeignKey(Source, models.CASCADE, related_name="+")
    # A digest of the server and of what it was told.
    purpose = models.CharField(max_length=64)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta(Encrypted.Meta):
        constraints = [
            models.UniqueConstraint(fields=["source", "purpose"], name="one_registration_a_purpose")
        ]

    def __str__(self) -> str:
        return str(self.source)
