from django.db import models

from audit.lib.fields import JSONText
from chat.models import Call
from tools_admin.models import User


class Link(models.Model):
    """The account in a messenger that belongs to a member of staff."""

    user = models.ForeignKey(User, models.CASCADE, related_name="messenger_links", db_index=False)
    service = models.CharField(max_length=20)
    realm = models.CharField(max_length=32)
    account = models.CharField(max_length=32)
    name = models.CharField(max_length=200)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        default_permissions = []
        constraints = [
            models.UniqueConstraint("user", "service", name="one_link_in_a_service"),
            models.UniqueConstraint("service", "realm", "account", name="one_user_for_an_account"),
        ]

    def __str__(self) -> str:
        return f"{self.name} ({self.account})"


class Attempt(models.Model):
    """A link in the making. It has an account once someone has sent its code to the bot."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+", db_index=False)
    service = models.CharField(max_length=20)
    code_hash = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()
    account = models.CharField(max_length=32, default="")
    name = models.CharField(max_length=200, default="")
    tries = models.PositiveSmallIntegerField(default=0)

    class Meta:
        default_permissions = []
        constraints = [models.UniqueConstraint("user", "service", name="one_attempt_in_a_service")]

    def __str__(self) -> str:
        return f"Attempt {self.pk}"


class Card(models.Model):
    """A message about a request. Deleting the row takes the arguments out of the message."""

    link = models.ForeignKey(Link, models.CASCADE, related_name="cards", db_index=False)
    call = models.ForeignKey(Call, models.CASCADE, related_name="+")
    # The only digest that it can decide, so that no button changes its meaning under a thumb.
    digest = models.CharField(max_length=64)
    chat = models.CharField(max_length=32)
    message = models.CharField(max_length=32)
    # What it now shows: a hash of it all, and what its buttons carry.
    shown = models.CharField(max_length=64)
    buttons = JSONText(default=list)
    had_arguments = models.BooleanField(default=False)
    # The buttons carry this, and so each works once.
    presses = models.PositiveIntegerField(default=0)

    class Meta:
        default_permissions = []
        indexes = [models.Index(fields=["link", "message"])]

    def __str__(self) -> str:
        return f"Card {self.pk}"
