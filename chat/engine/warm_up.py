"""Getting the default model ready when a worker starts."""

from contextlib import suppress

from django.utils import timezone

from chat.llm.protocol import ModelError
from chat.prompt import history
from chat.providers.selection import built_in, named
from chat.toolset import ask_for_a_person, available
from tools_admin.models import Agent, Tool


def warm_up() -> None:
    """Load or start fetching the model now, so that the first message need not wait as long."""
    if not (default := named("")).is_built_in:
        with suppress(ModelError):
            default.connect()
        return
    first = None
    if agent := Agent.objects.filter(enabled=True).order_by("name").first():
        definition = agent.live.definition
        own = Tool.objects.filter(pk__in=definition.tools, enabled=True).order_by("name")
        versions = available.unlocked(definition, [tool.live for tool in own], done=[])
        tools = [version.definition for version in versions]
        tools += [ask_for_a_person.DEFINITION] if agent.live.has_handoff else []
        if not available.is_long(versions):  # Or else they differ with each conversation.
            first = history.frame(definition, tools, timezone.localdate())
    built_in().prepare(first)
