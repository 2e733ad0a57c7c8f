"""Rows that history refers to, and that are therefore hidden and never deleted."""

from typing import Any, ClassVar, Self

from django.db import models


class Present(models.Manager[Any]):
    def get_queryset(self) -> models.QuerySet[Any]:
        return super().get_queryset().filter(removed_at=None)


class Removable(models.Model):
    """`objects` leaves out what was removed. A foreign key still leads to it."""

    removed_at = models.DateTimeField(null=True, editable=False)

    objects: ClassVar[models.Manager[Self]] = Present()
    with_removed: ClassVar[models.Manager[Self]] = models.Manager()

    class Meta:
        abstract = True


def unique_name(kind: str) -> models.UniqueConstraint:
    """The name of a removed row is free."""
    present = models.Q(removed_at=None)
    return models.UniqueConstraint(fields=["name"], condition=present, name=f"{kind}_name")
