"""The messengers' environment variables, read for the settings."""

import re
from dataclasses import dataclass, field

from django.core.exceptions import ImproperlyConfigured

from agentsite import environment as env


@dataclass(frozen=True)
class Bot:
    api_url: str
    # The workspace or the bot. The ids of people and messages mean nothing in another.
    realm: str
    token: str = field(repr=False)
    secret: str = field(repr=False)


def together(**shapes: tuple[str, str]) -> list[str]:
    """The values of variables that are all set or all unset, each with a pattern and its words."""
    given = [name for name in shapes if env.text(name)]
    for name, (pattern, words) in shapes.items() if given else []:
        if name not in given:
            raise ImproperlyConfigured(f"{given[0]} needs {name} as well: {words}.")
        if not re.fullmatch(pattern, env.text(name), re.ASCII):
            raise ImproperlyConfigured(f"{name} must be {words}.")
    return [env.text(name) for name in given]


def api_url(name: str, default: str) -> str:
    return env.address(name, ["https", "http"]).rstrip("/") or default


def slack() -> Bot | None:
    values = together(
        AGENTSITE_SLACK_TOKEN=(r"xoxb-[\w-]+", "the app's bot token, which starts with xoxb-"),
        AGENTSITE_SLACK_SECRET=(r"[!-~]{16,}", "the app's signing secret"),
        AGENTSITE_SLACK_WORKSPACE=(r"T[A-Z0-9]{1,30}", "the workspace's id, such as T012AB3CD"),
    )
    if not values:
        return None
    token, secret, workspace = values
    return Bot(api_url("AGENTSITE_SLACK_API", "https://slack.com/api"), workspace, token, secret)


def telegram() -> Bot | None:
    values = together(
        AGENTSITE_TELEGRAM_TOKEN=(r"\d{1,30}:[\w-]+", "the bot's token, such as 123456:ABC-def"),
        AGENTSITE_TELEGRAM_SECRET=(r"[\w-]{16,256}", "16 to 256 random letters, digits, _ or -"),
    )
    if not values:
        return None
    token, secret = values
    url = api_url("AGENTSITE_TELEGRAM_API", "https://api.telegram.org")
    return Bot(url, token.partition(":")[0], token, secret)
