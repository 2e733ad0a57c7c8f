"""Tools and agents, and their versions."""

from functools import cached_property, lru_cache
from typing import Any

from django.contrib.auth.models import Group
from django.db import models
from django.utils.translation import gettext_lazy as _

from audit.lib.fields import JSONText
from audit.lib.text import from_json
from tools_admin.definitions.tool_and_agent import AgentDefinition, Definition
from tools_admin.models.removable import Removable, unique_name
from tools_admin.models.sources import Source
from tools_admin.models.users import User


class Granted(Removable):
    """Something that nobody has until it is granted to them or to one of their groups."""

    name = models.CharField(_("name"), max_length=64)
    # So that a catalog file still finds it after it is renamed in the console.
    imported_as = models.CharField(max_length=64, editable=False)
    # For each key of its entry in the last import, a digest of the value that was stored.
    imported = JSONText(default=dict, editable=False)
    enabled = models.BooleanField(_("switched on"), default=True)
    users = models.ManyToManyField(User, verbose_name=_("users"), blank=True)
    groups = models.ManyToManyField(Group, verbose_name=_("groups"), blank=True)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.name

    @property
    def heading(self) -> str:
        """The console would give a bare name a capital letter."""
        return f"{self._meta.verbose_name} {self.name}"


class Version(models.Model):
    """Its text is never changed once saved: an edit makes a new one."""

    number = models.PositiveIntegerField()
    author = models.CharField(max_length=150)
    note = models.TextField()
    text = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)
    published_at = models.DateTimeField(null=True)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return f"{self.content['name']} v{self.number}"

    def save(self, *args: Any, **kwargs: Any) -> None:
        if not self._state.adding:
            raise TypeError("A version is never changed; publish a new one.")
        super().save(*args, **kwargs)

    @property
    def content(self) -> dict[str, Any]:
        return from_json(self.text)


# Every step of every turn reads these, and the same text always gives the same object.
@lru_cache(maxsize=4096)
def parse_tool(text: str) -> Definition:
    return Definition.model_validate(from_json(text))


parse_agent = lru_cache(maxsize=256)(AgentDefinition.model_validate_json)


class Tool(Granted):
    """A tool's identity and rights, which stay put when it is renamed or reworded."""

    class Flag(models.TextChoices):
        SIGNATURE = "signature", _("Its function's signature changed in the code")
        GONE = "gone", _("Its function or operation no longer exists")
        UNUSABLE = "unusable", _("It changed at its source in a way that cannot be imported")
        STRICTER = "stricter", _("Its source now calls it riskier, so it was made stricter")

    published = models.OneToOneField("ToolVersion", models.PROTECT, null=True, related_name="+")
    draft = models.OneToOneField("ToolVersion", models.PROTECT, null=True, related_name="+")
    flag = models.CharField(_("needs attention"), max_length=10, choices=Flag, blank=True)
    reviewed = models.BooleanField(_("reviewed"), default=True)
    denied_users = models.ManyToManyField(
        User,
        verbose_name=_("denied to"),
        blank=True,
        related_name="denied_tools",
        help_text=_("Even if one of their groups has it."),
    )
    approver_users = models.ManyToManyField(
        User, verbose_name=_("approving users"), blank=True, related_name="approves"
    )
    approver_groups = models.ManyToManyField(
        Group, verbose_name=_("approving groups"), blank=True, related_name="approves"
    )
    decide_in_messengers = models.BooleanField(
        _("may be decided in Slack and Telegram"),
        default=False,
        help_text=_(
            "Its requests' arguments are sent there, with sensitive ones masked. "
            "A press there needs no password and no second step."
        ),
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
    # Where it came from (a function, or an operation of its source), and what that last said.
    function = models.CharField(max_length=300, blank=True)
    operation = models.TextField(blank=True)
    upstream = JSONText(default=dict, editable=False)
    drafted_upstream = JSONText(default=dict, editable=False)
    # The stricter hints that its source brought in, which a catalog file does not undo.
    imposed = JSONText(default=dict, editable=False)

    class Meta:
        verbose_name = _("tool")
        verbose_name_plural = _("tools")
        default_permissions = ["view", "change"]
        permissions = [("grant", "Can decide who uses and approves tools and agents")]
        constraints = [unique_name("tool")]

    @property
    def live(self) -> "ToolVersion":
        assert self.published, "A tool and its first version are saved together."
        return self.published

    @property
    def working(self) -> "ToolVersion":
        return self.draft or self.live


class ToolVersion(Version):
    tool = models.ForeignKey(Tool, models.PROTECT, related_name="versions")
    source = models.ForeignKey(Source, models.PROTECT, null=True)
    # The tool's `upstream` when this stopped being live, which a rollback brings back with it.
    upstream = JSONText(default=dict, editable=False)

    class Meta:
        default_permissions = []
        constraints = [models.UniqueConstraint("tool", "number", name="tool_version_number")]

    @property
    def definition(self) -> Definition:
        return parse_tool(self.text)


class Agent(Granted):
    published = models.OneToOneField("AgentVersion", models.PROTECT, null=True, related_name="+")
    draft = models.OneToOneField("AgentVersion", models.PROTECT, null=True, related_name="+")
    handoff_users = models.ManyToManyField(
        User, verbose_name=_("users who take over"), blank=True, related_name="takes_over"
    )
    handoff_groups = models.ManyToManyField(
        Group,
        verbose_name=_("groups that take over"),
        blank=True,
        related_name="takes_over",
        help_text=_("With any user or group here, people can ask this agent for a person."),
    )

    class Meta:
        verbose_name = _("agent")
        verbose_name_plural = _("agents")
        default_permissions = ["view", "change"]
        constraints = [unique_name("agent")]

    @property
    def live(self) -> "AgentVersion":
        assert self.published, "An agent and its first version are saved together."
        return self.published

    @property
    def working(self) -> "AgentVersion":
        return self.draft or self.live


class AgentVersion(Version):
    agent = models.ForeignKey(Agent, models.PROTECT, related_name="versions")

    class Meta:
        default_permissions = []
        constraints = [models.UniqueConstraint("agent", "number", name="agent_version_number")]

    @property
    def definition(self) -> AgentDefinition:
        return parse_agent(self.text)

    @cached_property
    def has_handoff(self) -> bool:
        return self.agent.handoff_groups.exists() or self.agent.handoff_users.exists()
