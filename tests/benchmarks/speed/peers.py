"""The standard turn in other frameworks. Prints CPU milliseconds a turn, in this one process."""

import asyncio
import json
import os
import sqlite3
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.speed.standard import (
    ANSWER,
    INSTRUCTIONS,
    QUESTION,
    TURNS,
    WARM_UP,
    earlier_messages,
)

os.environ |= {"LANGSMITH_TRACING": "false", "OPENAI_AGENTS_DISABLE_TRACING": "1"}


def look_up(order_id: str) -> dict:
    """Looks up an order."""
    return {"order_id": order_id, "status": "shipped"}


def pay(reference: str) -> dict:
    """Pays a bill."""
    return {}


# Each returns a function that sets a conversation up, and itself returns one that takes the turn.
def bare_loop(url, folder):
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
        for name, key in [("look_up", "order_id"), ("pay", "reference")]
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
                result = json.dumps(look_up(**json.loads(call["function"]["arguments"])))
                messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})

    system, question = (
        {"role": "system", "content": INSTRUCTIONS},
        {"role": "user", "content": QUESTION},
    )
    return lambda key, earlier: lambda: turn([system, *earlier, question])


def agents_sdk(url, folder):
    import agents
    from openai import AsyncOpenAI

    loop = asyncio.new_event_loop()
    model = agents.OpenAIChatCompletionsModel("m", AsyncOpenAI(base_url=url, api_key="none"))
    tools = [agents.function_tool(look_up), agents.function_tool(pay)]
    agent = agents.Agent("support", instructions=INSTRUCTIONS, model=model, tools=tools)

    async def turn(session):
        result = agents.Runner.run_streamed(agent, QUESTION, session=session)
        async for _ in result.stream_events():
            pass
        return result.final_output

    def begin(key, earlier):
        session = agents.SQLiteSession(key, folder / "agents.sqlite3")
        loop.run_until_complete(session.add_items(earlier))
        return lambda: loop.run_until_complete(turn(session))

    return begin


def langgraph(url, folder):
    from langchain.agents import create_agent
    from langchain_openai import ChatOpenAI
    from langgraph.checkpoint.sqlite import SqliteSaver

    saver = SqliteSaver(sqlite3.connect(folder / "graph.sqlite3", check_same_thread=False))
    model = ChatOpenAI(model="m", base_url=url, api_key="none")
    graph = create_agent(model, [look_up, pay], system_prompt=INSTRUCTIONS, checkpointer=saver)

    def turn(config):
        parts = graph.stream({"messages": [("user", QUESTION)]}, config, stream_mode="messages")
        return "".join(part.content for part, about in parts if about["langgraph_node"] == "model")

    def begin(key, earlier):
        config = {"configurable": {"thread_id": key}}
        if earlier:
            graph.update_state(config, {"messages": earlier}, as_node="model")
        return lambda: turn(config)

    return begin


PEERS = {"openai loop": bare_loop, "Agents SDK": agents_sdk, "LangGraph": langgraph}


def main(name, url, earlier):
    with tempfile.TemporaryDirectory() as folder:
        begin = PEERS[name](url, Path(folder))
        turns = [begin(str(n), earlier_messages(int(earlier))) for n in range(WARM_UP + TURNS)]
        for number, turn in enumerate(turns):
            if number == WARM_UP:
                began = time.process_time()
            assert turn() == ANSWER
        print(1000 * (time.process_time() - began) / TURNS)


if __name__ == "__main__":
    main(*sys.argv[1:])
