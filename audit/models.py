import json
from typing import Any

from django.db import models
from django.utils.translation import gettext_lazy as _


class Payload(models.Model):
    """An event's content, kept apart and once each. The chain covers only its digest."""

    digest = models.CharField(primary_key=True, max_length=64)
    body = models.TextField()

    def __str__(self) -> str:
        return self.digest


class Event(models.Model):
    """One thing that happened. It holds names, not foreign keys, so it outlives its subjects."""

    number = models.BigIntegerField(_("number"), primary_key=True)
    at = models.DateTimeField(_("when"), db_index=True)
    kind = models.CharField(_("what"), max_length=40, db_index=True)
    actor = models.CharField(_("who"), max_length=150, db_index=True)
    actor_id = models.BigIntegerField(null=True)
    user = models.CharField(_("for user"), max_length=150, db_index=True)
    subject = models.CharField(_("subject"), max_length=150, db_index=True)
    status = models.CharField(_("status"), max_length=20)
    conversation = models.UUIDField(_("conversation"), null=True, db_index=True)
    call = models.UUIDField(_("call"), null=True, db_index=True)
    payload = models.ForeignKey(Payload, models.DO_NOTHING, db_constraint=False, null=True)
    seal = models.CharField(_("seal"), max_length=64)

    class Meta:
        verbose_name = _("audit event")
        verbose_name_plural = _("audit events")
        default_permissions = ["view"]

    def __str__(self) -> str:
        return f"#{self.number} {self.kind} {self.subject}"

    @property
    def details(self) -> Any:
        return json.loads(self.payload.body) if self.payload else None

    def facts(self) -> dict[str, Any]:
        """Everything that the seal covers."""
        return {
            "number": self.number,
            "at": self.at.isoformat(),
            "kind": self.kind,
            "actor": self.actor,
            "actor_id": self.actor_id,
            "user": self.user,
            "subject": self.subject,
            "status": self.status,
            "conversation": self.conversation and str(self.conversation),
            "call": self.call and str(self.call),
            "digest": self.payload_id,
        }


class Head(models.Model):
    """The single row at the end of the chain. Writers take turns by locking it."""

    number = models.BigIntegerField(default=0)
    link = models.CharField(max_length=64)

    def __str__(self) -> str:
        return f"{self.number}:{self.link}"
