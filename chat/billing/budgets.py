"""How much of each budget has been used. Asked before every step."""

from dataclasses import dataclass
from datetime import date

from django.db import transaction
from django.db.models import F, Q, Sum
from django.utils import timezone
from django.utils.formats import date_format
from django.utils.translation import gettext as _

from audit import log
from audit.lib import instances, site_time, sql
from audit.models import Spend
from chat.billing import spending
from chat.billing.spending import BILLION, Bill
from chat.models import Budget
from chat.notifications import staff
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
    """The budgets that apply to this user. Their own takes the place of that for each user."""
    found = with_use(user.username, "(user_id IS NULL OR user_id = %s)", user.pk)
    own = {one.budget.period for one in found if one.budget.user_id}
    return [one for one in found if not (one.budget.scope == "each" and one.budget.period in own)]


def of_budget(budget: Budget) -> Standing:
    return with_use(str(budget.user or ""), "budget.id = %s", budget.pk)[0]


def with_use(user: str, condition: str, key: int) -> list[Standing]:
    day = spending.today()
    rows = sql.rows(
        f"""
        SELECT {instances.columns(Budget, "budget")},
            COALESCE(SUM("input" + "output"), 0), COALESCE(SUM(cost), 0)
        FROM chat_budget budget LEFT JOIN audit_spend spend
            ON spend."user" = CASE scope WHEN 'all' THEN '' ELSE %s END AND purpose = 'chat'
            AND "day" >= %s AND (period = 'month' OR "day" >= %s)
        WHERE {condition} GROUP BY budget.id
        """,
        *[user, str(day.replace(day=1)), str(day), key],
    )
    found = [(instances.load(Budget, row), int(row[-2]), int(row[-1])) for row in rows]
    return [
        Standing(one, "" if one.scope == "all" else user, one.next_first_day(day), tokens, cost)
        for one, tokens, cost in found
    ]


def running_out() -> list[Standing]:
    """Every budget that has passed its first mark, by its limits as they are now. Worst first."""
    day, found = spending.today(), []
    active = User.objects.filter(is_active=True).values("username")
    spends = Spend.objects.filter(Q(user="") | Q(user__in=active), purpose="chat")
    for period in Budget.Period.values:
        every = list(Budget.objects.filter(period=period).select_related("user"))
        if not every:
            continue
        each = next((one for one in every if one.scope == "each"), None)
        own = {str(one.user or ""): one for one in every if one.scope != "each"}
        since, until = every[0].first_day(day), every[0].next_first_day(day)
        by_user = spends.filter(day__gte=since).values_list("user")
        for user, tokens, cost in by_user.annotate(
            used=Sum(F("input") + F("output")), paid=Sum("cost")
        ):
            if budget := own.get(user, each if user else None):
                found.append(Standing(budget, user, until, int(tokens), int(cost)))
    low = [one for one in found if one.percent() >= min(WARNING_PERCENTS)]
    return sorted(low, key=lambda one: (-one.percent(), one.user))


def why_not(user: User, standings: list[Standing]) -> str:
    """What to tell a user whose budget is used up, or nothing if it is not."""
    if not (used_up := [one for one in standings if one.percent() >= 100]):
        return ""
    longest = max(used_up, key=lambda one: one.until)
    renewal = timezone.localtime(site_time.start_of(longest.until))
    what = {
        ("day", True): _("You have used up your daily budget for the assistant."),
        ("month", True): _("You have used up your monthly budget for the assistant."),
        ("day", False): _("The daily budget that all users share is used up."),
        ("month", False): _("The monthly budget that all users share is used up."),
    }[longest.budget.period, bool(longest.user)]
    if user.website_id:  # A website's person knows no administrator.
        when = _("It starts again on %s.")
    else:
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
                staff.warn(warning)
