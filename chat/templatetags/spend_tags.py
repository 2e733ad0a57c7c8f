"""Tags that format money and token counts."""

from django import template

from chat.billing import amounts

register = template.Library()
register.simple_tag(amounts.money)
register.simple_tag(amounts.quantity)
