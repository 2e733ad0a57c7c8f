from typing import Any
from uuid import UUID

from django.db import models
from django.utils.translation import gettext_lazy as _

from audit.lib import buffer
from audit.lib.fields import FIRST_TEMPORARY, RowNumber
from audit.lib.text import from_json


class Payload(models.Model):
    """An event's content, kept apart and once each. The chain covers only its digest."""

    digest = models.CharField(primary_key=True, max_length=64)
    body = models.TextField()
    # Set when the body has been masked or erased, to prove that a holder of the key did it.
    amendment = models.CharField(max_length=64)

    objects = buffer.Manager()

    def __str__(self) -> str:
        return self.digest

    @property
    def content(self) -> Any:
        return from_json(self.body)


class Event(models.Model):
    """One thing that happened. It holds names, not foreign keys, so it outlives its subjects.

    Until `sealer` gets to it, `number` is temporary and `seal` is a signature of the event alone.
    """

    number = RowNumber(_("number"), primary_key=True)
    at = models.DateTimeField(_("when"), db_index=True)
    kind = models.CharField(_("what"), max_length=40)
    actor = models.CharField(_("who"), max_length=150, db_index=True)
    actor_id = models.BigIntegerField(null=True)
    user = models.CharField(_("for user"), max_length=150, db_index=True)
    subject = models.CharField(_("subject"), max_length=150, db_index=True)
    status = models.CharField(_("status"), max_length=20)
    conversation = models.UUIDField(_("conversation"), null=True, db_index=True)
    turn = models.BigIntegerField(null=True, db_index=True)
    call = models.UUIDField(_("call"), null=True, db_index=True)
    payload = models.ForeignKey(Payload, models.DO_NOTHING, db_constraint=False, null=True)
    seal = models.CharField(_("seal"), max_length=64)
    # Set once a name or a value has been taken out: the number of the event that vouches for that.
    amended_in = models.BigIntegerField(null=True)
    # Random, to tell an event from a replayed copy of it. The oldest events have none.
    nonce = models.BigIntegerField(null=True)

    objects = buffer.Manager()

    class Meta:
        verbose_name = _("audit event")
        verbose_name_plural = _("audit events")
        default_permissions = ["view"]
        # The dashboard counts and samples events from this index alone, without reading their rows.
        indexes = [
            models.Index(fields=["kind", "at", "status", "number"]),
            models.Index(
                fields=["kind", "at", "status"],
                condition=models.Q(turn=None, call__isnull=False),
                name="of_the_gateway",
            ),
        ]

    def __str__(self) -> str:
        return f"#{self.number} {self.kind} {self.subject}"

    @property
    def details(self) -> Any:
        return self.payload.content if self.payload else None

    @property
    def is_numbered(self) -> bool:
        return self.number < FIRST_TEMPORARY

    def scope(self) -> UUID | int | None:
        """What the payload belongs to. Unrelated events share none, so none waits for another."""
        return self.conversation or self.nonce

    def facts(self) -> dict[str, Any]:
        """What the seal covers, with the nonce."""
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
            "turn": self.turn,
            "call": self.call and str(self.call),
            "digest": self.payload_id,
        }


class Piece(models.Model):
    """One message of a conversation as it was sent to a model. Requests refer to it by number."""

    conversation = models.UUIDField()
    number = models.PositiveIntegerField()
    payload = models.ForeignKey(Payload, models.DO_NOTHING, db_constraint=False)

    objects = buffer.Manager()

    class Meta:
        default_permissions = []
        constraints = [models.UniqueConstraint("conversation", "number", name="piece_number")]

    def __str__(self) -> str:
        return f"{self.conversation} piece {self.number}"


class Secret(models.Model):
    """The value of a sensitive argument, to be masked in all that its conversation logs."""

    conversation = models.UUIDField(db_index=True)
    name = models.TextField()
    value = models.TextField()

    class Meta:
        default_permissions = []

    def __str__(self) -> str:
        return self.name


class Spend(models.Model):
    """One day's use of one model. Like an event, it holds names and outlives conversations.

    The rows with no `user` are the totals of the others. `cost` is in billionths of the currency,
    and leaves out the `unpriced` steps. `estimated` steps had no token counts of their own.
    """

    class Purpose(models.TextChoices):
        CHAT = "chat", _("Conversations")
        LAB = "lab", _("Scenarios and tests")
        SEARCH = "find", _("Embeddings")

    day = models.DateField(db_index=True)
    purpose = models.CharField(max_length=4, choices=Purpose)
    user = models.CharField(max_length=150)
    agent = models.CharField(max_length=64)
    model = models.CharField(max_length=200)
    # A total is split over as many rows as were ever being added to at one moment.
    shard = models.BigIntegerField(default=0)
    steps = models.BigIntegerField(default=0)
    input = models.BigIntegerField(default=0)
    cached = models.BigIntegerField(default=0)
    output = models.BigIntegerField(default=0)
    reasoning = models.BigIntegerField(default=0)
    cost = models.BigIntegerField(default=0)
    estimated = models.BigIntegerField(default=0)
    unpriced = models.BigIntegerField(default=0)

    class Meta:
        default_permissions = ["view"]
        constraints = [
            models.UniqueConstraint(
                "user", "day", "purpose", "agent", "model", "shard", name="one_spend"
            )
        ]

    def __str__(self) -> str:
        return f"{self.day} {self.user} {self.model}"


class Head(models.Model):
    """The single row at the end of the chain. Sealers take turns by locking it."""

    number = models.BigIntegerField(default=0)
    link = models.CharField(max_length=64)

    def __str__(self) -> str:
        return f"{self.number}:{self.link}"
