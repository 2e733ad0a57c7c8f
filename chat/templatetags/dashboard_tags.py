"""The tag that draws the dashboard on the console's home page, whose view is Django's own."""

from typing import Any

from django import template

from chat.billing.report import PERIODS, USUAL_PERIOD
from chat.dashboard import alerts, charts

register = template.Library()
register.filter("paired_with", lambda names, values: zip(names, values, strict=True))


@register.inclusion_tag("dashboard/page.html")
def dashboard(request: Any) -> dict[str, Any]:
    period = next((days for days in PERIODS if str(days) == request.GET.get("days")), USUAL_PERIOD)
    return {
        "items": alerts.needed_from(request.user),
        "charts": charts.seen_by(request.user, period),
        "periods": [(days, f"?days={days}#trends", days == period) for days in PERIODS],
    }
