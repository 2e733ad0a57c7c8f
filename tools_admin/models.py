from functools import cached_property
from typing import Any

from cryptography.fernet import Fernet
from django.conf import settings
from django.contrib.auth.models import AbstractUser, Group
from django.db import models
from django.utils.translation import gettext_lazy as _

from audit.fields import JSONText
from tools_admin.definition import Access, Definition, digest


class User(AbstractUser):
    # Set only by admins, because tools trust them: see `bound` in a tool's definition.
    attributes = models.JSONField(_("attributes"), default=dict, blank=True)


class Source(models.Model):
    """A service that HTTP tools call."""

    name = models.CharField(_("name"), max_length=64, unique=True)
    kind = models.CharField(_("kind"), max_length=10, default="http")
    # As the catalog file wrote it, since a ${VARIABLE} in it may be a secret.
    base_url = models.CharField(_("address"), max_length=2000)
    address_digest = models.CharField(max_length=64)
    encrypted_access = models.TextField()

    class Meta:
        verbose_name = _("source")
        verbose_name_plural = _("sources")
        default_permissions = ["view", "change"]

    def __str__(self) -> str:
        return self.name

    def read_access(self) -> Access:
        plain = Fernet(settings.AGENTSITE_ENCRYPTION_KEY).decrypt(self.encrypted_access)
        return Access.model_validate_json(plain)

    def set_access(self, access: Access) -> None:
        token = Fernet(settings.AGENTSITE_ENCRYPTION_KEY).encrypt(access.model_dump_json().encode())
        self.encrypted_access, self.address_digest = token.decode(), digest(access.url)


class Granted(models.Model):
    """Something that nobody has until it is granted to them or to one of their groups."""

    name = models.CharField(_("name"), max_length=64, unique=True)
    # So that a catalog file still finds it after it is renamed in the console.
    imported_as = models.CharField(max_length=64, editable=False)
    enabled = models.BooleanField(_("switched on"), default=True)
    users = models.ManyToManyField(User, verbose_name=_("users"), blank=True)
    groups = models.ManyToManyField(Group, verbose_name=_("groups"), blank=True)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.name


class Version(models.Model):
    """Never changed once saved: an edit makes a new one."""

    number = models.PositiveIntegerField()
    author = models.CharField(max_length=150)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        abstract = True

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            raise TypeError("A version is never changed; publish a new one.")
        super().save(*args, **kwargs)


class Tool(Granted):
    """A tool's identity and rights, which stay put when it is renamed or reworded."""

    published = models.OneToOneField("ToolVersion", models.PROTECT, null=True, related_name="+")
    approver_users = models.ManyToManyField(
        User, verbose_name=_("approving users"), blank=True, related_name="approves"
    )
    approver_groups = models.ManyToManyField(
        Group, verbose_name=_("approving groups"), blank=True, related_name="approves"
    )
    preview = models.ForeignKey(
        "self",
        models.PROTECT,
        verbose_name=_("preview"),
        null=True,
        blank=True,
        related_name="previews",
        help_text=_("A read whose fresh result approvers see, such as the order for a refund."),
    )
    # For a Python tool: where it is, and what its code said when it was last read.
    function = models.CharField(max_length=300, blank=True)
    from_code = JSONText(default=dict, editable=False)

    class Meta:
        verbose_name = _("tool")
        verbose_name_plural = _("tools")
        default_permissions = ["view", "change"]
        permissions = [("grant", "Can decide who uses and approves tools and agents")]

    @property
    def live(self) -> "ToolVersion":
        assert self.published, "A tool and its first version are saved together."
        return self.published


class ToolVersion(Version):
    tool = models.ForeignKey(Tool, models.PROTECT, related_name="versions")
    source = models.ForeignKey(Source, models.PROTECT, null=True)
    content = JSONText()

    class Meta:
        default_permissions = []
        constraints = [models.UniqueConstraint("tool", "number", name="tool_version_number")]

    def __str__(self) -> str:
        return f"{self.content['name']} v{self.number}"

    @cached_property
    def definition(self) -> Definition:
        return Definition.model_validate(self.content)


class Agent(Granted):
    published = models.OneToOneField("AgentVersion", models.PROTECT, null=True, related_name="+")

    class Meta:
        verbose_name = _("agent")
        verbose_name_plural = _("agents")
        default_permissions = ["view", "add", "change"]

    @property
    def live(self) -> "AgentVersion":
        assert self.published, "An agent and its first version are saved together."
        return self.published


class AgentVersion(Version):
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="versions")
    title = models.CharField(max_length=100)
    instructions = models.TextField()
    starters = JSONText(default=list)
    tools = models.ManyToManyField(Tool, related_name="+")
    max_steps = models.PositiveSmallIntegerField()
    max_tries = models.PositiveSmallIntegerField()

    class Meta:
        default_permissions = []
        constraints = [models.UniqueConstraint("agent", "number", name="agent_version_number")]

    def __str__(self) -> str:
        return f"{self.title} v{self.number}"
