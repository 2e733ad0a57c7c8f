"""From the name that an agent gives to the model that answers."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

from cryptography.fernet import InvalidToken
from django.conf import settings
from django.utils import translation
from django.utils.translation import gettext_noop

from audit.lib import instances
from chat.billing.spending import FREE, Prices
from chat.llm import builtin, presets
from chat.llm.protocol import Model, ModelError
from tools_admin import error_texts
from tools_admin.catalog import model_names
from tools_admin.definitions.tool_and_agent import digest
from tools_admin.models import LanguageModel

VARIABLES = {"address": "OPENAI_BASE_URL", "key": "OPENAI_API_KEY", "model": "OPENAI_MODEL"}

lock = threading.Lock()


@dataclass(frozen=True)
class Choice:
    """`home` is where its settings are: "console", "environment" or "built-in"."""

    name: str
    home: str
    connect: Callable[[], Model]
    window: int = builtin.WINDOW
    prices: Prices | None = None
    preset: str = ""
    # Changes whenever the same name may give different answers.
    identity: str = ""
    longest_reply: int = 0
    # Whether it is sent pictures. One that is not is told that they are attached.
    sees: bool = False
    # Whether it takes `Request.must_call`, and whether a grammar then holds it to the schema.
    can_force_call: bool = True
    holds_arguments: bool = False

    @property
    def is_built_in(self) -> bool:
        return self.home == "built-in"


def named(name: str) -> Choice:
    return among(instances.select(LanguageModel, "ORDER BY id"), name)


def among(every: list[LanguageModel], name: str) -> Choice:
    """An empty name is the default. No conversation goes to an endpoint not meant for it."""
    if found := row_called(every, name):
        if found.removed_at:
            return unusable(found.name, gettext_noop("This assistant's model was removed."))
        if found.enabled:
            return stored(found)
        return unusable(found.name, gettext_noop("This assistant's model is switched off."))
    if model_names.has_environment():
        model = name.removeprefix(model_names.IN_ENVIRONMENT)
        return from_environment(model or settings.OPENAI_MODEL)
    usable = [one for one in every if one.enabled]
    if name and usable:
        return unusable(name, gettext_noop("This assistant names a model that has not been added."))
    if stand_in := next((one for one in usable if one.stands_in), None):
        return stored(stand_in)
    return Choice(
        "built-in",
        "built-in",
        built_in,
        prices=FREE,
        identity=settings.AGENTSITE_BUILTIN_MODEL or builtin.DEFAULT_REPO,
        longest_reply=builtin.LONGEST_REPLY,
        holds_arguments=True,
    )


def row_called(every: list[LanguageModel], name: str) -> LanguageModel | None:
    """A turn that has begun may name a model that has been renamed or removed since."""
    present = [one for one in every if not one.removed_at]
    found = [one for one in present if (one.name == name if name else one.is_default)]
    if not found and name not in {"", settings.OPENAI_MODEL}:
        found = [one for one in [*present, *every] if name in [one.name, *one.former_names]]
    return found[0] if found else None


def unusable(name: str, sentence: str) -> Choice:
    def refuse() -> Model:
        raise ModelError(sentence, "refused")

    return Choice(name, "console", refuse)


def stored(row: LanguageModel) -> Choice:
    try:
        key = row.read_key()
    except InvalidToken:
        return unusable(row.name, gettext_noop("The model's API key cannot be decrypted here."))
    prices = None
    if row.input_price is not None and row.output_price is not None:
        cached = row.input_price if row.cached_price is None else row.cached_price
        prices = Prices(row.input_price, cached, row.output_price, row.cache_write_price)
    options = presets.Options(**row.options)
    opener = partial(connect, row.base_url, key, row.model, row.preset, options)
    identity, longest = digest([row.base_url, row.model, row.options]), options.max_tokens or 0
    usual = presets.PRESETS.get(row.preset, presets.PRESETS["other"])
    return Choice(
        row.name,
        "console",
        opener,
        row.window,
        prices,
        row.preset,
        identity,
        longest,
        sees=usual.sees if options.sees is None else options.sees,
        can_force_call=usual.can_force_call(options),
        holds_arguments=usual.holds_arguments,
    )


def from_environment(model: str) -> Choice:
    preset = presets.preset_for(settings.OPENAI_BASE_URL)
    address, key = settings.OPENAI_BASE_URL, settings.OPENAI_API_KEY
    opener = partial(connect, address, key, model, preset.key, presets.Options())
    window = int(settings.AGENTSITE_CONTEXT_WINDOW or preset.window)
    return Choice(
        model or "default",
        "environment",
        opener,
        window,
        None,
        preset.key,
        digest([address, model]),
        sees={"yes": True, "no": False}.get(settings.AGENTSITE_MODEL_SEES, preset.sees),
        can_force_call=preset.can_force_call(presets.Options()),
    )


def connect(address: str, key: str, model: str, preset: str, options: presets.Options) -> Model:
    from chat.llm import client  # The openai package takes a second to import.

    return client.connect(address, key, model, preset, options)


def built_in() -> builtin.BuiltInModel:
    with lock:  # Two of them would take twice the memory.
        return load(settings.AGENTSITE_BUILTIN_MODEL or builtin.DEFAULT_REPO)


@cache
def load(repo: str) -> builtin.BuiltInModel:
    threads = settings.AGENTSITE_BUILTIN_THREADS
    return builtin.BuiltInModel(repo, threads=threads, translate=in_language)


def in_language(sentence: str, language: str) -> str:
    with translation.override(language):
        return error_texts.translated(sentence)
