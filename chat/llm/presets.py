"""How providers differ, as data. docs/providers.md says how far each fact was confirmed."""

from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

from chat.llm.translation import gettext_noop


@dataclass(frozen=True)
class Options:
    """An administrator's choices for one model. Empty or None leaves it to the preset."""

    api: str = ""
    temperature: float | None = None
    max_tokens: int | None = None
    ask_for_usage: bool | None = None
    can_force_call: bool | None = None
    sees: bool | None = None
    # Only the Messages API takes it.
    thinks: bool | None = None


@dataclass(frozen=True)
class Preset:
    key: str
    title: str
    base_url: str
    example_model: str
    window: int
    hint: str
    docs_url: str
    # Each stands for its subdomains too.
    domains: tuple[str, ...] = ()
    needs_key: bool = True
    needs_model_name: bool = True
    is_local: bool = False
    api: Literal["chat", "responses", "messages"] = "chat"
    # The most that `tool_choice` can demand: a tool by its name, or only some tool.
    # With "in words" it can demand nothing, but the provider's models make a call when told to.
    forced_call: Literal["named", "required", "in words", "none"] = "named"
    # Whether a grammar holds a forced call's arguments to the tool's schema.
    holds_arguments: bool = False
    response_format: Literal["json_schema", "json_object", "none"] = "json_schema"
    takes_reasoning_back: bool = True
    may_be_ollama: bool = False
    # Whether the provider's usual models take pictures.
    sees: bool = False
    # Whether schemas must keep within Gemini's subset.
    has_schema_subset: bool = False
    # Whether `insufficient_quota` is its name for a limit on tokens a minute.
    quota_is_a_rate: bool = False
    # On Responses, whether encrypted reasoning comes only when it is asked for.
    ask_for_reasoning: bool = False
    # The rest concerns Chat Completions alone.
    token_limit_field: str = "max_tokens"
    ask_for_usage: bool = True
    # For providers that insist on reasoning even in messages that they did not write.
    needs_reasoning_field: bool = False
    stand_in_signature: str = ""

    def can_force_call(self, options: Options) -> bool:
        chosen = options.can_force_call
        return self.forced_call in ("named", "required") if chosen is None else chosen


PROVIDERS = [
    Preset(
        key="openai",
        title="OpenAI",
        base_url="https://api.openai.com/v1",
        example_model="gpt-6.1-terra",
        window=128_000,
        hint=gettext_noop("Leave the temperature empty for reasoning models, which may refuse it."),
        docs_url="https://platform.openai.com/docs/api-reference/responses",
        domains=("api.openai.com",),
        sees=True,
        api="responses",
        token_limit_field="max_completion_tokens",
    ),
    Preset(
        key="azure",
        title="Azure OpenAI",
        base_url="https://<resource>.openai.azure.com/openai/v1",
        example_model="gpt-6.1-terra",
        window=128_000,
        hint=gettext_noop(
            "Put your resource's name in the address, and give the deployment's name as the model."
        ),
        docs_url="https://learn.microsoft.com/azure/foundry/openai/how-to/responses",
        domains=(
            "openai.azure.com",
            "openai.azure.us",
            "cognitiveservices.azure.com",
            "services.ai.azure.com",
        ),
        ask_for_reasoning=True,
        sees=True,
        api="responses",
        token_limit_field="max_completion_tokens",
    ),
    Preset(
        key="deepseek",
        title="DeepSeek",
        base_url="https://api.deepseek.com/v1",
        example_model="deepseek-flash",
        window=128_000,
        hint=gettext_noop(
            "Its models think by default. While they do, they ignore the temperature "
            "and cannot be made to call a tool."
        ),
        docs_url="https://api-docs.deepseek.com/guides/thinking_mode",
        domains=("api.deepseek.com",),
        forced_call="none",
        response_format="json_object",
        needs_reasoning_field=True,
    ),
    Preset(
        key="qwen",
        title="Qwen (Alibaba Cloud)",
        base_url="https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
        example_model="qwen-plus",
        window=128_000,
        hint=gettext_noop(
            "This is the address for Singapore; use that of your key's region. "
            "Only models that do not think can be made to call a tool."
        ),
        docs_url="https://www.alibabacloud.com/help/en/model-studio/compatibility-of-openai-with-dashscope",
        domains=(
            "dashscope.aliyuncs.com",
            "dashscope-intl.aliyuncs.com",
            "dashscope-us.aliyuncs.com",
            "maas.aliyuncs.com",
        ),
        quota_is_a_rate=True,
        forced_call="none",
        response_format="none",
    ),
    Preset(
        key="gemini",
        title="Google Gemini",
        base_url="https://generativelanguage.googleapis.com/v1beta/openai",
        example_model="gemini-3.8-flash",
        window=128_000,
        hint=gettext_noop("Use an API key from Google AI Studio."),
        docs_url="https://ai.google.dev/gemini-api/docs/openai",
        domains=("generativelanguage.googleapis.com",),
        sees=True,
        has_schema_subset=True,
        stand_in_signature="skip_thought_signature_validator",
    ),
    Preset(
        key="anthropic",
        title="Anthropic",
        base_url="https://api.anthropic.com/v1",
        example_model="claude-opus-5-5",
        window=200_000,
        hint=gettext_noop(
            "Use a key that belongs to one workspace. Leave the temperature empty: "
            "newer models refuse it."
        ),
        docs_url="https://platform.claude.com/docs/en/api/messages",
        domains=("api.anthropic.com",),
        sees=True,
        api="messages",
        forced_call="in words",
    ),
    Preset(
        key="mistral",
        title="Mistral",
        base_url="https://api.mistral.ai/v1",
        example_model="mistral-large-latest",
        window=32_768,
        hint=gettext_noop("Many of its models have a larger context window than this default."),
        docs_url="https://docs.mistral.ai/api",
        domains=("mistral.ai",),
        ask_for_usage=False,
    ),
    Preset(
        key="openrouter",
        title="OpenRouter",
        base_url="https://openrouter.ai/api/v1",
        example_model="openai/gpt-6.1-terra",
        window=32_768,
        hint=gettext_noop("Choose a model that supports tools, and enter its context window."),
        docs_url="https://openrouter.ai/docs",
        domains=("openrouter.ai",),
        response_format="none",
        ask_for_usage=False,
    ),
    Preset(
        key="groq",
        title="Groq",
        base_url="https://api.groq.com/openai/v1",
        example_model="openai/gpt-oss-120b",
        window=32_768,
        hint=gettext_noop(
            "If your plan allows fewer tokens a minute than the context window, enter that number."
        ),
        docs_url="https://console.groq.com/docs/openai",
        domains=("api.groq.com",),
        response_format="none",
        takes_reasoning_back=False,
        token_limit_field="max_completion_tokens",
        ask_for_usage=False,
    ),
    Preset(
        key="ollama",
        title="Ollama",
        base_url="http://localhost:11434/v1",
        example_model="qwen3",
        window=32_768,
        hint=gettext_noop(
            "Ollama's own context length applies if it is smaller than the window entered here. "
            "It can be as low as 4096: raise it with OLLAMA_CONTEXT_LENGTH."
        ),
        docs_url="https://docs.ollama.com/api/openai-compatibility",
        needs_key=False,
        is_local=True,
        forced_call="none",
        may_be_ollama=True,
    ),
    Preset(
        key="vllm",
        title="vLLM",
        base_url="http://localhost:8000/v1",
        example_model="meta-llama/Llama-3.1-8B-Instruct",
        window=8192,
        hint=gettext_noop(
            "Start it with --enable-auto-tool-choice and the --tool-call-parser for your model. "
            "Enter its --max-model-len as the context window."
        ),
        docs_url="https://docs.vllm.ai/en/latest/features/tool_calling/",
        needs_key=False,
        is_local=True,
        holds_arguments=True,
    ),
    Preset(
        key="llamacpp",
        title="llama.cpp",
        base_url="http://localhost:8080/v1",
        example_model="default",
        window=4096,
        hint=gettext_noop(
            "Start llama-server with --jinja and a chat template that knows tools. "
            "Enter the context size of one slot as the context window."
        ),
        docs_url="https://github.com/ggml-org/llama.cpp/blob/master/docs/function-calling.md",
        needs_key=False,
        needs_model_name=False,
        is_local=True,
        forced_call="required",
        holds_arguments=True,
    ),
    Preset(
        key="other",
        title=gettext_noop("Another OpenAI-compatible API"),
        base_url="",
        example_model="",
        window=32_768,
        hint=gettext_noop("The address usually ends in /v1. The model must support tool calls."),
        docs_url="",
        needs_key=False,
        needs_model_name=False,
        may_be_ollama=True,
        response_format="none",
        ask_for_usage=False,
    ),
]
PRESETS: dict[str, Preset] = {preset.key: preset for preset in PROVIDERS}


def preset_for(base_url: str) -> Preset:
    """The preset for this address's host. Self-hosted servers have none, and get `other`."""
    try:
        host = urlsplit(base_url.strip() or PRESETS["openai"].base_url).hostname
    except ValueError:
        host = None
    for preset in PRESETS.values():
        if any(f".{host}".endswith(f".{domain}") for domain in preset.domains):
            return preset
    return PRESETS["other"]
