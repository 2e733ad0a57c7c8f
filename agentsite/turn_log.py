"""A line in the log for each turn that ends or starts to wait for a person."""

import logging
from typing import Any

from django.db import transaction
from django.db.models.signals import post_save
from django.dispatch import receiver
from django.utils import timezone

from chat.models import Turn

logger = logging.getLogger(__name__)


@receiver(post_save, sender=Turn)
def note(instance: Turn, update_fields: frozenset[str] | None, **_: Any) -> None:
    if instance.is_working or not logger.isEnabledFor(logging.INFO):
        return
    if update_fields and "status" not in update_fields:
        return
    message = "A turn is waiting." if instance.status == "waiting" else "A turn ended."
    facts = {
        "turn": instance.pk,
        "conversation": instance.conversation_id,
        "status": instance.status,
        "steps": instance.steps,
        "seconds": round((timezone.now() - instance.created_at).total_seconds(), 3),
    }
    transaction.on_commit(lambda: logger.info(message, extra={"facts": facts}))
