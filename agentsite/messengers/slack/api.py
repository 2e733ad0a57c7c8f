"""Slack's Web API, through its own SDK."""

import html
import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from django.conf import settings

from agentsite.messengers.service import SECONDS, Button, Message, Place, Service, Span, TooLong
from audit.lib.text import to_json
from chat.notifications.transport import Undelivered
from tools_admin.lib import threads

COMMAND = "/agentsite"
SCOPES = ["chat:write", "commands"]
# Slack documents 3,000 characters for a text. It also refuses blocks of some 13,000 in all.
LONGEST_TEXT, LONGEST_BLOCKS = 3000, 12_000
TOO_LONG = {"msg_too_long", "msg_blocks_too_long", "invalid_blocks"}
FINAL = {"channel_not_found", "user_not_found", "user_disabled", "cannot_dm_bot", "is_archived"}
FINAL |= {"message_not_found", "cant_update_message", "edit_window_closed"}
STYLES = {"bold": {"style": {"bold": True}}, "code": {"style": {"code": True}}}


def element(span: Span) -> dict[str, Any]:
    if len(span.text) > LONGEST_TEXT:
        raise TooLong
    return {"type": "text", "text": span.text, **STYLES.get(span.style, {})}


def rich_text(message: Message) -> list[dict[str, Any]]:
    """Unlike mrkdwn, it has no syntax that a value could use."""
    spans = [*message.spans(), *([Span("\n")] if message.link else [])]
    parts: list[dict[str, Any]] = [
        {
            "type": "rich_text_preformatted" if is_block else "rich_text_section",
            "elements": list(map(element, run)),
        }
        for is_block, run in groupby(spans, lambda span: span.style == "block")
    ]
    if message.link:
        parts[-1]["elements"].append({"type": "link", "url": message.link})
    return parts


def button(one: Button) -> dict[str, Any]:
    return {
        "type": "button",
        "action_id": "approve" if one.is_approval else "reject",
        "style": "primary" if one.is_approval else "danger",
        "text": {"type": "plain_text", "text": one.label},
        "value": one.data,
    }


def content(message: Message) -> dict[str, Any]:
    """`text` is what a phone's notification shows, so it is only the headline."""
    blocks = [{"type": "rich_text", "elements": rich_text(message)}]
    if message.buttons:
        blocks.append({"type": "actions", "elements": list(map(button, message.buttons))})
    if len(to_json(blocks).encode()) > LONGEST_BLOCKS:
        raise TooLong
    # Without `parse`, an update looks for names and addresses in the text.
    return {"text": html.escape(message.headline, quote=False), "blocks": blocks, "parse": "none"}


def header(response: Any, name: str) -> str:
    return next((value for key, value in response.headers.items() if key.lower() == name), "")


def failure(response: Any) -> Undelivered:
    if response.status_code == 429:
        wait = header(response, "retry-after")
        return Undelivered("ratelimited", retry_after=int(wait[:9]) if wait.isdecimal() else 60)
    error = str(response.data.get("error")) if isinstance(response.data, dict) else ""
    if error in TOO_LONG:
        return TooLong()
    problem = error if re.fullmatch("[a-z_]{1,50}", error) else f"HTTP {response.status_code}"
    return Undelivered(problem, is_final=error in FINAL)


class Slack(Service):
    name, title, button_size = "slack", "Slack", 2000

    def call(self, method: str, **arguments: Any) -> Any:
        from slack_sdk import WebClient
        from slack_sdk.errors import SlackApiError

        # It is for the outbox to try again, and not the SDK.
        client = WebClient(self.bot.token, self.bot.api_url, SECONDS, retry_handlers=[])
        threads.release_connection()
        try:
            return client.api_call(method, json=arguments)
        except SlackApiError as error:
            raise failure(error.response) from None
        except Exception as error:
            raise Undelivered(type(error).__name__) from None

    def post(self, account: str, message: Message) -> Place:
        options = {"mrkdwn": False, "unfurl_links": False, "unfurl_media": False}
        sent = self.call("chat.postMessage", channel=account, **content(message), **options)
        return Place(sent["channel"], sent["ts"])

    def edit(self, place: Place, message: Message) -> None:
        self.call("chat.update", channel=place.chat, ts=place.message, **content(message))

    def whisper(self, chat: str, account: str, text: str) -> None:
        """Say something that only this person sees, and that is not kept."""
        self.call("chat.postEphemeral", channel=chat, user=account, **content(Message(text)))

    def how_to_send(self, code: str) -> dict[str, str]:
        return {"command": f"{COMMAND} {code}"}

    def problems(self) -> Iterator[str]:
        found = self.call("auth.test")
        if found["team_id"] != self.bot.realm:
            yield (
                f"The token is for the workspace {found['team_id']}, "
                f"but AGENTSITE_SLACK_WORKSPACE is {self.bot.realm}."
            )
        granted = header(found, "x-oauth-scopes").replace(",", " ").split()
        for scope in SCOPES:
            if scope not in granted:
                yield f"The app lacks the scope {scope}. Add it, and install the app again."

    def manifest(self) -> dict[str, Any]:
        command = {"command": COMMAND, "url": self.endpoint, "usage_hint": "CODE"}
        return {
            "display_information": {"name": settings.AGENTSITE_NAME[:35]},
            "features": {
                "bot_user": {"display_name": "agentsite"},
                "app_home": {"messages_tab_enabled": True, "messages_tab_read_only_enabled": False},
                "slash_commands": [command | {"description": "Link your account"}],
            },
            "oauth_config": {"scopes": {"bot": SCOPES}},
            "settings": {
                "interactivity": {"is_enabled": True, "request_url": self.endpoint},
                "org_deploy_enabled": False,
                "socket_mode_enabled": False,
                "token_rotation_enabled": False,
            },
        }


SLACK = Slack()
