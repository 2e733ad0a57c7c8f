"""Real clients at the demo. `make test-callers` installs the frameworks, and runs them too."""

import asyncio
import json
import os
import re
import subprocess
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import httpx2
import pytest
from mcp import Client, types
from mcp.client.auth import OAuthClientProvider
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.auth import AuthorizationCodeResult, OAuthClientMetadata

from tests.support import needs
from tests.support.scripted import ScriptedModel, calls, say
from tests.support.site import Site
from tests.support.visitor import Visitor

pytestmark = pytest.mark.slow
INSTALLED = Path(__file__).parents[3] / ".venv/mcp-servers"
READ, MOVE = ("get_order", {"order_id": "A-1024"}), "change_delivery_address"


class Customer(Visitor):
    """The clients' user, who agrees to whatever they are sent to."""

    def __init__(self, site):
        super().__init__(site.url)
        self.site, self.address = site, f"{site.url}/mcp/demo-shop"
        password = site.demo_password("demo-customer")
        self.submit(self.get("/accounts/login/"), username="demo-customer", password=password)
        self.follow_redirects = False

    def open(self, link):
        """Return where a consent page leads back to."""
        page = self.get(link).raise_for_status()
        if digest := re.search(r'name="digest" value="(\w+)"', page.text):
            csrf = {"X-CSRFToken": self.cookies["agentsite_csrf"], "HX-Request": "true"}
            self.post(
                f"{link}approve/", data={"digest": digest[1]}, headers=csrf
            ).raise_for_status()
            return ""
        return self.submit(page, do="allow").headers["Location"]

    def headers_for_a_script(self):
        token = self.site.add_user("demo-customer", "--scope", "tools").token
        return {"Authorization": f"Bearer {token}"}


class Keeper:
    """What the Python client needs in order to sign in."""

    tokens = client = None

    def __init__(self, customer):
        self.customer = customer
        about = OAuthClientMetadata(client_name="Python", redirect_uris=["http://127.0.0.1/back"])
        self.auth = OAuthClientProvider(customer.address, about, self, self.leave, self.come_back)

    async def leave(self, link):
        self.back = dict(parse_qsl(urlsplit(self.customer.open(link)).query))

    async def come_back(self):
        return AuthorizationCodeResult(**self.back)

    async def get_tokens(self):
        return self.tokens

    async def set_tokens(self, tokens):
        self.tokens = tokens

    async def get_client_info(self):
        return self.client

    async def set_client_info(self, client):
        self.client = client


@pytest.fixture(scope="module")
def customer(tmp_path_factory):
    with ScriptedModel() as unused, Site(tmp_path_factory.mktemp("site"), unused.url) as site:
        yield Customer(site.start("--demo"))
        assert "Traceback" not in site.all_output


@pytest.fixture
def model(model, monkeypatch):
    """These frameworks send a result in parts, which OpenAI takes though some providers do not."""
    monkeypatch.setattr("tests.support.scripted.violations_in", lambda body: [])
    return model


def to(street):
    return {"order_id": "A-1027", "address": street}


def told(result):
    return json.loads(result.content[0].text)


def test_the_python_client(customer):
    async def open_link(context, question):
        customer.open(question.url)
        return types.ElicitResult(action="accept")

    async def use():
        async with httpx2.AsyncClient(auth=Keeper(customer).auth, timeout=60) as http:
            transport = streamable_http_client(customer.address, http_client=http)
            async with Client(transport, elicitation_callback=open_link) as client:
                assert client.protocol_version == "2026-07-28"
                assert MOVE in [tool.name for tool in (await client.list_tools()).tools]
                assert told(await client.call_tool(*READ))["order"] == "A-1024"
                assert (
                    "4 Snake Row" in told(await client.call_tool(MOVE, to("4 Snake Row"))).values()
                )

            transport = streamable_http_client(customer.address, http_client=http)
            async with Client(transport, mode="legacy") as client:
                waiting = told(await client.call_tool(MOVE, to("5 Old Road")))
                customer.open(waiting["link"])
                done = await client.call_tool("agentsite_wait", {"call_id": waiting["call_id"]})
                assert "5 Old Road" in told(done).values()

    asyncio.run(use())


def test_the_typescript_clients(customer):
    if not (INSTALLED / "node_modules/@modelcontextprotocol/ext-tasks").exists():
        needs.missing("needs MCP's TypeScript clients: run make mcp-servers")
    script = Path(__file__).with_name("typescript_clients.mjs").read_text()
    with subprocess.Popen(
        ["timeout", "120", "node", "--input-type=module", "--eval", script],
        cwd=INSTALLED,
        env=os.environ | {"ADDRESS": customer.address},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as node:
        try:
            while (line := node.stdout.readline()).startswith("open "):
                print(customer.open(line.split()[1]), file=node.stdin, flush=True)
        finally:
            node.terminate()
    seen = json.loads(line)
    assert MOVE in seen["tools"]
    assert (seen["read"]["order"], seen["kind"]) == ("A-1024", "task")
    assert "1 Link Lane" in seen["byLink"].values()
    assert "2 Task Street" in seen["byTask"].values()
    assert "3 Waiting Way" in seen["byWaiting"].values()


async def read_and_move(customer, model, run, street):
    """`run` gives a framework's agent one message."""

    def last_result():
        content = [one for one in model.requests[-1]["messages"] if one["role"] == "tool"][-1]
        text = content["content"]
        return json.loads(text if isinstance(text, str) else text[0]["text"])

    model.script(calls(READ), say("It has shipped."))
    await run("Where is it?")
    assert last_result()["order"] == "A-1024"

    model.script(calls((MOVE, to(street))), say("Please confirm."))
    await run("Move the other.")
    waiting = last_result()
    customer.open(waiting["link"])

    model.script(calls(("agentsite_wait", {"call_id": waiting["call_id"]})), say("Moved."))
    await run("I have.")
    assert street in last_result().values()


def test_the_openai_agents_sdk(customer, model):
    pytest.importorskip("agents", reason="needs openai-agents: run make test-callers")
    from agents import Agent, OpenAIChatCompletionsModel, RunConfig, Runner
    from agents.mcp import MCPServerStreamableHttp
    from openai import AsyncOpenAI

    async def use():
        options = {"url": customer.address, "headers": customer.headers_for_a_script()}
        async with MCPServerStreamableHttp(options, client_session_timeout_seconds=60) as shop:
            llm = OpenAIChatCompletionsModel("any", AsyncOpenAI(base_url=model.url, api_key="-"))
            agent = Agent("Helper", model=llm, mcp_servers=[shop])

            async def run(text):
                ran = Runner.run_streamed(agent, text, run_config=RunConfig(tracing_disabled=True))
                async for _event in ran.stream_events():
                    pass

            await read_and_move(customer, model, run, "6 Agents Avenue")

    asyncio.run(use())


def test_langgraph(customer, model):
    pytest.importorskip("fastmcp", reason="needs LangChain's MCP adapter: run make test-callers")
    import fastmcp
    from fastmcp.client.elicitation import ElicitResult
    from langchain.agents import create_agent
    from langchain.mcp import MCPAdapter
    from langchain_openai import ChatOpenAI

    async def leave_it_to_the_model(message, response_type, params, context):
        return ElicitResult(action="decline")

    async def use():
        token = customer.headers_for_a_script()["Authorization"].removeprefix("Bearer ")
        client = fastmcp.Client(
            customer.address, auth=token, elicitation_handler=leave_it_to_the_model
        )
        async with MCPAdapter(client) as shop:
            llm = ChatOpenAI(model="any", base_url=model.url, api_key="-", streaming=True)
            agent = create_agent(llm, await shop.list_tools())

            async def run(text):
                await agent.ainvoke({"messages": [{"role": "user", "content": text}]})

            await read_and_move(customer, model, run, "7 Graph Grove")

    asyncio.run(use())
