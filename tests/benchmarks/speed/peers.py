"""The standard turn in another framework, in this one process.

Each line of input names a case and a number of turns. Each line of output is CPU ms for one.
"""

import asyncio
import json
import os
import sqlite3
import sys
import tempfile
import time
import uuid
from functools import cache
from pathlib import Path

import httpx2

from tests.benchmarks.speed.standard import ANSWER, CASES, INSTRUCTIONS, earlier_messages

os.environ |= {"LANGSMITH_TRACING": "false", "OPENAI_AGENTS_DISABLE_TRACING": "1"}


def look_up(order_id: str) -> dict:
    """Looks up an order."""
    return {"order_id": order_id, "status": "shipped"}


def over_http(url):
    client = httpx2.Client(base_url=url, trust_env=False)

    def fetch_order(order_id: str) -> dict:
        """Looks up an order."""
        return client.get(f"/orders/{order_id}").raise_for_status().json()

    return fetch_order


def pay(reference: str) -> dict:
    """Pays a bill."""
    return {}


# Each returns a function that sets a conversation up, and itself returns one that takes the turn.
def bare_loop(url, folder, read, question):
    from openai import OpenAI

    client = OpenAI(base_url=url, api_key="none")
    tools = [
        {
            "type": "function",
            "function": {
                "name": name,
                "parameters": {"type": "object", "properties": {key: {"type": "string"}}},
            },
        }
        for name, key in [(read.__name__, "order_id"), ("pay", "reference")]
    ]

    def turn(messages):
        while True:
            text, calls = "", []
            for part in client.chat.completions.create(
                model="m", messages=messages, tools=tools, stream=True
            ):
                for choice in part.choices:
                    text += choice.delta.content or ""
                    calls += [
                        call.model_dump(exclude={"index"}) for call in choice.delta.tool_calls or []
                    ]
            if not calls:
                return text
            messages.append({"role": "assistant", "tool_calls": calls})
            for call in calls:
                result = json.dumps(read(**json.loads(call["function"]["arguments"])))
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})

    system, asked = (
        {"role": "system", "content": INSTRUCTIONS},
        {"role": "user", "content": question},
    )
    return lambda key, earlier: lambda: turn([system, *earlier, asked])


def agents_sdk(url, folder, read, question):
    import agents
    from openai import AsyncOpenAI

    loop = asyncio.new_event_loop()
    model = agents.OpenAIChatCompletionsModel("m", AsyncOpenAI(base_url=url, api_key="none"))
    tools = [agents.function_tool(read), agents.function_tool(pay)]
    agent = agents.Agent("support", instructions=INSTRUCTIONS, model=model, tools=tools)

    async def turn(session):
        result = agents.Runner.run_streamed(agent, question, session=session)
        async for _ in result.stream_events():
            pass
        return result.final_output

    def begin(key, earlier):
        session = agents.SQLiteSession(key, folder / "agents.sqlite3")
        loop.run_until_complete(session.add_items(earlier))
        return lambda: loop.run_until_complete(turn(session))

    return begin


def langgraph(url, folder, read, question):
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI
    from langgraph.checkpoint.sqlite import SqliteSaver

    saver = SqliteSaver(sqlite3.connect(folder / "graph.sqlite3", check_same_thread=False))
    model = ChatOpenAI(model="m", base_url=url, api_key="none")
    graph = create_agent(model, [read, pay], system_prompt=INSTRUCTIONS, checkpointer=saver)

    def turn(config):
        parts = graph.stream({"messages": [("user", question)]}, config, stream_mode="messages")
        return "".join(part.content for part, about in parts if about["langgraph_node"] == "model")

    def begin(key, earlier):
        config = {"configurable": {"thread_id": key}}
        if earlier:
            graph.update_state(config, {"messages": earlier}, as_node="model")
        return lambda: turn(config)

    return begin


PEERS = {"openai loop": bare_loop, "Agents SDK": agents_sdk, "LangGraph": langgraph}


def main(name, url):
    @cache
    def prepared(case):
        read = over_http(url) if case.agent == "remote" else look_up
        return PEERS[name](url, Path(folder), read, case.question)

    with tempfile.TemporaryDirectory() as folder:
        for line in sys.stdin:
            key, count = json.loads(line)
            begin, earlier = prepared(CASES[key]), CASES[key].earlier
            turns = [begin(uuid.uuid4().hex, earlier_messages(earlier)) for _ in range(count)]
            began = time.process_time()
            for turn in turns:
                assert turn() == ANSWER
            print(1000 * (time.process_time() - began) / count, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
