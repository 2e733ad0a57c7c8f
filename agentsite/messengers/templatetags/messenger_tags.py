"""The account page's section on messengers."""

from typing import Any

from django import template

from agentsite.messengers.registry import SERVICES
from tools_admin.models import User

register = template.Library()


@register.inclusion_tag("messengers/on_account_page.html")
def messengers_of(user: User) -> dict[str, Any]:
    """A link to a service that is no longer set up can still be removed."""
    if not user.is_staff:
        return {}
    own = {link.service: link for link in user.messenger_links.all()}
    shown = [one for one in SERVICES.values() if one.is_on or one.name in own]
    return {"services": [(one, own.get(one.name)) for one in shown]}
