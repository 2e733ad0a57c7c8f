"""All that a scenario runs on: its user's tools, the agent and the model, live or as drafted."""

from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Any

from audit.lib import numbers
from audit.lib.text import leaves, to_json
from chat.models import Attempt, Scenario
from chat.providers import selection
from chat.scenarios.spec import Spec, tool_names
from chat.toolset import ask_for_a_person
from tools_admin.access import rights
from tools_admin.catalog import lookups
from tools_admin.definitions.tool_and_agent import AgentDefinition, Definition, digest
from tools_admin.models import Agent, AgentVersion, ToolVersion, User, parse_tool

# What only users see of an agent, and what a scenario does not use.
WITHOUT_EFFECT = {"name", "title", "starters", "fallback"}


@dataclass(frozen=True)
class Side:
    """One side of a comparison: what is live, but for one tool or agent version, or the model.

    With a version, given by id, the agents and that tool count as switched on, so that switching
    one off is no way round the gate.
    """

    tool: int | None = None
    agent: int | None = None
    model: str = ""
    is_draft: bool = False


@lru_cache(maxsize=4096)
def effective_part(text: str) -> tuple[str, tuple[Any, ...]]:
    """A tool without its labels as JSON, and the numbers that Pydantic rounds as it writes that."""
    tool = parse_tool(text)
    values = (value for _, value in leaves(tool.model_dump()))
    long_numbers = tuple(filter(numbers.is_too_long_for_float, values))
    return tool.model_dump_json(exclude={"labels"}), long_numbers


@dataclass(frozen=True)
class Environment:
    """The user, agent, tools and model of a scenario. `agent` is None if the user lacks it."""

    user: User
    agent: AgentDefinition | None
    versions: list[ToolVersion]
    model_name: str
    choice: selection.Choice
    has_handoff: bool = False

    @cached_property
    def digest(self) -> str:
        agent = self.agent and self.agent.without(WITHOUT_EFFECT)
        tools = [effective_part(one.text) for one in self.versions]
        texts = [text for text, _ in tools]
        long_numbers = (number for _, found in tools for number in found)
        own = [ask_for_a_person.DEFINITION.model_dump_json()] if self.has_handoff else []
        return digest([agent, texts + own, self.choice.identity, *long_numbers])


@dataclass(frozen=True)
class Setup:
    """A scenario ready to run on one side. In `spec`, tools have their names on that side."""

    spec: Spec
    environment: Environment
    digest: str


class SetupBuilder:
    """Builds scenarios' setups for one side, reading what they share only once."""

    def __init__(self, side: Side) -> None:
        self.side = side
        self.draft = ToolVersion.objects.get(pk=side.tool) if side.tool else None
        self.drafted_agent = AgentVersion.objects.get(pk=side.agent) if side.agent else None
        self.environment_of, self.choice_of = cache(self.read_environment), cache(selection.named)

    @cached_property
    def names(self) -> dict[str, str]:
        names = tool_names()
        return names | ({str(self.draft.tool_id): self.draft.definition.name} if self.draft else {})

    def setup(self, scenario: Scenario) -> Setup:
        spec = Spec.model_validate(scenario.content)
        environment = (
            self.own_environment(spec)
            if spec.tools
            else self.environment_of(scenario.agent_id, scenario.user_id)
        )
        # Without these if they are empty, so that runs stored without those keys still count.
        unused = [key for key in ["pages", "files"] if not getattr(spec, key)]
        content = spec.model_dump(exclude={"name", "note", *unused})
        return Setup(
            spec.with_tools(lambda key: self.names[key]),
            environment,
            digest([content, environment.digest]),
        )

    def read_environment(self, agent_id: int, user_id: int) -> Environment:
        user = User.objects.get(pk=user_id)
        as_if_on = agent_id if self.draft or self.drafted_agent else None
        agent: Agent | None = rights.granted(Agent, user, as_if_on).filter(pk=agent_id).first()
        if not agent:
            return Environment(user, None, [], "", self.choice_of(""))
        drafted = self.drafted_agent
        version = drafted if drafted and drafted.agent_id == agent_id else agent.live
        model = self.side.model or version.definition.model
        versions = list(map(self.following_draft, rights.tools_for(user, version, self.draft)))
        return Environment(
            user, version.definition, versions, model, self.choice_of(model), version.has_handoff
        )

    def following_draft(self, version: ToolVersion) -> ToolVersion:
        """As it will be once the draft is live, if that renames one of its look-ups."""
        if not (self.draft and version.definition.lookup):
            return version
        tool = lookups.renamed(version.definition, self.draft.tool.name, self.draft.definition.name)
        same = {"tool_id": version.tool_id, "number": version.number, "source": version.source}
        return ToolVersion(version.pk, text=to_json(tool.model_dump()), **same)

    def own_environment(self, spec: Spec) -> Environment:
        versions = [
            ToolVersion(
                tool_id=key,
                text=to_json(Definition(effect="read", **tool.model_dump()).model_dump()),
            )
            for key, tool in enumerate(spec.tools, 1)
        ]
        agent = AgentDefinition(name="own tools", instructions=spec.instructions)
        return Environment(
            User(), agent, versions, self.side.model, self.choice_of(self.side.model)
        )


def of_attempt(attempt: Attempt) -> Setup:
    return SetupBuilder(Side(**attempt.run.sides[attempt.side])).setup(attempt.scenario)
