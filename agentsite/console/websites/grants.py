"""Whether a website's people would have anyone to talk to."""

from collections.abc import Collection

from django.contrib.auth.models import Group
from django.utils.translation import gettext as _

from tools_admin.definitions.website import VISITORS
from tools_admin.models import Agent


def warnings(agents: Collection[Agent], groups: Collection[Group], visitors: bool) -> list[str]:
    """Listing an agent on a website only allows it there. It must be granted too."""
    if not agents:
        return []
    usable = Agent.objects.filter(pk__in=[agent.pk for agent in agents], enabled=True)
    if not usable.exists():
        return [_("All of its agents are switched off, so its people will see “No assistant yet”.")]
    found = []
    if not usable.filter(groups__in=groups).exists():
        found.append(
            _(
                "None of its agents is granted to its groups, "
                "so people who sign in will see “No assistant yet”."
            )
        )
    if visitors and not usable.filter(groups__name=VISITORS).exists():
        found.append(
            _(
                "None of its agents is granted to the group “visitors”, "
                "so visitors will see “No assistant yet”."
            )
        )
    return found
