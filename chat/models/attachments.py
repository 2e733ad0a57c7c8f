import uuid
from typing import Any

from django.db import models
from django.db.models import Q

from chat.models.calls import Call
from chat.models.conversations import Conversation, Message
from tools_admin.models import FileKey

NAME_LENGTH = 200


class Attachments(models.QuerySet["Attachment"]):
    def unsent(self) -> "Attachments":
        """Uploaded for a message to come. Only the user who did that may see them."""
        return self.filter(message=None, call=None)

    def shown(self) -> "Attachments":
        """Sent or returned, in what is still the conversation: for its people, model and tools."""
        sent = Q(message__isnull=False, message__superseded_at=None)
        return self.filter(sent | Q(call__isnull=False, call__message__superseded_at=None))

    def with_text(self) -> "Attachments":
        return self.defer(None)


class WithoutText(models.Manager["Attachment"]):
    """A document's text can be long, so it is read only when it is used, or `with_text`."""

    def get_queryset(self) -> Attachments:
        return Attachments(self.model, using=self._db).defer("text")


class Attachment(models.Model):
    """A file that a user has uploaded, or that a tool has returned. Its content never changes.

    Look for these only if `conversation.has_attachments`. Name and text are untrusted.
    """

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    conversation = models.ForeignKey(
        Conversation, models.CASCADE, related_name="attachments", db_index=False
    )
    # The user's message, once it is sent; or else the call that returned it.
    message = models.ForeignKey(Message, models.CASCADE, null=True, related_name="attachments")
    call = models.ForeignKey(Call, models.CASCADE, null=True, related_name="attachments")
    # Counts from 1 in its conversation: see `ref`.
    number = models.PositiveIntegerField()
    # One line with no folder in it, whose ending fits `media_type` if that is an image's.
    name = models.CharField(max_length=NAME_LENGTH)
    # These three describe the bytes under `key`: of an image, those without its location.
    media_type = models.CharField(max_length=100)
    size = models.PositiveBigIntegerField()
    sha256 = models.CharField(max_length=64)
    key = FileKey()
    # Of a document. `pages` is 0 if its format has none.
    text = models.TextField(default="")
    pages = models.PositiveIntegerField(default=0)
    is_scan = models.BooleanField(default=False)
    # Of an image: the upright, scaled copy for models and pages, and the image's size in pixels.
    preview_key = FileKey()
    preview_type = models.CharField(max_length=100, default="")
    preview_sha256 = models.CharField(max_length=64, default="")
    width = models.PositiveIntegerField(default=0)
    height = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)

    # For its user, while it is being shown: what the assistant will not get from it.
    notice = ""

    objects = WithoutText.from_queryset(Attachments)()

    class Meta:
        default_permissions = []
        ordering = ["number"]
        indexes = [
            models.Index(fields=["created_at"], condition=Q(message=None, call=None), name="unsent")
        ]
        constraints = [
            models.UniqueConstraint("conversation", "number", name="attachment_number"),
            models.CheckConstraint(
                condition=Q(message=None) | Q(call=None), name="sent_or_returned"
            ),
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def ref(self) -> str:
        """What the model calls it."""
        return f"file_{self.number}"

    @property
    def is_image(self) -> bool:
        return bool(self.preview_key)

    def for_the_log(self) -> dict[str, Any]:
        """Without its name, which can say as much as its content."""
        return {"file": self.ref, "type": self.media_type, "size": self.size, "sha256": self.sha256}
