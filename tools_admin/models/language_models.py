"""Models at their endpoints."""

from typing import Any

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from audit.lib.fields import JSONText
from tools_admin.models.encryption import cipher
from tools_admin.models.removable import Removable, unique_name


def price_field(label: Any) -> Any:
    return models.DecimalField(
        label,
        max_digits=12,
        decimal_places=6,
        null=True,
        blank=True,
        validators=[MinValueValidator(0)],
    )


class HasKey(models.Model):
    encrypted_key = models.TextField()

    class Meta:
        abstract = True

    def read_key(self) -> str:
        """Raises `InvalidToken` if the encryption key has been replaced."""
        return cipher().decrypt(self.encrypted_key).decode() if self.encrypted_key else ""

    def set_key(self, key: str) -> None:
        self.encrypted_key = cipher().encrypt(key.encode()).decode() if key else ""


class LanguageModel(HasKey, Removable):
    """A model at an endpoint, which agents refer to by name. Prices are for a million tokens."""

    name = models.CharField(_("name"), max_length=64)
    # So that catalog files, and turns that have begun, still find it after it is renamed.
    former_names = JSONText(default=list, editable=False)
    preset = models.CharField(max_length=20)
    base_url = models.CharField(_("Address"), max_length=500)
    model = models.CharField(_("Model"), max_length=200, blank=True)
    window = models.PositiveIntegerField(
        _("Context window, in tokens"),
        validators=[MinValueValidator(2048), MaxValueValidator(20_000_000)],
    )
    input_price = price_field(_("Input"))
    cached_price = price_field(_("Cached input"))
    cache_write_price = price_field(_("Cache writes"))
    output_price = price_field(_("Output"))
    # Where it differs from its preset: see `Options` in the adapters.
    options = JSONText(default=dict)
    enabled = models.BooleanField(_("switched on"), default=True)
    is_default = models.BooleanField(_("Default for agents that name no model"), default=False)
    # Whether it answers when nothing is the default. A model that is added never starts to.
    stands_in = models.BooleanField(default=False, editable=False)

    class Meta:
        verbose_name = _("model")
        verbose_name_plural = _("models")
        default_permissions = ["change"]
        ordering = ["pk"]
        constraints = [
            unique_name("model"),
            models.UniqueConstraint(
                "is_default", condition=models.Q(is_default=True), name="one_default_model"
            ),
        ]

    def __str__(self) -> str:
        return self.name
