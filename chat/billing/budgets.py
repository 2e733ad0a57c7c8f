"""How much of each budget has been used. Asked before every step."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time

from django.db import transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.formats import date_format
from django.utils.translation import gettext as _

from audit import log
from audit.models import Spend
from chat import notifications
from chat.billing import spending
from chat.billing.spending import BILLION, Bill
from chat.models import Budget
from tools_admin.models import User

DEFAULT_DAILY_TOKENS = 20_000_000
WARNING_PERCENTS = [100, 80]


@dataclass(frozen=True)
class Standing:
    """`user` is empty for a budget that everyone shares."""

    budget: Budget
    user: str
    until: date
    tokens: int
    cost: int

    def percent(self, more: Bill | None = None) -> float:
        tokens = self.tokens + (more.tokens if more else 0)
        cost = self.cost + ((more.cost or 0) if more else 0)
        money = None if self.budget.money is None else int(self.budget.money * BILLION)
        pairs = [(tokens, self.budget.tokens), (cost, money)]
        shares = [100 * used / most if most else 100 for used, most in pairs if most is not None]
        return max(shares, default=0)


def ensure_default() -> None:
    Budget.objects.get_or_create(
        scope="each", period="day", defaults={"tokens": DEFAULT_DAILY_TOKENS}
    )


def of_user(user: User) -> list[Standing]:
    budgets = list(Budget.objects.filter(Q(user=None) | Q(user=user)))
    own = {budget.period for budget in budgets if budget.user_id}
    return of_budgets(
        [
            (budget, "" if budget.scope == "all" else user.username)
            for budget in budgets
            if not (budget.scope == "each" and budget.period in own)
        ]
    )


def of_budgets(pairs: list[tuple[Budget, str]]) -> list[Standing]:
    day, found = spending.today(), []
    for budget, user in pairs:
        spent = Spend.objects.filter(user=user, day__gte=budget.first_day(day), purpose="chat")
        rows = list(spent.values_list("cost", "input", "output"))
        cost, tokens = sum(row[0] for row in rows), sum(row[1] + row[2] for row in rows)
        found.append(Standing(budget, user, budget.next_first_day(day), tokens, cost))
    return found


def why_not(standings: list[Standing]) -> str:
    """What to tell a user whose budget is used up, or nothing if it is not."""
    if not (used_up := [one for one in standings if one.percent() >= 100]):
        return ""
    longest = max(used_up, key=lambda one: one.until)
    renewal = timezone.localtime(datetime.combine(longest.until, time(), UTC))
    what = {
        ("day", True): _("You have used up your daily budget for the assistant."),
        ("month", True): _("You have used up your monthly budget for the assistant."),
        ("day", False): _("The daily budget that all users share is used up."),
        ("month", False): _("The monthly budget that all users share is used up."),
    }[longest.budget.period, bool(longest.user)]
    when = _("It starts again on %s, or an administrator can raise it.")
    return f"{what} {when % date_format(renewal, 'j E, H:i e')}"


def warn(standings: list[Standing], more: Bill | None = None) -> None:
    """Tell the admins of each budget that has passed a mark, counting the step just billed."""
    for one in standings:
        if not (mark := next((p for p in WARNING_PERCENTS if one.percent(more) >= p), 0)):
            continue
        with transaction.atomic():
            # It may have been raised or removed while the model was answering.
            limits = {"tokens": one.budget.tokens, "money": one.budget.money}
            if not Budget.objects.filter(pk=one.budget.pk, **limits).exists():
                continue
            warning, is_new = one.budget.warnings.get_or_create(
                user=one.user, percent=mark, until=one.until
            )
            if is_new:
                subject = f"{one.budget.scope} {one.budget.period}"
                log.record("budget.warned", log.SYSTEM, subject, {"percent": mark}, user=one.user)
                notifications.warn(warning)
