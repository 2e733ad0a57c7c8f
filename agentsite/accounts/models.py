from django.db import models

from tools_admin.models import User


class Token(models.Model):
    """An API token. Only its hash is kept."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    hash = models.CharField(max_length=64, unique=True)
    name = models.CharField(max_length=60, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    last_used_at = models.DateTimeField(null=True)

    class Meta:
        default_permissions = []

    def __str__(self) -> str:
        return f"Token {self.pk}"


class PasswordLink(models.Model):
    """What a user's newest link of one kind is signed with, so that older ones stop working."""

    user = models.ForeignKey(User, models.CASCADE, related_name="password_links")
    # Asked for on the sign-in page, where anyone can ask, and not made by an administrator.
    is_requested = models.BooleanField()
    nonce = models.CharField(max_length=32)

    class Meta:
        default_permissions = []
        constraints = [
            models.UniqueConstraint(fields=["user", "is_requested"], name="one_link_of_a_kind")
        ]

    def __str__(self) -> str:
        return f"Password link {self.pk}"


class Attempt(models.Model):
    """A try at a password or a code that was wrong, or is still being checked."""

    key = models.CharField(max_length=64, db_index=True)
    at = models.DateTimeField(auto_now_add=True, db_index=True)

    class Meta:
        default_permissions = []

    def __str__(self) -> str:
        return f"Attempt {self.pk}"


class CacheEntry(models.Model):
    """The table of Django's database cache, as a model so that migrating creates it."""

    cache_key = models.CharField(primary_key=True, max_length=255)
    value = models.TextField()
    expires = models.DateTimeField(db_index=True)

    class Meta:
        default_permissions = []

    def __str__(self) -> str:
        return self.cache_key


class KeyPrint(models.Model):
    """The fingerprint of a key that this database was written with."""

    name = models.CharField(primary_key=True, max_length=20)
    value = models.CharField(max_length=64)

    class Meta:
        default_permissions = []

    def __str__(self) -> str:
        return self.name
