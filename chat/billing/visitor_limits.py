"""What a website's visitors may use. Anyone can become one again, so no limit is for one alone."""

import math
from datetime import timedelta
from typing import Any

from django.db.models import F, QuerySet, Sum
from django.db.models.functions import Left
from django.utils import timezone
from django.utils.translation import gettext as _

from audit.lib import sql
from audit.models import Spend
from chat.billing import spending
from chat.exceptions import TooFast
from chat.models import Conversation, Turn
from tools_admin.models import User, Website

HOUR = timedelta(hours=1)


def lock(network: str) -> None:
    """For the counts of one address. Take it after the conversation's and the user's."""
    sql.lock(f"visitors from {network}")


def check_new_visitor(website: Website, network: str) -> None:
    made = User.objects.filter(network=network)
    check_hour(made, "date_joined", website.settings.new_visitors_per_hour)


def check_new_conversation(user: User) -> None:
    """An address has no use for more conversations than messages."""
    if user.is_visitor:
        check_writing(user, Conversation.objects.all())


def check_message(user: User) -> None:
    if user.is_visitor:
        lock(user.network)
        check_writing(user, Turn.objects.filter(started_by_user=True))


def check_writing(visitor: User, rows: QuerySet[Any]) -> None:
    """It counts against the address that made the visitor, wherever they are now."""
    assert visitor.website
    most = visitor.website.settings.visitor_messages_per_hour
    check_hour(rows.filter(user__network=visitor.network), "created_at", most)


def check_hour(rows: QuerySet[Any], field: str, most: int, message: str = "") -> None:
    """`message` has a place for the minutes to wait."""
    hour_ago = timezone.now() - HOUR
    recent = rows.filter(**{f"{field}__gt": hour_ago}).order_by(f"-{field}")
    for oldest in recent.values_list(field, flat=True)[most - 1 : most]:
        seconds = math.ceil((oldest - hour_ago).total_seconds())
        message = message or _(
            "Too many requests from your network. Sign in on this website, or try again in %d min."
        )
        raise TooFast(message % math.ceil(seconds / 60), seconds)


def tokens_today(website: Website) -> int:
    prefix = website.visitor_prefix
    today = Spend.objects.filter(day=spending.today(), purpose="chat")
    theirs = today.alias(start=Left("user", len(prefix))).filter(start=prefix)
    return theirs.aggregate(tokens=Sum(F("input") + F("output"), default=0))["tokens"]


def why_not(user: User) -> str:
    """What to tell a visitor once the day's budget is used up. Asked before every step."""
    website = user.website if user.is_visitor else None
    if website and tokens_today(website) >= website.settings.visitor_tokens_per_day:
        return _(
            "Today's budget for visitors is used up. "
            "Sign in on this website, or come back tomorrow."
        )
    return ""
