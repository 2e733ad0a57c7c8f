"""Telegram's Bot API. Its addresses hold the token, so no error of the client's is passed on."""

import time
from collections.abc import Iterator
from typing import Any

import httpx2

from agentsite.messengers.service import SECONDS, Message, Place, Service, Span, TooLong
from chat.notifications.transport import Undelivered
from tools_admin.lib import deadline, threads, tls

# Past that many entities Telegram drops the rest, and would find links in what they covered.
LONGEST_TEXT, MOST_ENTITIES = 4096, 100
ENTITIES = {"bold": "bold", "code": "code", "block": "pre"}
UPDATES = ["message", "callback_query"]
RECENT_SECONDS = 3600


class Refusal(Undelivered):
    """`description` is in Telegram's words, for an operator and not for the log."""

    def __init__(self, status: int, description: str) -> None:
        # A wrong token gives 401 or 404, and may yet be mended.
        super().__init__(f"HTTP {status}", is_final=status in {400, 403})
        self.description = description

    def __str__(self) -> str:
        return f"{self.problem}: {self.description}"


def units(text: str) -> int:
    """Telegram counts in UTF-16."""
    return len(text.encode("utf-16-le")) // 2


def content(message: Message) -> dict[str, Any]:
    """With entities and no `parse_mode`, there is no syntax that a value could use."""
    text, entities = "", []
    for span in [*message.spans(), Span(message.link and f"\n{message.link}")]:
        if kind := ENTITIES.get(span.style):
            entities.append({"type": kind, "offset": units(text), "length": units(span.text)})
        text += span.text
        if units(text) > LONGEST_TEXT or len(entities) >= MOST_ENTITIES:  # The link is one too.
            raise TooLong
    row = [{"text": one.label, "callback_data": one.data} for one in message.buttons]
    return {
        "text": text,
        "entities": entities,
        "link_preview_options": {"is_disabled": True},
        "reply_markup": {"inline_keyboard": [row] if row else []},
    }


def failure(status: int, answer: dict[str, Any]) -> Undelivered:
    description = str(answer.get("description"))[:200]
    if status == 429:
        wait = answer.get("parameters", {}).get("retry_after", 60)
        return Undelivered("HTTP 429", retry_after=wait)
    if "too long" in description.lower().replace("_", " "):
        return TooLong()
    return Refusal(status, description)


class Telegram(Service):
    name, title, button_size = "telegram", "Telegram", 64

    def call(self, method: str, **arguments: Any) -> Any:
        threads.release_connection()
        try:
            with deadline.http_client(SECONDS, verify=tls.context()) as client:
                url = f"{self.bot.api_url}/bot{self.bot.token}/{method}"
                reply = client.post(url, json=arguments)
        except (OSError, httpx2.HTTPError, httpx2.InvalidURL) as error:
            raise Undelivered(type(error).__name__) from None
        try:
            answer = reply.json()
            if answer["ok"]:
                return answer["result"]
        except (ValueError, LookupError, TypeError):
            raise Undelivered(f"HTTP {reply.status_code}, and not from Telegram") from None
        raise failure(reply.status_code, answer)

    def post(self, account: str, message: Message) -> Place:
        # A private chat has its person's id. What is protected cannot be forwarded.
        sent = self.call(
            "sendMessage", chat_id=int(account), protect_content=True, **content(message)
        )
        return Place(account, str(sent["message_id"]))

    def edit(self, place: Place, message: Message) -> None:
        where = {"chat_id": int(place.chat), "message_id": int(place.message)}
        try:
            self.call("editMessageText", **where, **content(message))
        except Refusal as refusal:
            if "message is not modified" not in refusal.description:
                raise

    def how_to_send(self, code: str) -> dict[str, str]:
        bot = self.call("getMe")["username"]
        url = f"https://t.me/{bot}?start={code}"
        return {"command": f"/start {code}", "url": url, "bot": f"@{bot}"}

    def set_webhook(self) -> None:
        secret = self.bot.secret
        self.call("setWebhook", url=self.endpoint, secret_token=secret, allowed_updates=UPDATES)

    def problems(self) -> Iterator[str]:
        webhook, mend = self.call("getWebhookInfo"), "Run `agentsite messengers webhook`."
        if webhook["url"] != self.endpoint:
            yield f"The bot's webhook is not {self.endpoint}. {mend}"
        elif not set(UPDATES) <= set(webhook.get("allowed_updates", UPDATES)):
            yield f"The bot's webhook does not get both messages and presses. {mend}"
        elif webhook.get("last_error_date", 0) > time.time() - RECENT_SECONDS:
            error = webhook.get("last_error_message", "")
            advice = f" The secret may have changed. {mend}" if "403" in error else ""
            yield f"Within the last hour, Telegram failed to reach the site: {error}.{advice}"


TELEGRAM = Telegram()
