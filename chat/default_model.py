"""The model that answers: the one named in the environment, or else the built-in one."""

import threading
from functools import cache

from django.conf import settings

from chat import history
from chat.llm import builtin
from chat.llm.protocol import Model
from tools_admin.models import Agent, Tool

lock = threading.Lock()


def is_built_in() -> bool:
    return not (settings.OPENAI_BASE_URL or settings.OPENAI_API_KEY or settings.OPENAI_MODEL)


def get(name: str = "") -> Model:
    """`name` is another model at the same endpoint."""
    if is_built_in():
        return built_in()
    from chat.llm import endpoints  # The openai package takes a second to import.

    return endpoints.connect(
        settings.OPENAI_BASE_URL, settings.OPENAI_API_KEY, name or settings.OPENAI_MODEL
    )


def built_in() -> builtin.BuiltInModel:
    with lock:  # Two of them would take twice the memory.
        return load(settings.AGENTSITE_BUILTIN_MODEL or builtin.DEFAULT_REPO)


load = cache(builtin.BuiltInModel)


def warm_up() -> None:
    """Load or start fetching the model now, so that the first message need not wait as long."""
    get()
    if is_built_in():
        agent = Agent.objects.filter(enabled=True).order_by("name").first()
        own = agent.live.definition.tools if agent else []
        tools = Tool.objects.filter(pk__in=own, enabled=True).order_by("name")
        built_in().prepare([history.spec(tool.live.definition) for tool in tools])
