"""The calls that count towards a source's limit."""

from django.db import models


class Place(models.Model):
    """A call that is running, or waiting to. It lasts for seconds, so it has plain ids."""

    source = models.BigIntegerField(db_index=True)
    user = models.BigIntegerField()
    is_taken = models.BooleanField(default=False)
    until = models.DateTimeField()

    class Meta:
        default_permissions = []

    def __str__(self) -> str:
        return f"Place {self.pk}"
