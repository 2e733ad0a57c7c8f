from django.db import models
from django.utils.translation import gettext

from audit.lib.fields import JSONText
from tools_admin.models import Agent, ToolVersion, User

OPEN_ATTEMPT = ["queued", "running"]


class Scenario(models.Model):
    """`content` is a `Spec`, with tools by id so that a rename changes nothing in it.

    One with tools of its own, such as a benchmark's case, has no agent and no user.
    """

    name = models.CharField(max_length=200)
    agent = models.ForeignKey(Agent, models.PROTECT, null=True, related_name="scenarios")
    user = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    content = JSONText()
    # The conversation that it was saved from, which it may outlive.
    from_conversation = models.UUIDField(null=True)

    class Meta:
        default_permissions = ["view", "change"]
        ordering = ["pk"]
        constraints = [models.UniqueConstraint("name", "agent", name="scenario_name")]

    def __str__(self) -> str:
        return self.name


class Run(models.Model):
    """Scenarios tried on one side or compared on two: see `Side`.

    A run that `is_local` is done by the command that began it, for as long as that keeps its lease.
    """

    actor = models.CharField(max_length=150)
    subject = models.CharField(max_length=150)
    sides = JSONText()
    repeat = models.PositiveSmallIntegerField()
    lanes = models.PositiveSmallIntegerField()
    is_gate = models.BooleanField(default=False)
    is_replay = models.BooleanField(default=False)
    is_local = models.BooleanField(default=False)
    lease_until = models.DateTimeField(null=True)
    was_cancelled = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)
    ended_at = models.DateTimeField(null=True)

    class Meta:
        default_permissions = []

    def __str__(self) -> str:
        return gettext("Run %d") % self.pk

    def progress(self) -> dict[str, int]:
        return self.attempts.aggregate(
            total=models.Count("pk"),
            done=models.Count("pk", filter=~models.Q(status__in=OPEN_ATTEMPT)),
            failed=models.Count("pk", filter=models.Q(status__in=["failed", "error"])),
        )


class Attempt(models.Model):
    """One scenario, tried once on one side.

    `status` is one of OPEN_ATTEMPT, and in the end passed, failed, cancelled, or error if the
    model could not be asked.
    """

    run = models.ForeignKey(Run, models.CASCADE, related_name="attempts")
    scenario = models.ForeignKey(Scenario, models.CASCADE, related_name="attempts")
    side = models.PositiveSmallIntegerField()
    number = models.PositiveSmallIntegerField()
    position = models.PositiveIntegerField()
    status = models.CharField(max_length=10, default="queued")
    lease_until = models.DateTimeField(null=True)
    claims = models.PositiveSmallIntegerField(default=0)
    # The digest of all that it ran on, and that of all the run's sides for this scenario.
    setup = models.CharField(max_length=64)
    setups = models.CharField(max_length=64, db_index=True)

    # Why it did not pass: a sentence to translate, and the facts that fill it in.
    problem = JSONText(default=dict)
    # Pairs of the tool that was expected and the tool that was chosen. Empty stands for none.
    choices = JSONText(default=list)
    # The instructions and tools of the last request, and all that was said and called.
    frame = JSONText(default=dict)
    trace = JSONText(default=list)
    explanation = models.TextField()
    steps = models.PositiveIntegerField(default=0)
    tokens = models.BigIntegerField(default=0)
    cost = models.BigIntegerField(default=0)
    unpriced = models.PositiveIntegerField(default=0)
    is_estimate = models.BooleanField(default=False)
    seconds = models.FloatField(default=0)

    class Meta:
        default_permissions = []
        ordering = ["pk"]
        indexes = [models.Index(fields=["status", "position"])]

    def __str__(self) -> str:
        return f"Attempt {self.pk}"

    @property
    def why_not(self) -> str:
        if not (facts := self.problem):
            return ""
        return f"{gettext(facts['sentence']) % facts} {facts.get('said', '')}".strip()


class Suggestion(models.Model):
    """A request for the model to reword a tool. `status` is one of OPEN_ATTEMPT, and then ended."""

    attempt = models.ForeignKey(Attempt, models.CASCADE, related_name="suggestions")
    actor = models.ForeignKey(User, models.CASCADE, related_name="+")
    language = models.CharField(max_length=35)
    based_on = models.ForeignKey(ToolVersion, models.CASCADE, related_name="+")
    status = models.CharField(max_length=10, default="queued")
    lease_until = models.DateTimeField()
    # Here and not in the log, since they are erased with any scenario that the question quotes.
    question = models.TextField()
    answer = models.TextField()
    quoted = models.ManyToManyField(Scenario, related_name="quoted_in")
    # What came of it, or else why nothing did, in `language`.
    draft = models.ForeignKey(ToolVersion, models.CASCADE, null=True, related_name="+")
    problem = models.TextField()

    class Meta:
        default_permissions = []
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"Suggestion {self.pk}"

    @property
    def is_open(self) -> bool:
        return self.status in OPEN_ATTEMPT

    @property
    def is_the_draft(self) -> bool:
        return self.draft_id is not None and self.draft_id == self.based_on.tool.draft_id


class Recording(models.Model):
    """A model's replies in one attempt: see `RecordedAttempt`. `setup` is as in `Attempt`."""

    scenario = models.ForeignKey(Scenario, models.CASCADE, related_name="recordings")
    setup = models.CharField(max_length=64)
    tape = JSONText()

    class Meta:
        default_permissions = []

    def __str__(self) -> str:
        return self.setup
