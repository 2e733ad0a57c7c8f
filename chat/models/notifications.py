import uuid
from enum import StrEnum

from django.db import models
from django.utils import timezone

from audit.lib.fields import JSONText
from chat.models.budgets import BudgetWarning
from chat.models.calls import Call
from chat.models.conversations import Conversation
from tools_admin.models import User


class Kind(StrEnum):
    """The values are documented, as the events of webhooks."""

    REQUESTED = "requested"
    REMINDER = "reminder"
    UNKNOWN = "unknown"
    ANSWERED = "answered"
    BUDGET = "budget"
    WAITING = "waiting"
    PASSED = "passed"
    RETURNED = "returned"
    WRITTEN = "written"
    # The rest are for customers and their websites.
    MESSAGE = "message.created"
    APPROVED = "call.approved"
    REJECTED = "call.rejected"
    NEEDS_CONFIRMATION = "call.needs_confirmation"
    NEEDS_CONNECTION = "call.needs_connection"
    EXPIRED = "call.expired"
    SETTLED = "call.settled"
    ENDED = "call.ended"


ABOUT_A_REQUEST = [Kind.REQUESTED, Kind.REMINDER, Kind.UNKNOWN, Kind.ANSWERED]
ABOUT_A_HANDOFF = [Kind.WAITING, Kind.PASSED, Kind.RETURNED, Kind.WRITTEN]


class Notification(models.Model):
    """A row of the outbox: news that is yet to be delivered, or the receipt of some that was."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    kind = models.CharField(max_length=30)
    call = models.ForeignKey(Call, models.CASCADE, null=True, related_name="notifications")
    conversation = models.ForeignKey(
        Conversation, models.CASCADE, null=True, related_name="notifications"
    )
    warning = models.ForeignKey(BudgetWarning, models.CASCADE, null=True, related_name="+")
    # As they were when this was written, so that every try says the same.
    call_status = models.CharField(max_length=10, default="")
    created_at = models.DateTimeField(default=timezone.now)

    transport = models.CharField(max_length=20, default="mail")
    endpoint = models.CharField(max_length=64, default="")
    recipient = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")

    # Empty while there is only a receipt to keep.
    due_at = models.DateTimeField(null=True, db_index=True)
    tries = models.PositiveSmallIntegerField(default=0)
    # What its transport needs to find the message again, and how often the call has changed.
    receipt = JSONText(default=dict)
    changes = models.PositiveIntegerField(default=0)

    class Meta:
        default_permissions = []
        indexes = [models.Index(fields=["transport", "endpoint", "due_at"])]

    def __str__(self) -> str:
        return f"Notification {self.pk}"

    @property
    def is_for_staff(self) -> bool:
        return self.kind in {*ABOUT_A_REQUEST, *ABOUT_A_HANDOFF, Kind.BUDGET}


class Failure(models.Model):
    """The last try that failed at one endpoint of a transport."""

    transport = models.CharField(max_length=20)
    endpoint = models.CharField(max_length=64)
    problem = models.TextField()
    at = models.DateTimeField()
    # Nothing is sent there before this, which is later than `at` if the endpoint asked for that.
    paused_until = models.DateTimeField()

    class Meta:
        default_permissions = []
        constraints = [
            models.UniqueConstraint(fields=["transport", "endpoint"], name="one_last_failure")
        ]

    def __str__(self) -> str:
        return self.problem


class Contact(models.Model):
    """How a person is mailed. Whoever has no row has the defaults."""

    user = models.OneToOneField(User, models.CASCADE, primary_key=True, related_name="+")
    wants_mail = models.BooleanField(default=True)
    # The one that they last signed in with, or chose.
    language = models.CharField(max_length=20, default="")
    # Of a website's person: whether their last token said that their address is verified.
    is_vouched_for = models.BooleanField(default=False)

    class Meta:
        default_permissions = []

    def __str__(self) -> str:
        return f"Contact {self.pk}"
