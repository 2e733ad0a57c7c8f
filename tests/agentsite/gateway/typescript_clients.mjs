// The official TypeScript clients as callers of the demo. See test_clients.py, which plays their user.
import { createInterface } from "node:readline/promises";
import * as current from "@modelcontextprotocol/client";
import * as tasks from "@modelcontextprotocol/ext-tasks/client";
import { Client as EarlierClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as EarlierTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";

const address = new URL(process.env.ADDRESS);
const info = { name: "test", version: "1" };
const capabilities = { elicitation: { url: {} } };
const answers = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
const told = (result) => JSON.parse(result.content[0].text);
const moveTo = (street) => ({ order_id: "A-1027", address: street });
const TOOL = "change_delivery_address";

async function open(link) {
  console.log(`open ${link}`);
  return (await answers.next()).value;
}

async function accept(link) {
  await open(link);
  return { action: "accept" };
}

function keeper(name) {
  const kept = {};
  const redirectUrl = "http://127.0.0.1/back";
  return {
    kept,
    redirectUrl,
    clientMetadata: { client_name: name, redirect_uris: [redirectUrl], token_endpoint_auth_method: "none" },
    clientInformation: () => kept.client,
    saveClientInformation: (client) => void (kept.client = client),
    tokens: () => kept.tokens,
    saveTokens: (tokens) => void (kept.tokens = tokens),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: (verifier) => void (kept.verifier = verifier),
    discoveryState: () => kept.discovery,
    saveDiscoveryState: (discovery) => void (kept.discovery = discovery),
    redirectToAuthorization: async (link) => void (kept.back = new URL(await open(link)).searchParams),
  };
}

async function signedIn(newClient, Transport, authProvider, answerOf) {
  const first = new Transport(address, { authProvider });
  await newClient().connect(first).catch((error) => {
    if (!authProvider.kept.back) throw error;
  });
  await first.finishAuth(answerOf(authProvider.kept.back));
  const client = newClient();
  await client.connect(new Transport(address, { authProvider }));
  return client;
}

const provider = keeper("TypeScript");
const client = await signedIn(
  () => new current.Client(info, { capabilities, versionNegotiation: { mode: "auto" } }),
  current.StreamableHTTPClientTransport,
  provider,
  (back) => back,
);
client.setRequestHandler("elicitation/create", ({ params }) => accept(params.url));
const seen = { tools: (await client.listTools()).tools.map((tool) => tool.name) };
seen.read = told(await client.callTool({ name: "get_order", arguments: { order_id: "A-1024" } }));
seen.byLink = told(await client.callTool({ name: TOOL, arguments: moveTo("1 Link Lane") }));

// The tasks library leaves it to its host to send these requests.
async function rawDispatch({ method, params }) {
  const headers = {
    Authorization: `Bearer ${provider.kept.tokens.access_token}`,
    Accept: "application/json, text/event-stream",
    "Content-Type": "application/json",
    "MCP-Protocol-Version": "2026-07-28",
    "Mcp-Method": method,
    "Mcp-Name": params.taskId ?? params.name ?? "",
  };
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method, params });
  const { result, error } = await (await fetch(address, { method: "POST", headers, body })).json();
  return error ? { kind: "error", error } : { kind: "result", result };
}
const session = tasks.createTaskSessionFromClient(client, {
  endpointId: "demo",
  rawDispatch,
  v2RequestFraming: { protocolVersion: "2026-07-28", clientInfo: info, clientCapabilities: capabilities },
  onInputRequest: ({ params }) => accept(params.url),
});
const execution = await session.callTool(TOOL, moveTo("2 Task Street"));
seen.kind = execution.kind;
seen.byTask = told(tasks.resultFromTaskOutcome((await execution.settle()).outcome));
await session.close();
await client.close();

const earlier = await signedIn(() => new EarlierClient(info), EarlierTransport, keeper("Earlier"), (back) => back.get("code"));
const { call_id, link } = told(await earlier.callTool({ name: TOOL, arguments: moveTo("3 Waiting Way") }));
await open(link);
seen.byWaiting = told(await earlier.callTool({ name: "agentsite_wait", arguments: { call_id } }));
await earlier.close();

console.log(JSON.stringify(seen));
process.exit();
