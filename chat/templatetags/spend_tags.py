"""Tags that format money and token counts."""

from django import template
from django.utils import timezone

from chat.billing import amounts

register = template.Library()
register.simple_tag(amounts.money)
register.simple_tag(amounts.quantity)


@register.simple_tag
def site_time_zone() -> str:
    return timezone.get_default_timezone_name()
