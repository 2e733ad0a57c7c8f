"""The keys that sign `signed_user` tokens."""

from django.db import models


class SigningKey(models.Model):
    """It is published as soon as it is made, and signs from `signs_from` until the next does."""

    kid = models.CharField(max_length=32, primary_key=True)
    public_jwk = models.JSONField()
    encrypted_private_key = models.TextField()
    created_at = models.DateTimeField()
    signs_from = models.DateTimeField()

    class Meta:
        default_permissions = []
        ordering = ["signs_from"]

    def __str__(self) -> str:
        return self.kid
