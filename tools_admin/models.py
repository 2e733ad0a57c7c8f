import json
from functools import lru_cache
from typing import Any

from cryptography.fernet import Fernet, InvalidToken
from django.conf import settings
from django.contrib.auth.models import AbstractUser, Group
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _

from audit.lib.fields import JSONText
from audit.lib.text import from_json
from tools_admin.definitions.connection import Access, Connection
from tools_admin.definitions.tool_and_agent import AgentDefinition, Definition, digest
from tools_admin.definitions.website import WebsiteSettings
from tools_admin.exceptions import Unavailable


class User(AbstractUser):
    # Set only by admins, because tools trust them: see `bound` in a tool's definition.
    attributes = models.JSONField(_("attributes"), default=dict, blank=True)
    # Of a website's person: the website, and its id for them. A visitor has no such id.
    website = models.ForeignKey(
        "Website", models.PROTECT, null=True, editable=False, related_name="people"
    )
    subject = models.CharField(max_length=255, default="", editable=False)
    # Of a visitor: a keyed digest of the address that they came from, which their limits are for.
    network = models.CharField(max_length=64, default="", editable=False)

    class Meta(AbstractUser.Meta):
        indexes = [models.Index(fields=["network", "date_joined"])]
        constraints = [
            models.UniqueConstraint(
                fields=["website", "subject"],
                condition=~models.Q(subject=""),
                name="one_person_a_subject",
            ),
            models.CheckConstraint(
                condition=models.Q(website=None) | models.Q(is_staff=False, is_superuser=False),
                name="website_people_are_not_staff",
            ),
            models.CheckConstraint(
                condition=models.Q(website=None) | models.Q(password__startswith="!"),
                name="website_people_have_no_password",
            ),
        ]

    @property
    def is_visitor(self) -> bool:
        return bool(self.website_id and not self.subject)

    def has_perm(self, perm: str, obj: Any = None) -> bool:
        """A website's person has none, whatever group they are put in."""
        return not self.website_id and super().has_perm(perm, obj)

    def clean_fields(self, exclude: Any = None) -> None:
        """The name of a website's person is one that nobody could choose, on purpose."""
        super().clean_fields({*(exclude or ()), *(["username"] if self.website_id else [])})


def cipher() -> Fernet:
    return Fernet(settings.AGENTSITE_ENCRYPTION_KEY)


class Source(models.Model):
    """A service that tools call."""

    name = models.CharField(_("name"), max_length=64, unique=True)
    config = JSONText(default=dict)
    encrypted_values = models.TextField()
    address_digest = models.CharField(max_length=64)

    class Meta:
        verbose_name = _("source")
        verbose_name_plural = _("sources")
        default_permissions = ["view", "change"]

    def __str__(self) -> str:
        return self.name

    @property
    def connection(self) -> Connection:
        """As it was written, with ${NAME} in place of each secret."""
        return Connection.model_validate(self.config)

    def read_values(self) -> dict[str, str]:
        return json.loads(cipher().decrypt(self.encrypted_values))

    def access(self) -> Access:
        try:
            return Access.of(self.connection, self.read_values())
        except InvalidToken:
            raise Unavailable("The service's credentials cannot be decrypted here.") from None

    @staticmethod
    def columns_for(connection: Connection, values: dict[str, str]) -> dict[str, Any]:
        return {
            "config": connection.model_dump(),
            "encrypted_values": cipher().encrypt(json.dumps(values).encode()).decode(),
            "address_digest": digest(connection.resolved(values).addresses()),
        }


class Listing(models.Model):
    """What a source's API document or MCP server proposed when it was last read."""

    source = models.OneToOneField(Source, models.CASCADE)
    proposals = JSONText()
    # Whether the tools that came from it have been made as strict as it says.
    is_heeded = models.BooleanField(default=False)

    class Meta:
        default_permissions = []

    def __str__(self) -> str:
        return str(self.source)


def price_field(label: Any) -> Any:
    return models.DecimalField(
        label,
        max_digits=12,
        decimal_places=6,
        null=True,
        blank=True,
        validators=[MinValueValidator(0)],
    )


class LanguageModel(models.Model):
    """A model at an endpoint, which agents refer to by name. Prices are for a million tokens."""

    name = models.CharField(_("name"), max_length=64, unique=True)
    preset = models.CharField(max_length=20)
    base_url = models.CharField(_("Address"), max_length=500)
    encrypted_key = models.TextField()
    model = models.CharField(_("Model"), max_length=200, blank=True)
    window = models.PositiveIntegerField(
        _("Context window, in tokens"),
        validators=[MinValueValidator(2048), MaxValueValidator(20_000_000)],
    )
    input_price = price_field(_("Input"))
    cached_price = price_field(_("Cached input"))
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
            models.UniqueConstraint(
                "is_default", condition=models.Q(is_default=True), name="one_default_model"
            )
        ]

    def __str__(self) -> str:
        return self.name

    def read_key(self) -> str:
        """Raises `InvalidToken` if the encryption key has been replaced."""
        return cipher().decrypt(self.encrypted_key).decode() if self.encrypted_key else ""

    def set_key(self, key: str) -> None:
        self.encrypted_key = cipher().encrypt(key.encode()).decode() if key else ""


class Granted(models.Model):
    """Something that nobody has until it is granted to them or to one of their groups."""

    name = models.CharField(_("name"), max_length=64, unique=True)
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

    class Meta:
        default_permissions = []
        constraints = [models.UniqueConstraint("tool", "number", name="tool_version_number")]

    @property
    def definition(self) -> Definition:
        return parse_tool(self.text)


class Agent(Granted):
    published = models.OneToOneField("AgentVersion", models.PROTECT, null=True, related_name="+")
    draft = models.OneToOneField("AgentVersion", models.PROTECT, null=True, related_name="+")

    class Meta:
        verbose_name = _("agent")
        verbose_name_plural = _("agents")
        default_permissions = ["view", "change"]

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
        self.encrypted_values = cipher().encrypt(json.dumps(values).encode()).decode()

    def read_values(self) -> dict[str, str]:
        return json.loads(cipher().decrypt(self.encrypted_values))
