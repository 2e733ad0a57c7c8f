"""What tools and agents are: the same shape in the catalog file, the console and code."""

import hashlib
import json
import re
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

Effect = Literal["read", "write", "irreversible"]
Then = Literal["run", "user", "staff", "user_then_staff", "two_staff", "deny"]
Schema = dict[str, Any]

PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
# The one tool that the application itself offers: it pages through a long result.
READ_MORE = "read_more"
MAX_RULES = 50
MAX_CONDITIONS = 20


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Limit(Strict):
    sum: str
    total: Annotated[float, Field(ge=0)]
    per: Literal["user", "all"] = "user"
    hours: Annotated[float, Field(gt=0, le=24 * 3660)]


class Rule(Strict):
    when: dict[str, Schema] = {}
    then: Then
    message: str = ""
    up_to: Limit | None = None

    @property
    def arguments(self) -> list[str]:
        return [*self.when, *([self.up_to.sum] if self.up_to else [])]


class HttpRequest(Strict):
    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE"]
    path: str
    query: list[str] = []
    body: list[str] = []

    @property
    def placeholders(self) -> list[str]:
        return PLACEHOLDER.findall(self.path)


class Definition(Strict):
    name: str
    description: Annotated[str, Field(max_length=10_000)]
    examples: list[str] = []
    effect: Effect = "irreversible"
    idempotent: bool = False
    untrusted: bool = False
    sends_out: bool = False
    timeout: Annotated[float, Field(gt=0, le=3600)] = 30
    parameters: Schema = {"type": "object", "properties": {}}
    bound: dict[str, str] = {}
    sensitive: list[str] = []
    rules: Annotated[list[Rule], Field(max_length=MAX_RULES)] = []
    request: HttpRequest | None = None
    function: str = ""

    @property
    def is_read(self) -> bool:
        return self.effect == "read"

    @property
    def offered_parameters(self) -> Schema:
        """The schema that the model sees and is held to: bound arguments do not exist in it."""
        schema = dict(self.parameters)
        properties = schema["properties"].items()
        schema["properties"] = {name: part for name, part in properties if name not in self.bound}
        if "required" in schema:
            schema["required"] = [name for name in schema["required"] if name not in self.bound]
        return schema


class Access(Strict):
    """How a source is reached. `secrets` are the values that came from the environment."""

    url: str
    headers: dict[str, str] = {}
    secrets: list[str] = []


class AgentDefinition(Strict):
    name: Annotated[str, Field(pattern=r"^\w[\w .-]*$", max_length=64)]
    title: Annotated[str, Field(max_length=100)] = ""
    instructions: Annotated[str, Field(max_length=100_000)] = ""
    starters: list[str] = []
    tools: list[str] = []
    max_steps: Annotated[int, Field(ge=1, le=100)] = 10
    max_tries: Annotated[int, Field(ge=1, le=100)] = 3


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
