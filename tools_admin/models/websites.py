"""Websites that show the chat."""

from django.contrib.auth.models import Group
from django.db import models
from django.utils.translation import gettext_lazy as _

from audit.lib.fields import JSONText
from tools_admin.definitions.website import WebsiteSettings
from tools_admin.models.catalog import Agent
from tools_admin.models.encryption import decrypt_values, encrypt_values


class Website(models.Model):
    """A company's own site, which shows the chat and says who its people are."""

    name = models.CharField(_("name"), max_length=64, unique=True)
    enabled = models.BooleanField(_("switched on"), default=True)
    # Its entry in the catalog, but for its name and lists of rows, with ${NAME} for each secret.
    config = JSONText(default=dict)
    encrypted_values = models.TextField()
    # For each key of its entry in the last import, a digest of the value that was stored.
    imported = JSONText(default=dict, editable=False)
    agents = models.ManyToManyField(Agent, verbose_name=_("agents"), related_name="websites")
    groups = models.ManyToManyField(Group, verbose_name=_("groups"), related_name="websites")

    class Meta:
        verbose_name = _("website")
        verbose_name_plural = _("websites")
        default_permissions = ["view", "change"]

    def __str__(self) -> str:
        return self.name

    @property
    def settings(self) -> WebsiteSettings:
        return WebsiteSettings.model_validate(self.config)

    @property
    def visitor_prefix(self) -> str:
        """How the usernames of its visitors begin, and no others."""
        return f"{self.name}:visitor:"

    def set_settings(self, settings: WebsiteSettings, values: dict[str, str]) -> None:
        self.config = settings.model_dump()
        self.encrypted_values = encrypt_values(values)

    def read_values(self) -> dict[str, str]:
        return decrypt_values(self.encrypted_values)
