"""How providers differ, as data."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

from chat.llm import chat_completions, responses
from chat.llm.protocol import Listener, Reply, ToolSpec
from chat.llm.transcript import Message
from chat.llm.values import Json


class Api(Protocol):
    """A module that speaks one API."""

    PATH: str

    def build(
        self, instructions: str, messages: Sequence[Message], tools: Sequence[ToolSpec]
    ) -> Json: ...

    def one_tool(self, name: str) -> Json: ...

    def fold(self, events: Iterable[Json], listener: Listener) -> Reply: ...


@dataclass(frozen=True)
class Profile:
    api: Api = chat_completions
    needs_model_name: bool = False
    takes_reasoning_back: bool = True


# OpenAI's newest models refuse tools on Chat Completions.
OPENAI = Profile(api=responses, needs_model_name=True)
REFUSES_REASONING = Profile(takes_reasoning_back=False)

BY_DOMAIN = {
    "api.openai.com": OPENAI,
    "openai.azure.com": OPENAI,
    "openai.azure.us": OPENAI,
    "cognitiveservices.azure.com": OPENAI,
    "services.ai.azure.com": OPENAI,
    "api.groq.com": REFUSES_REASONING,
    "mistral.ai": REFUSES_REASONING,
}


def profile_for(host: str) -> Profile:
    for domain, profile in BY_DOMAIN.items():
        if f".{host}".endswith(f".{domain}"):
            return profile
    return Profile()
