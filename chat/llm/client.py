"""A model behind an address, in whichever API it speaks."""

import base64
import time
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Protocol

import httpx2
import openai

from chat.llm import connections, errors, http_errors, sse, wanted_calls
from chat.llm.apis import chat_completions, messages, ollama, responses, schema_subsets
from chat.llm.lenient_json import Json, dump, storable
from chat.llm.null_listener import NullListener
from chat.llm.presets import PRESETS, Options, Preset, preset_for
from chat.llm.protocol import Listener, Model, ModelError, Reply, Request, ToolSpec, WantedCall
from chat.llm.reply_filter import ReplyBuilder
from chat.llm.transcript import Message, asking_for, asking_to_call, messages_for

# A server that holds one model, such as llama.cpp's, takes any name.
PLACEHOLDER_MODEL = "default"
AS_THE_PRESET_SAYS = Options()
# For asking a server about itself.
INQUIRY_SECONDS, MAX_INQUIRY_BYTES = 3, 256 * 1024


class Api(Protocol):
    """A module that speaks one API. A field that it sets to None is left out of the request."""

    PATH: str
    HEADERS: dict[str, str]
    ANY_TOOL: Json | str

    def settings(self, preset: Preset, options: Options) -> Json: ...

    def build(
        self,
        instructions: str,
        messages: Sequence[Message],
        tools: Sequence[ToolSpec],
        preset: Preset,
    ) -> Json: ...

    def one_tool(self, name: str) -> Json: ...

    def answer_format(self, kind: str, schema: Json) -> Json: ...

    def fold(self, events: Iterable[Json], draft: ReplyBuilder) -> Reply: ...


APIS: dict[str, Api] = {"chat": chat_completions, "responses": responses, "messages": messages}


@lru_cache(maxsize=32)
def connect(
    base_url: str, api_key: str, model: str, preset: str = "", options: Options = AS_THE_PRESET_SAYS
) -> Model:
    """Sends nothing and never raises: a wrong setting is a `ModelError` when a reply is wanted."""
    api_key, model = api_key.strip(), model.strip()
    chosen = PRESETS.get(preset) if preset else preset_for(base_url)
    if chosen is None or options.api not in ("", *APIS):
        return Misconfigured(errors.UNKNOWN_KIND)
    address = base_url.strip() or chosen.base_url
    try:
        url = httpx2.URL(address)
    except httpx2.InvalidURL:
        return Misconfigured(errors.BAD_ADDRESS)
    if url.scheme not in ("http", "https") or not url.host or "<resource>" in address:
        return Misconfigured(errors.BAD_ADDRESS)
    if not (api_key.isascii() and api_key.isprintable()):
        return Misconfigured(errors.BAD_KEY)
    if chosen.needs_model_name and not model:
        return Misconfigured(errors.NO_MODEL)
    return Endpoint(url, api_key, model, chosen, options)


@dataclass(frozen=True)
class Misconfigured:
    problem: errors.Problem

    def window(self) -> int | None:
        return None

    def body_for(self, request: Request) -> Json:
        raise self.problem.error()

    def reply(self, request: Request, listener: Listener) -> Reply:
        raise self.problem.error()


tls = cache(httpx2.create_ssl_context)


class Client(openai.OpenAI):
    """Leaves out the headers that the stock client fills from OPENAI_* for every provider."""

    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        return {
            "Accept": "application/json",
            "Content-Type": "application/json",
            "User-Agent": self.user_agent,
        }


class Endpoint:
    def __init__(
        self, url: httpx2.URL, api_key: str, model: str, preset: Preset, options: Options
    ) -> None:
        address = f"{url.scheme}://{url.netloc.decode()}{url.path.rstrip('/')}"
        self.preset, self.options = preset, options
        self.api = APIS[options.api or preset.api]
        self.origin = f"{model or PLACEHOLDER_MODEL} at {address}{self.api.PATH}"
        self.model, self.path = model, address + self.api.PATH
        self.root = address.removesuffix("/v1")
        may_be_ollama = preset.may_be_ollama and self.root != address
        self.server = ollama.Server(self.get, model) if may_be_ollama else None
        # A password in the address is for a proxy that guards the model, and replaces the key.
        login = base64.b64encode(f"{url.username}:{url.password}".encode()).decode()
        bearer = f"Bearer {api_key}" if api_key else openai.omit
        self.authorization = f"Basic {login}" if url.userinfo else bearer
        private = [api_key, url.username, url.password, *url.params.values()]
        self.secrets = [secret for secret in [*private, url.userinfo and login] if secret]
        self.http = openai.DefaultHttpxClient(
            transport=connections.Transport(url, tls()),
            trust_env=False,
            follow_redirects=False,
            event_hooks={"response": [sse.raise_refusal]},
        )
        self.client = Client(
            base_url=address,
            default_query=dict(url.params),
            api_key="unused",  # Each request sets or omits the header itself.
            max_retries=0,
            http_client=self.http,
        )

    def window(self) -> int | None:
        server = self.recognise_ollama()
        return server.window() if server else None

    def recognise_ollama(self) -> ollama.Server | None:
        """If the server is Ollama, turn to its own API, unless an administrator chose another."""
        if not (self.server and self.server.is_ollama()):
            return None
        if not self.options.api:
            self.api, self.path = ollama, self.root + ollama.PATH
        return self.server

    def get(self, path: str) -> bytes:
        deadline = time.monotonic() + INQUIRY_SECONDS

        def seconds_left() -> float:
            if (left := deadline - time.monotonic()) <= 0:
                raise errors.SILENT.error()
            return left

        login = self.authorization
        headers = {"Authorization": login} if isinstance(login, str) else {}
        asking = self.http.stream("GET", self.root + path, headers=headers, timeout=INQUIRY_SECONDS)
        with connections.Watch(NullListener(), seconds_left), asking as response:
            return sse.beginning_of(response, MAX_INQUIRY_BYTES)

    def has_filled_ollama(self, failure: ModelError) -> bool:
        """With no token limit of ours, only a full window ends a reply early."""
        is_cut = failure.sentence == errors.TOKEN_LIMIT.sentence and not self.options.max_tokens
        return self.api is ollama and (is_cut or failure.cause == "overflow")

    def reply(self, request: Request, listener: Listener) -> Reply:
        server = self.recognise_ollama()
        held_to = self.held_to(request)
        names = [] if held_to else [tool.name for tool in request.tools]
        draft = ReplyBuilder(listener, names, is_shown=not held_to)
        try:
            reply = self.exchange(request, listener, draft)
            reply = wanted_calls.read(reply, held_to) if held_to else reply
        except ModelError as error:
            failure = error
        except http_errors.Refusal as refusal:
            failure = http_errors.explain(
                refusal, self.preset, self.secrets, bool(self.model), bool(request.images)
            )
        except openai.APIConnectionError as error:
            is_silent = isinstance(error.__cause__, httpx2.ReadTimeout)
            failure = (errors.SILENT if is_silent else errors.UNREACHABLE).error()
        except httpx2.TimeoutException:
            failure = errors.SILENT.error()
        except httpx2.RequestError:
            failure = errors.CUT.error()
        else:
            if self.server:
                self.server.has_replied = True
            replay = reply.replay if self.preset.takes_reasoning_back else {}
            return replace(reply, origin=self.origin, replay=replay)
        if server and self.has_filled_ollama(failure):
            window = server.window()
            failure = errors.OLLAMA_WINDOW.error(f"context_length {window}" if window else "")
        failure.usage = draft.usage
        # Raised out here so that it carries no cause, which a log would print with its secrets.
        raise failure

    def body_for(self, request: Request) -> Json:
        """Build the body, once for each request. The caller must not change it."""
        if (key := (self, self.api)) not in request.bodies:
            request.bodies[key] = self.build(request)
        return request.bodies[key]

    def build(self, request: Request) -> Json:
        """What changes from step to step comes last, so that requests share their first bytes."""
        history, tools = request.history, request.tools
        demands: Json = {}
        if (schema := request.schema) is not None:
            history, tools = asking_for(schema, history), ()
            if self.preset.has_schema_subset:
                schema = schema_subsets.for_gemini(schema)
            # Anthropic's compatible API refuses a format that is not strict.
            is_compatible_api = self.preset.api == "messages" and self.api is not messages
            if self.preset.response_format != "none" and not is_compatible_api:
                demands = self.api.answer_format(self.preset.response_format, schema)
        elif request.must_call:
            tools, demands["tool_choice"] = self.forcing(request.must_call, tools)
            if demands["tool_choice"] is None:
                history = asking_to_call(request.must_call, history)
        elif wanted := self.held_to(request):
            history = wanted_calls.asking_for(wanted, history)
            demands = self.api.answer_format("json_schema", wanted_calls.schema_of(wanted))
            demands["tool_choice"] = None if self.api is ollama else "none"
        elif forced := self.forced_by_wish(request):
            demands["tool_choice"] = self.api.one_tool(forced)
        if self.preset.has_schema_subset:
            tools = [replace(t, parameters=schema_subsets.for_gemini(t.parameters)) for t in tools]
        said = messages_for(history, self.origin, self.preset.takes_reasoning_back)
        body = {
            "model": self.model or PLACEHOLDER_MODEL,
            "stream": True,
            **self.api.settings(self.preset, self.options),
            **self.api.build(request.instructions, said, tools, self.preset),
            **demands,
        }
        return {name: value for name, value in body.items() if value is not None}

    def held_to(self, request: Request) -> WantedCall | None:
        """The wanted call, if this server has a grammar to hold the answer to it."""
        has_grammar = self.preset.holds_arguments or self.api is ollama
        return request.wanted if has_grammar and self.api is not messages else None

    def forced_by_wish(self, request: Request) -> str:
        """The wanted call's tool, if it may be forced, and can be while the tools stay the same."""
        wanted, preset = request.wanted, self.preset
        can_name = preset.forced_call != "required" and preset.can_force_call(self.options)
        is_offered = wanted and any(tool.name == wanted.name for tool in request.tools)
        return wanted.name if wanted and wanted.may_be_forced and can_name and is_offered else ""

    def forcing(
        self, must_call: str | bool, tools: Sequence[ToolSpec]
    ) -> tuple[Sequence[ToolSpec], Json | str | None]:
        """The tools to offer, and the `tool_choice`, or None if the call is asked for in words."""
        can_force = self.preset.can_force_call(self.options)
        if not can_force and self.preset.forced_call != "in words":
            raise errors.CANNOT_FORCE.error()
        allowed = [tool for tool in tools if must_call in (True, tool.name)]
        if not allowed:
            raise errors.NOTHING_TO_FORCE.error()
        if not can_force:
            return tools, None
        if isinstance(must_call, str) and self.preset.forced_call != "required":
            return tools, self.api.one_tool(must_call)
        # Where a tool cannot be named, offering it alone comes to the same.
        return allowed, self.api.ANY_TOOL

    def exchange(self, request: Request, listener: Listener, draft: ReplyBuilder) -> Reply:
        listener.text("")
        # Ollama may be recognised by another thread while this one waits for its response.
        api, body, events = self.api, self.body_for(request), sse.Events(listener)
        with connections.Watch(listener, events.seconds_left) as watch:
            # The client's own stream helpers hide [DONE] and choke on what other servers send.
            response = self.client.post(
                self.path,
                content=storable(dump(body)).encode(),
                cast_to=httpx2.Response,
                stream=True,
                options={
                    "headers": {"Authorization": self.authorization, **api.HEADERS},
                    "timeout": sse.timeout(),
                },
            )
            with closing(response):
                reply = api.fold(events.read(response), draft)
                watch.listener = NullListener()  # The reply is whole, and must not wait for a rest.
                events.finish()
                return messages.bound(reply, body) if api is messages else reply
