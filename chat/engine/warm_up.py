"""Getting the default model ready when a worker starts."""

from contextlib import suppress

from chat.llm.protocol import ModelError
from chat.prompt import history
from chat.providers.selection import built_in, named
from tools_admin.models import Agent, Tool


def warm_up() -> None:
    """Load or start fetching the model now, so that the first message need not wait as long."""
    if not (default := named("")).is_built_in:
        with suppress(ModelError):
            default.connect()
        return
    agent = Agent.objects.filter(enabled=True).order_by("name").first()
    own = agent.live.definition.tools if agent else []
    tools = Tool.objects.filter(pk__in=own, enabled=True).order_by("name")
    built_in().prepare([history.spec(tool.live.definition) for tool in tools])
