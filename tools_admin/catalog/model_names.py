"""The names that an agent may give as its model or its fallback."""

import re

from django.conf import settings
from django.utils.translation import gettext

from tools_admin.definitions.tool_and_agent import AgentDefinition
from tools_admin.exceptions import CatalogError
from tools_admin.models import LanguageModel

# Before the provider's own name for a model at the environment's address.
IN_ENVIRONMENT = "env:"
NAME = re.compile(r"^\w[\w .:/-]{0,63}\Z")
KEYS = ["model", "fallback"]


def has_environment() -> bool:
    return bool(settings.OPENAI_BASE_URL or settings.OPENAI_API_KEY or settings.OPENAI_MODEL)


def known() -> list[str]:
    added = LanguageModel.objects.values_list("name", flat=True)
    return list(dict.fromkeys(filter(None, [*added, settings.OPENAI_MODEL])))


def present(name: str) -> str:
    """What the model that has or had this name is called now."""
    if not name or name in known():
        return name
    renamed = (one.name for one in LanguageModel.objects.all() if name in one.former_names)
    return next(renamed, name)


def brought_up_to_date(definition: AgentDefinition) -> AgentDefinition:
    return definition.model_copy(update={key: present(getattr(definition, key)) for key in KEYS})


def check(definition: AgentDefinition, live: AgentDefinition | None) -> None:
    """A mistyped name would send conversations to the environment's address.

    A name that is live already stands, so that it holds up no other edit.
    """
    for key in KEYS:
        name = getattr(definition, key)
        if not name or (live and name == getattr(live, key)) or name in known():
            continue
        prefix, _, rest = name.partition(IN_ENVIRONMENT)
        if has_environment() and rest and not prefix:
            continue
        facts = {"key": key, "name": name, "known": ", ".join(known()) or gettext("none")}
        problem = gettext(
            "%(key)s: there is no model called %(name)s (known: %(known)s); add it under Models"
        )
        if has_environment():
            problem += gettext(", or write env:%(name)s for one at the environment's address")
        raise CatalogError(problem % facts)
