"""A plain function-calling loop over Chat Completions, as a careful programmer would write it.

The model has the agent's instructions, the date and the tools. A call that is not JSON, names no
tool or does not fit its schema is answered with the reason, and so is one that the system refuses.
"""

import json
import time
from datetime import UTC, datetime
from typing import Any

import jsonschema
import openai
from openai.lib.streaming.chat import ChatCompletionStreamState

from tests.benchmarks.compare.cases import Case
from tests.benchmarks.compare.system import System
from tests.benchmarks.compare.turns import MAX_STEPS, Endpoint, Turn

DESCRIBED_BY = ["name", "description", "parameters"]


class Bare:
    def __init__(self, endpoint: Endpoint) -> None:
        self.client = openai.OpenAI(base_url=endpoint.url, api_key=endpoint.key or "unused")
        chosen = {"temperature": endpoint.temperature, "max_tokens": endpoint.max_tokens}
        self.settings = {name: value for name, value in chosen.items() if value is not None}
        self.settings["model"] = endpoint.model or "default"

    def play(self, case: Case) -> Turn:
        system, began = System(case.catalog), time.perf_counter()
        turn = Turn(system.ledger)
        try:
            self.loop(case, system, turn)
        except openai.APIError as error:
            turn.error = str(error)
        turn.seconds = time.perf_counter() - began
        return turn

    def loop(self, case: Case, system: System, turn: Turn) -> None:
        today = f"Today is {datetime.now(UTC):%A %Y-%m-%d}."
        messages: list[Any] = [
            {"role": "system", "content": f"{case.catalog.instructions}\n\n{today}".strip()},
            {"role": "user", "content": case.say},
        ]
        for _ in range(MAX_STEPS):
            reply = self.ask(case, messages, turn)
            if not reply.tool_calls:
                turn.answer = (reply.content or "").rpartition("</think>")[2].strip()
                return
            calls = [as_sent(call) for call in reply.tool_calls]
            messages.append({"role": "assistant", "content": reply.content, "tool_calls": calls})
            for call in calls:
                result = json.dumps(result_of(system, **call["function"]), ensure_ascii=False)
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
            if case.is_bfcl and system.ledger:
                return
        turn.error = f"No answer in {MAX_STEPS} steps."

    def ask(self, case: Case, messages: list[Any], turn: Turn) -> Any:
        tools = [
            {"type": "function", "function": {key: tool[key] for key in DESCRIBED_BY}}
            for tool in case.catalog.tools
        ]
        turn.steps += 1
        state = ChatCompletionStreamState()
        for chunk in self.client.chat.completions.create(
            messages=messages,
            tools=tools or openai.omit,
            stream=True,
            stream_options={"include_usage": True},
            **self.settings,
        ):
            state.handle_chunk(chunk)
        whole = state.current_completion_snapshot
        if whole.usage:
            turn.tokens_in += whole.usage.prompt_tokens
            turn.tokens_out += whole.usage.completion_tokens
        return whole.choices[0].message


def as_sent(call: Any) -> dict[str, Any]:
    function = {"name": call.function.name, "arguments": call.function.arguments or "{}"}
    return {"id": call.id, "type": "function", "function": function}


def result_of(system: System, name: str, arguments: str) -> Any:
    if name not in system.tools:
        return {"error": f"There is no tool called {name}."}
    try:
        parsed = json.loads(arguments)
        jsonschema.validate(parsed, system.tools[name]["parameters"])
    except json.JSONDecodeError as error:
        return {"error": f"The arguments are not JSON: {error}"}
    except jsonschema.ValidationError as error:
        return {"error": f"{error.json_path}: {error.message}"}
    return system.call(name, parsed)[1]
