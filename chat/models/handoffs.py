from django.db import models
from django.db.models import Q
from django.utils import timezone

from chat.models.conversations import Conversation
from tools_admin.models import Agent, User


class HandoffStatus(models.TextChoices):
    """`chat.engine.handoff_state` makes every change."""

    WAITING = "waiting"
    TAKEN = "taken"
    CLOSED = "closed"


class Handoff(models.Model):
    """From asking for a person until the conversation is the assistant's again."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="handoffs")
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="+", db_index=False)
    status = models.CharField(max_length=10, choices=HandoffStatus, default=HandoffStatus.WAITING)
    # Who began it: "model", "user" or "staff". Only the model gives a reason.
    cause = models.CharField(max_length=5)
    reason = models.TextField()
    # Who has it, or had it last. After `held_until` it returns to the inbox.
    holder = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    held_until = models.DateTimeField(null=True, db_index=True)
    opened_at = models.DateTimeField(default=timezone.now, db_index=True)
    first_reply_at = models.DateTimeField(null=True)
    closed_at = models.DateTimeField(null=True)

    class Meta:
        default_permissions = []
        indexes = [
            models.Index(fields=["status", "agent", "opened_at"]),
            models.Index(fields=["status", "closed_at"]),
        ]
        constraints = [
            models.UniqueConstraint(
                "conversation", condition=~Q(status="closed"), name="one_open_handoff"
            )
        ]

    def __str__(self) -> str:
        return f"Hand-off {self.pk}"


class StaffNote(models.Model):
    """What staff tell each other. It is no `Message`, so neither user nor model can be given it."""

    conversation = models.ForeignKey(Conversation, models.CASCADE, related_name="staff_notes")
    author = models.ForeignKey(User, models.PROTECT, related_name="+")
    text = models.TextField()
    # Chosen by the sender, so that a note that is sent twice is taken once.
    key = models.CharField(max_length=64)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        default_permissions = []
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"Note {self.pk}"


class Presence(models.Model):
    """When a member of staff last had the inbox open."""

    staff = models.OneToOneField(User, models.CASCADE, primary_key=True, related_name="presence")
    seen_at = models.DateTimeField()

    class Meta:
        default_permissions = []

    def __str__(self) -> str:
        return str(self.staff)
