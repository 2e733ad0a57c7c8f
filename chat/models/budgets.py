from datetime import date, timedelta

from django.core.validators import MinValueValidator
from django.db import models
from django.db.models import Q
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from tools_admin.models import User


class Budget(models.Model):
    """A limit on tokens, money or both. One user's own takes the place of that for each user."""

    class Scope(models.TextChoices):
        EACH = "each", _("Each user")
        ALL = "all", _("Everyone together")
        ONE = "one", _("One user")

    class Period(models.TextChoices):
        DAY = "day", _("Daily")
        MONTH = "month", _("Monthly")

    scope = models.CharField(_("applies to"), max_length=4, choices=Scope, default=Scope.EACH)
    user = models.ForeignKey(
        User, models.CASCADE, verbose_name=_("user"), null=True, blank=True, related_name="+"
    )
    period = models.CharField(_("period"), max_length=5, choices=Period, default=Period.DAY)
    tokens = models.PositiveBigIntegerField(
        _("tokens"), null=True, blank=True, help_text=_("Input and output. Empty means no limit.")
    )
    money = models.DecimalField(
        _("money"),
        max_digits=13,
        decimal_places=4,
        null=True,
        blank=True,
        validators=[MinValueValidator(0)],
        help_text=_("Counts only models that have prices. Empty means no limit."),
    )

    class Meta:
        verbose_name = _("budget")
        verbose_name_plural = _("budgets")
        default_permissions = ["change"]
        constraints = [
            models.UniqueConstraint("scope", "period", condition=Q(user=None), name="one_budget"),
            models.UniqueConstraint("user", "period", name="one_own_budget"),
        ]

    def __str__(self) -> str:
        return f"{self.user or self.get_scope_display()}: {self.get_period_display().lower()}"

    def first_day(self, today: date) -> date:
        return today if self.period == "day" else today.replace(day=1)

    def next_first_day(self, today: date) -> date:
        return self.first_day(self.first_day(today) + timedelta(1 if self.period == "day" else 31))

    def use_in_words(self, user: str, percent: int) -> str:
        wording = {
            ("day", True): gettext("%(user)s has used %(percent)d%% of their daily budget."),
            ("month", True): gettext("%(user)s has used %(percent)d%% of their monthly budget."),
            ("day", False): gettext("%(percent)d%% of the overall daily budget is used."),
            ("month", False): gettext("%(percent)d%% of the overall monthly budget is used."),
        }[self.period, bool(user)]
        return wording % {"user": user, "percent": percent}


class BudgetWarning(models.Model):
    """Admins are told once in a period, for each user and each mark that is passed."""

    budget = models.ForeignKey(Budget, models.CASCADE, related_name="warnings")
    user = models.CharField(max_length=150)
    percent = models.PositiveSmallIntegerField()
    until = models.DateField(db_index=True)

    class Meta:
        default_permissions = []
        constraints = [
            models.UniqueConstraint("budget", "user", "percent", "until", name="one_warning")
        ]

    def __str__(self) -> str:
        return self.budget.use_in_words(self.user, self.percent)
