"""Lists in pages. Rows that come and go meanwhile make no other repeat or vanish."""

from datetime import UTC, datetime, timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext as _
from pydantic import BaseModel, Field

from chat.exceptions import Invalid

EPOCH, MICROSECOND = datetime.fromtimestamp(0, UTC), timedelta(microseconds=1)


class PageQuery(BaseModel):
    limit: int = Field(50, ge=1, le=200)
    after: str = Field("", description="As it is in the `next` of the page before.")


def page(
    request: HttpRequest,
    query: PageQuery,
    rows: QuerySet[Any],
    time: str,
    *,
    oldest_first: bool = False,
) -> tuple[list[Any], str | None]:
    """Return a page of the rows by their field `time`, and the address of the next, if any."""
    beyond, sign = ("gt", "") if oldest_first else ("lt", "-")
    if query.after:
        try:
            count, key = query.after.split("_")
            moment = EPOCH + int(count) * MICROSECOND
            rows = rows.filter(
                Q(**{f"{time}__{beyond}": moment}) | Q(**{f"pk__{beyond}": key}),
                **{f"{time}__{beyond}e": moment},
            )
        except (ValueError, OverflowError, ValidationError):
            raise Invalid(_("`after` is not from the `next` of this list.")) from None
    found = list(rows.order_by(f"{sign}{time}", f"{sign}pk")[: query.limit + 1])
    if len(found) <= query.limit:
        return found, None
    last, following = found[query.limit - 1], request.GET.copy()
    following["after"] = f"{(getattr(last, time) - EPOCH) // MICROSECOND}_{last.pk}"
    return found[:-1], request.build_absolute_uri(f"?{following.urlencode()}")
