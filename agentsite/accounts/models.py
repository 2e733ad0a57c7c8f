from django.db import models

from tools_admin.models import User


class Internal(models.Model):
    """A table that the console never lists, and that so needs no permissions."""

    class Meta:
        abstract = True
        default_permissions = []

    def __str__(self) -> str:
        return f"{self._meta.verbose_name} {self.pk}"


class Token(Internal):
    """An API token. Only its hash is kept."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    hash = models.CharField(max_length=64, unique=True)
    name = models.CharField(max_length=60, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    last_used_at = models.DateTimeField(null=True)
    # Only a website's session has one.
    expires_at = models.DateTimeField(null=True, db_index=True)


class PasswordLink(Internal):
    """What a user's newest link of one kind is signed with, so that older ones stop working."""

    user = models.ForeignKey(User, models.CASCADE, related_name="password_links")
    # Asked for on the sign-in page, where anyone can ask, and not made by an administrator.
    is_requested = models.BooleanField()
    nonce = models.CharField(max_length=32)

    class Meta(Internal.Meta):
        constraints = [
            models.UniqueConstraint(fields=["user", "is_requested"], name="one_link_of_a_kind")
        ]


class Attempt(Internal):
    """A try at a password or a code that was wrong, or is still being checked."""

    key = models.CharField(max_length=64, db_index=True)
    at = models.DateTimeField(auto_now_add=True, db_index=True)


class CacheEntry(Internal):
    """The table of Django's database cache, as a model so that migrating creates it."""

    cache_key = models.CharField(primary_key=True, max_length=255)
    value = models.TextField()
    expires = models.DateTimeField(db_index=True)


class KeyPrint(Internal):
    """The fingerprint of a key that this database was written with."""

    name = models.CharField(primary_key=True, max_length=20)
    value = models.CharField(max_length=64)
