import uuid

from django.db import models

from chat.models.budgets import BudgetWarning
from chat.models.calls import Call
from tools_admin.models import User


class Notification(models.Model):
    """Word of a call or a budget, yet to be delivered. With no recipient, it is for the webhook."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    call = models.ForeignKey(Call, models.CASCADE, null=True, related_name="notifications")
    warning = models.ForeignKey(BudgetWarning, models.CASCADE, null=True, related_name="+")
    kind = models.CharField(max_length=10)
    recipient = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")
    due_at = models.DateTimeField(db_index=True)
    tries = models.PositiveSmallIntegerField(default=0)

    class Meta:
        default_permissions = []

    def __str__(self) -> str:
        return f"Notification {self.pk}"
