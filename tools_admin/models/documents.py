"""The files of a source of documents."""

from django.db import models
from django.utils import timezone
from django.utils.translation import pgettext_lazy

from tools_admin.models.sources import Source
from tools_admin.models.stored_files import FileKey

NAME_LENGTH = 255


class Document(models.Model):
    """A name in a source. The row describes the last file that was given under that name."""

    class Status(models.TextChoices):
        QUEUED = "queued", pgettext_lazy("document", "Queued")
        RUNNING = "running", pgettext_lazy("document", "Being indexed")
        DONE = "done", pgettext_lazy("document", "Indexed")
        FAILED = "failed", pgettext_lazy("document", "Not read")

    source = models.ForeignKey(Source, models.CASCADE, related_name="documents", db_index=False)
    name = models.CharField(max_length=NAME_LENGTH)
    sha256 = models.CharField(max_length=64)
    size = models.PositiveIntegerField()
    key = FileKey()
    # It came through the console, so no folder says whether it is still wanted.
    is_uploaded = models.BooleanField(default=False)
    given_at = models.DateTimeField(default=timezone.now)

    status = models.CharField(max_length=10, choices=Status, default=Status.QUEUED)
    # Why it failed, or what of it was left out, in the `language` of whoever gave it.
    note = models.TextField(default="")
    language = models.CharField(max_length=10)
    # Whoever holds `lease` is indexing it. Anyone may take it from `due_at`, if that is set.
    lease = models.UUIDField(null=True)
    due_at = models.DateTimeField(null=True, db_index=True)
    tries = models.PositiveSmallIntegerField(default=0)
    percent = models.PositiveSmallIntegerField(default=0)

    # What searches find, which is of an earlier file until the status is `done`.
    indexed_sha256 = models.CharField(max_length=64, default="")
    passages = models.PositiveIntegerField(default=0)

    class Meta:
        default_permissions = []
        constraints = [models.UniqueConstraint(fields=["source", "name"], name="document_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def has_earlier_version(self) -> bool:
        return bool(self.indexed_sha256) and self.status != self.Status.DONE


class DocumentPart(models.Model):
    """As many passages as one short transaction can write. The index knows them by this id.

    One that has no document is still to be taken out of the index. Searches pass over those, and
    over pending ones, so they never find two versions of a document.
    """

    source = models.ForeignKey(Source, models.CASCADE, related_name="+", db_index=False)
    document = models.ForeignKey(Document, models.SET_NULL, null=True, related_name="parts")
    number = models.PositiveIntegerField()
    # Of a file that is not yet indexed to its end.
    is_pending = models.BooleanField(default=False)

    class Meta:
        default_permissions = []

    def __str__(self) -> str:
        return f"Part {self.pk}"
