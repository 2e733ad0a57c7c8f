from django.db import models
from django.utils.translation import gettext_lazy as _

from agentsite.accounts.oauth import clients
from tools_admin.models import Agent, User


class Internal(models.Model):
    """A table that the console never lists, and that so needs no permissions."""

    class Meta:
        abstract = True
        default_permissions = []

    def __str__(self) -> str:
        return f"{self._meta.verbose_name} {self.pk}"


class Scope(models.TextChoices):
    """Where a token works. Neither works where the other does."""

    API = "api", _("The API: all that you can do")
    TOOLS = "tools", _("Tools only: an outside agent")


class Token(Internal):
    """An API token, a website's session, or a connected OAuth client. Only hashes are kept."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    hash = models.CharField(max_length=64, unique=True)
    name = models.CharField(max_length=60, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)
    last_used_at = models.DateTimeField(null=True)
    # A token that a person made has none.
    expires_at = models.DateTimeField(null=True, db_index=True)
    scope = models.CharField(max_length=10, choices=Scope, default=Scope.API.value)

    # The rest is a connected client's. Its `hash` is of its newest access token.
    agent = models.ForeignKey(Agent, models.CASCADE, null=True, related_name="+")
    client_id = models.TextField(blank=True)
    redirect_uri = models.TextField(blank=True)
    code_challenge = models.CharField(max_length=43, blank=True)
    # None until the client has exchanged its code.
    refreshed_at = models.DateTimeField(null=True)
    refresh_hash = models.CharField(max_length=64, blank=True)
    # The hash of the part that all its refresh tokens share, by which a used one is known.
    family = models.CharField(max_length=64, null=True, blank=True, unique=True)

    @property
    def returns_to(self) -> str:
        return clients.place_of(self.redirect_uri)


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


class Submission(Internal):
    """A form that a browser has sent. See `submit_once`."""

    key = models.CharField(primary_key=True, max_length=64)
    sent_at = models.DateTimeField()
    expires_at = models.DateTimeField(db_index=True)
    # Encrypted. None until the request has been answered, and emptied a few minutes later.
    answer = models.TextField(null=True)  # noqa: DJ001


class CacheEntry(Internal):
    """The table of Django's database cache, as a model so that migrating creates it."""

    cache_key = models.CharField(primary_key=True, max_length=255)
    value = models.TextField()
    expires = models.DateTimeField(db_index=True)


class KeyPrint(Internal):
    """The fingerprint of a key that this database was written with."""

    name = models.CharField(primary_key=True, max_length=20)
    value = models.CharField(max_length=64)
