"""A model behind an OpenAI-compatible address."""

import base64
from dataclasses import dataclass, replace
from functools import cache, lru_cache

import httpx2
import openai

from chat.llm import errors, stream
from chat.llm.profiles import Profile, profile_for
from chat.llm.protocol import Listener, Model, ModelError, Reply, Request
from chat.llm.transcript import messages_for
from chat.llm.values import Json, dump, storable

OPENAI_URL = "https://api.openai.com/v1"
# A server that holds one model, such as llama.cpp's, takes any name.
PLACEHOLDER_MODEL = "default"


@lru_cache(maxsize=32)
def connect(base_url: str, api_key: str, model: str) -> Model:
    """Sends nothing and never raises: a wrong setting is a `ModelError` when a reply is wanted."""
    api_key, model = api_key.strip(), model.strip()
    try:
        url = httpx2.URL(base_url.strip() or OPENAI_URL)
    except httpx2.InvalidURL:
        return Misconfigured(errors.BAD_ADDRESS)
    if url.scheme not in ("http", "https") or not url.host:
        return Misconfigured(errors.BAD_ADDRESS)
    if not (api_key.isascii() and api_key.isprintable()):
        return Misconfigured(errors.BAD_KEY)
    profile = profile_for(url.host)
    if profile.needs_model_name and not model:
        return Misconfigured(errors.NO_MODEL)
    return Endpoint(url, api_key, model, profile)


@dataclass(frozen=True)
class Misconfigured:
    problem: str

    def body_for(self, request: Request) -> Json:
        raise ModelError(self.problem)

    def reply(self, request: Request, listener: Listener) -> Reply:
        raise ModelError(self.problem)


_tls = cache(httpx2.create_ssl_context)


class _Client(openai.OpenAI):
    """Leaves out the headers that the stock client fills from OPENAI_* for every provider."""

    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        return {
            "Accept": "application/json",
            "Content-Type": "application/json",
            "User-Agent": self.user_agent,
        }


class Endpoint:
    def __init__(self, url: httpx2.URL, api_key: str, model: str, profile: Profile) -> None:
        address = f"{url.scheme}://{url.netloc.decode()}{url.path.rstrip('/')}"
        self.profile = profile
        self.origin = f"{model or PLACEHOLDER_MODEL} at {address}"
        self._model = model
        # A password in the address is for a proxy that guards the model, and replaces the key.
        login = base64.b64encode(f"{url.username}:{url.password}".encode()).decode()
        bearer = f"Bearer {api_key}" if api_key else openai.omit
        self._authorization = f"Basic {login}" if url.userinfo else bearer
        private = [api_key, url.username, url.password, *url.params.values()]
        self._secrets = [secret for secret in [*private, url.userinfo and login] if secret]
        self._client = _Client(
            base_url=address,
            default_query=dict(url.params),
            api_key="unused",  # Each request sets or omits the header itself.
            max_retries=0,
            http_client=openai.DefaultHttpxClient(
                verify=_tls(),
                follow_redirects=False,
                event_hooks={"response": [stream.raise_refusal]},
            ),
        )

    def reply(self, request: Request, listener: Listener) -> Reply:
        try:
            reply = self._exchange(request, listener)
        except errors.Refusal as refusal:
            problem = errors.explain(refusal, self._secrets)
            if not self._model and refusal.status in (400, 404, 422):
                problem = f"{errors.NO_MODEL} {problem}"
        except openai.APIConnectionError as error:
            is_silent = isinstance(error.__cause__, httpx2.ReadTimeout)
            problem = errors.SILENT if is_silent else errors.UNREACHABLE
        except httpx2.TimeoutException:
            problem = errors.SILENT
        except httpx2.RequestError:
            problem = errors.CUT
        else:
            replay = reply.replay if self.profile.takes_reasoning_back else {}
            return replace(reply, origin=self.origin, replay=replay)
        # Raised out here so that it carries no cause, which a log would print with its secrets.
        raise ModelError(problem)

    def body_for(self, request: Request) -> Json:
        api, messages = self.profile.api, messages_for(request.history, self.origin)
        must_call = request.must_call
        choice = api.one_tool(must_call) if isinstance(must_call, str) else "required"
        return {
            "model": self._model or PLACEHOLDER_MODEL,
            "stream": True,
            **api.build(request.instructions, messages, request.tools),
            **({"tool_choice": choice} if must_call else {}),
        }

    def _exchange(self, request: Request, listener: Listener) -> Reply:
        api = self.profile.api
        listener.text("")
        events = stream.Events(listener)
        # The client's own stream helpers hide [DONE] and choke on what other servers send.
        response = self._client.post(
            api.PATH,
            content=storable(dump(self.body_for(request))).encode(),
            cast_to=httpx2.Response,
            stream=True,
            options={
                "headers": {"Authorization": self._authorization},
                "timeout": stream.timeout(),
            },
        )
        try:
            return api.fold(events.read(response), listener)
        finally:
            response.close()
