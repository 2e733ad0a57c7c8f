"""The model that turns texts into vectors, and how it is doing. Each table has one row at most."""

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from tools_admin.models.language_models import HasKey, price_field

ONLY_ROW = 1


class EmbeddingModel(HasKey):
    """As it is set in the console, which goes before the environment."""

    base_url = models.CharField(_("Address"), max_length=500)
    model = models.CharField(_("Model"), max_length=200)
    query_prefix = models.CharField(_("Before a query"), max_length=500, blank=True)
    passage_prefix = models.CharField(_("Before a passage"), max_length=500, blank=True)
    batch_size = models.PositiveSmallIntegerField(
        _("Texts in one request"),
        default=32,
        validators=[MinValueValidator(1), MaxValueValidator(256)],
    )
    price = price_field(_("Price of a million tokens"))
    enabled = models.BooleanField(_("switched on"), default=True)

    class Meta:
        default_permissions = []

    def __str__(self) -> str:
        return self.model


class EmbeddingState(models.Model):
    """What every process must know of the model in use, wherever that is set."""

    # Raised to have everything embedded again.
    generation = models.PositiveIntegerField(default=0)
    # The rest is about this space.
    space = models.CharField(max_length=64, default="")
    dimensions = models.PositiveIntegerField(default=0)
    # Why a query last went without a vector, and why embedding in the background last stopped.
    query_problem = models.TextField(default="")
    query_failed_at = models.DateTimeField(null=True)
    batch_problem = models.TextField(default="")
    # Until then one worker is embedding, or all are waiting to try again.
    lease_until = models.DateTimeField(null=True)

    class Meta:
        default_permissions = []

    def __str__(self) -> str:
        return self.space
