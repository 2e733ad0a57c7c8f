"""The ordinary adapter for llama.cpp, with the request put as a small model takes it best."""

import re
from dataclasses import replace
from typing import Any

import httpx2

from chat.llm.builtin.runtime.server import LONGEST_REPLY
from chat.llm.client import Endpoint
from chat.llm.lenient_json import Json
from chat.llm.presets import PRESETS, Options
from chat.llm.protocol import Request, ToolSpec

ORIGIN = "built-in"
MOST_EXAMPLES = 3
MANNER = (
    "When a tool fits the request, call it at once and write nothing else. "
    "Otherwise answer in one or two short sentences, in the language that the user writes in."
)
# Added to the odds of the token that opens a call, since it would often sooner talk about one.
CALL, LEANING, WHEN_FORCED = "<tool_call>", 2.0, 10.0

# They cost time to read, or make a grammar that is too large. Validation still holds them.
LEFT_OUT = {"title", "$schema", "maxLength", "minLength", "maxItems"}
WITH_A_SCHEMA = {"items", "additionalProperties"}
WITH_SCHEMAS = {"anyOf", "oneOf", "allOf", "prefixItems"}
WITH_NAMED_SCHEMAS = {"properties", "$defs", "definitions"}
# What llama.cpp can make a grammar of, and where no quote can end the JSON string early.
PLAIN_PATTERN = re.compile(r"\^(?:[\w @:/#,|()?*+-]|\[[\w .-]+\]|\{\d{1,2}(?:,\d{0,2})?\})+\$")


class Adapter(Endpoint):
    def __init__(self, address: str = "http://127.0.0.1", key: str = "") -> None:
        options = Options(temperature=0, max_tokens=LONGEST_REPLY)
        super().__init__(httpx2.URL(f"{address}/v1"), key, "", PRESETS["llamacpp"], options)
        self.origin = ORIGIN  # The port differs at each start.

    def build(self, request: Request) -> Json:
        if request.schema is not None:
            body = super().build(request)
            held = body["response_format"]["json_schema"]
            held["schema"] = for_the_grammar(held["schema"])
            return body
        if not request.tools:
            return super().build(request)
        wanted = request.wanted
        body = super().build(
            replace(
                request,
                instructions=f"{MANNER}\n\n{request.instructions}".strip(),
                tools=[as_shown(tool) for tool in request.tools],
                wanted=wanted and replace(wanted, parameters=for_the_grammar(wanted.parameters)),
            )
        )
        leaning = WHEN_FORCED if request.must_call else LEANING
        return body | {"parallel_tool_calls": True, "logit_bias": [[CALL, leaning]]}


def as_shown(tool: ToolSpec) -> ToolSpec:
    description = " ".join(tool.description.split())
    if tool.examples:
        description += f" For requests like: {' / '.join(tool.examples[:MOST_EXAMPLES])}"
    return replace(tool, description=description, parameters=for_the_grammar(tool.parameters))


def for_the_grammar(schema: Any) -> Any:
    """One schema that llama.cpp cannot compile would fail every request."""
    if not isinstance(schema, dict):
        return schema
    new = {keyword: part for keyword, part in schema.items() if keyword not in LEFT_OUT}
    for keyword, part in new.items():
        if keyword in WITH_A_SCHEMA:
            new[keyword] = for_the_grammar(part)
        elif keyword in WITH_SCHEMAS:
            new[keyword] = [for_the_grammar(one) for one in part]
        elif keyword in WITH_NAMED_SCHEMAS:
            new[keyword] = {name: for_the_grammar(one) for name, one in part.items()}
    if pattern := new.pop("pattern", None):
        plain = pattern.replace(r"\d", "[0-9]")
        if PLAIN_PATTERN.fullmatch(plain) and "(?" not in plain:
            new["pattern"] = plain
        else:
            new["description"] = f"{new.get('description', '')} Must match {pattern}".lstrip()
    return new
