"""How rows name bytes in the storage. See `tools_admin.storage`."""

from typing import Any

from django.db import models
from django.db.models.signals import post_delete
from django.utils import timezone

KEY_LENGTH = 64


class LooseFile(models.Model):
    """Bytes that no row may name: just written, or of a deleted row. When due, that is checked."""

    key = models.CharField(max_length=KEY_LENGTH)
    due_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        default_permissions = []

    def __str__(self) -> str:
        return self.key


class FileKey(models.CharField):
    """A column for what `storage.put` returns, or "". It keeps the bytes, and backups carry them.

    Deleting the row through the ORM deletes the bytes afterwards, unless another row names them.
    """

    def __init__(self, *args: Any, **options: Any) -> None:
        usual: dict[str, Any] = {"max_length": KEY_LENGTH, "db_index": True, "default": ""}
        super().__init__(*args, **usual | options)

    def contribute_to_class(self, cls: type[models.Model], *args: Any, **options: Any) -> None:
        super().contribute_to_class(cls, *args, **options)
        post_delete.connect(self.let_go, sender=cls)

    def let_go(self, instance: models.Model, **_: Any) -> None:
        if key := getattr(instance, self.attname):
            LooseFile.objects.create(key=key)


class StorageMark(models.Model):
    """One row at most. It names a file by which the site's storage is told from any other."""

    key = models.CharField(max_length=KEY_LENGTH)

    class Meta:
        default_permissions = []

    def __str__(self) -> str:
        return self.key
