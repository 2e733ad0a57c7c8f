"""What tools and agents are: the same shape in the catalog file, the console and code."""

import hashlib
import json
import operator
from collections.abc import Callable, Collection
from typing import Annotated, Any, Literal, Self

from django.utils.translation import gettext
from pydantic import (
    ConfigDict,
    Field,
    PlainSerializer,
    WrapValidator,
    create_model,
    model_validator,
)

from audit.lib import numbers
from audit.lib.text import to_json
from tools_admin.definitions import names, tool_files
from tools_admin.definitions.base import Strict
from tools_admin.definitions.http_target import HttpRequest
from tools_admin.lib import languages

Effect = Literal["read", "write", "irreversible"]
Then = Literal["run", "user", "staff", "user_then_staff", "two_staff", "deny"]
Language = Annotated[str, Field(pattern=f"^{languages.CODE}$")]
Schema = dict[str, Any]

# The application's own tools: one pages through a long result, one searches a big catalog.
READ_MORE = "read_more"
FIND_TOOLS = "find_tools"
# With this one an MCP client waits for a call.
WAIT = "agentsite_wait"
OWN_TOOLS = frozenset({READ_MORE, FIND_TOOLS, WAIT})
# The keys of a definition that say what a tool calls. Each tool has the one of its source's kind.
TARGET_KEYS = ["request", "remote", "function", "target"]
MAX_RULES = 50
MAX_CONDITIONS = 20


def with_all_digits(value: Any, check: Callable[[Any], float]) -> float:
    """Pydantic would give back a plain float."""
    checked = check(value)
    return value if numbers.is_too_long_for_float(value) else checked


class Limit(Strict):
    sum: str
    total: Annotated[
        float, Field(ge=0), WrapValidator(with_all_digits), PlainSerializer(lambda total: total)
    ]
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


class Labels(Strict):
    """How a tool is shown to users of one language. The model sees none of it."""

    title: Annotated[str, Field(max_length=100)] = ""
    # With arguments in braces, such as "Looked up order {order_id}".
    done: Annotated[str, Field(max_length=200)] = ""
    about: Annotated[str, Field(max_length=500)] = ""
    # For the names of arguments and of a result's fields, and for allowed values.
    words: dict[str, str] = {}


class Definition(Strict):
    name: str
    source: str = ""
    description: Annotated[str, Field(max_length=10_000)]
    examples: list[str] = []
    labels: dict[Language, Labels] = {}
    effect: Effect = "irreversible"
    idempotent: bool = False
    untrusted: bool = False
    sends_out: bool = False
    timeout: Annotated[float, Field(gt=0, le=3600)] = 30.0
    parameters: Schema = {"type": "object", "properties": {}}
    bound: dict[str, str] = {}
    # Arguments that are constants. Like `clean_errors`, it is written only when set.
    fixed: Annotated[dict[str, Any], Field(exclude_if=operator.not_)] = {}
    # By argument, the read that finds its values: see `lookup_paths`. Written only when set.
    lookup: Annotated[dict[str, str], Field(exclude_if=operator.not_)] = {}
    sensitive: list[str] = []
    rules: Annotated[list[Rule], Field(max_length=MAX_RULES)] = []
    request: HttpRequest | None = None
    # The fields of the result that the model is given, as dotted paths. Empty means all.
    keep: list[str] = []
    function: str = ""
    # For an MCP tool: the server's own name for it.
    remote: str = ""
    # What a tool of any other kind of source calls, in the shape that its kind checks.
    target: Annotated[dict[str, Any], Field(exclude_if=operator.not_)] = {}
    # An administrator's word that this MCP tool has changed nothing whenever it reports an error.
    # It is written only when set, so that it is no part of other definitions' digests.
    clean_errors: Annotated[bool, Field(exclude_if=operator.not_)] = False

    @model_validator(mode="after")
    def check_clean_errors(self) -> Self:
        if self.clean_errors and not self.remote:
            raise ValueError(
                gettext(
                    "clean_errors is for MCP tools: an HTTP tool refuses with a 4xx status, "
                    "and a Python tool by raising TryAgain"
                )
            )
        return self

    @property
    def languages(self) -> list[str]:
        return list(self.labels)

    @property
    def target_text(self) -> str:
        return self.remote or self.function or to_json(self.target)

    @property
    def errors_change_nothing(self) -> bool:
        return self.is_read or self.clean_errors

    @property
    def is_read(self) -> bool:
        return self.effect == "read"

    @property
    def can_be_prefetched(self) -> bool:
        return self.is_read and not self.offered_parameters.get("required")

    @property
    def hidden(self) -> list[str]:
        """The arguments that the server fills in."""
        return [*self.bound, *self.fixed]

    @property
    def argument_names(self) -> list[str]:
        return list(dict.fromkeys([*self.parameters["properties"], *self.hidden]))

    @property
    def offered_parameters(self) -> Schema:
        """The schema that the model is held to: hidden arguments do not exist in it."""
        schema, hidden = dict(self.parameters), self.hidden
        properties = schema["properties"].items()
        schema["properties"] = {name: part for name, part in properties if name not in hidden}
        if "required" in schema:
            schema["required"] = [name for name in schema["required"] if name not in hidden]
        return schema

    @property
    def file_arguments(self) -> list[str]:
        """Those that take a file or a list of them. Only HTTP and Python tools have any."""
        properties = self.parameters["properties"] if self.request or self.function else {}
        return [name for name, part in properties.items() if tool_files.takes_files(part)]

    @property
    def aliases(self) -> dict[str, str]:
        """What the model calls each argument whose own name a provider would refuse."""
        return names.replacements(self.argument_names, "argument")

    @property
    def foreign_names(self) -> dict[str, str]:
        """What an HTTP service calls an argument, where Latin letters cannot spell that."""
        sent_as = self.request.names if self.request else {}
        return {name: wire for name, wire in sent_as.items() if not wire.isascii()}

    @property
    def original_names(self) -> dict[str, str]:
        """For people: the service's word for each argument whose name an import made up."""
        foreign = self.foreign_names.items()
        return {name: wire for name, wire in foreign if names.is_made_from(name, wire)}

    @property
    def model_parameters(self) -> Schema:
        """`offered_parameters` as the model is shown them: legal names, with the originals."""
        schema, aliases = self.offered_parameters, self.aliases
        for name in schema["properties"].keys() & self.file_arguments:
            schema["properties"][name] = tool_files.with_hint(schema["properties"][name])
        for name, original in ({name: name for name in aliases} | self.foreign_names).items():
            if name in schema["properties"]:
                schema["properties"][name] = names.with_hint(schema["properties"][name], original)
        return names.renamed(schema, aliases) if aliases else schema

    @property
    def sensitive_names(self) -> list[str]:
        """Its sensitive arguments, by their own names and by the model's."""
        aliases = self.aliases if self.sensitive else {}
        return [*self.sensitive, *(aliases[name] for name in self.sensitive if name in aliases)]


class AgentDefinition(Strict):
    # The only extra keys are the title and the starters in a language: see `check_translations`.
    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, str | list[str]] = Field(init=False)

    name: Annotated[str, Field(pattern=r"^\w[\w .-]*$", max_length=64)]
    title: Annotated[str, Field(max_length=100)] = ""
    instructions: Annotated[str, Field(max_length=100_000)] = ""
    model: Annotated[str, Field(max_length=200)] = ""
    fallback: Annotated[str, Field(max_length=200)] = ""
    starters: list[str] = []
    # These two are written even when empty, as stored versions have them.
    title_ru: Annotated[str, Field(max_length=100)] = ""
    starters_ru: list[str] = []
    # Tools are given by name in files and forms, and by id once stored: see `agents`.
    tools: list[str] = []
    require_call: bool = False
    first_tool: str = ""
    prefetch: list[str] = []
    after: dict[str, str] = {}
    max_steps: Annotated[int, Field(ge=1, le=100)] = 10
    max_tries: Annotated[int, Field(ge=1, le=100)] = 3
    # Whether its users may attach files. Written only when set, so that other digests stay.
    attachments: Annotated[bool, Field(exclude_if=operator.not_)] = False
    # Whether outside agents may call its tools, over MCP or the API. Also written only when set.
    gateway: Annotated[bool, Field(exclude_if=operator.not_)] = False

    @model_validator(mode="before")
    @classmethod
    def check_translations(cls, data: Any) -> Any:
        """Hold `title_de` to the rules of `title`, drop it if empty, and refuse other keys."""
        if not isinstance(data, dict) or data.keys() <= cls.model_fields.keys():
            return data
        own = {key: value for key, value in data.items() if key in cls.model_fields}
        extra = {key: value for key, value in data.items() if key not in own}
        shapes: dict[str, Any] = {
            key: (field.annotation, field)
            for key in sorted(map(str, extra))
            if (field := cls.model_fields.get(languages.field_of(key)))
        }
        checked = create_model("Translations", __base__=Strict, **shapes).model_validate(extra)
        return own | checked.model_dump(exclude_defaults=True)

    def translated(self, field: str) -> dict[str, Any]:
        """The `title` or the `starters` in each language that has its own."""
        return {
            key.removeprefix(f"{field}_").replace("_", "-"): value
            for key, value in self
            if value and key.startswith(f"{field}_")
        }

    @property
    def languages(self) -> list[str]:
        return list(self.translated("title") | self.translated("starters"))

    def without(self, fields: set[str]) -> dict[str, Any]:
        """Its content but for these fields, in whichever language they are."""
        content = self.model_dump().items()
        return {key: value for key, value in content if languages.field_of(key) not in fields}


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(numbers.by_value(value), sort_keys=True).encode()).hexdigest()


def steps_of(path: str, arguments: Collection[str]) -> list[str]:
    """The parts of a dotted path into a call. An argument's own name may have a dot."""
    return [path] if path in arguments else path.split(".")


def without_dangling_names(content: dict[str, Any]) -> dict[str, Any]:
    """A tool's content, with mentions of arguments that it no longer has taken out."""
    left = {*content["parameters"]["properties"], *content["bound"], *content.get("fixed", {})}
    request = content["request"] and dict(content["request"])
    if request:
        for key in ["query", "body", "headers"]:
            request[key] = [name for name in request[key] if name in left]
        for key in ["names", "styles"]:
            request[key] = {name: one for name, one in request[key].items() if name in left}
    sensitive = [name for name in content["sensitive"] if name in left]
    return without_dangling_lookups(content) | {"request": request, "sensitive": sensitive}


def without_dangling_lookups(content: dict[str, Any]) -> dict[str, Any]:
    hidden = {*content["bound"], *content.get("fixed", {})}
    names, lookup = content["parameters"]["properties"].keys() - hidden, content.get("lookup", {})
    kept = {path: tool for path, tool in lookup.items() if steps_of(path, names)[0] in names}
    return content | {"lookup": kept} if lookup else content
