"""Slack and Telegram on loopback, written from their documentation, with a person's side of each.

What breaks a documented rule, or would be shown as anything but text, is noted in `violations`.
"""

import hmac
import json
import re
import time
from dataclasses import dataclass, field
from urllib.parse import urlencode

from tests.support.service import Answer, Service
from tests.support.waiting import until

LINKABLE = re.compile(r"https?://\S+|\w+\.(?:com|example)\b|(?<!\w)[@/]\w+")


@dataclass
class Shown:
    account: str
    chat: str
    id: str
    text: str = ""
    links: list = field(default_factory=list)
    buttons: dict = field(default_factory=dict)


class Refusal(Exception):
    pass


class Fake(Service):
    def reset(self):
        super().reset()
        self.messages, self.violations, self.next_answers = [], [], []
        self.meanwhile = lambda: None
        self.answer = self.respond

    def respond(self, request):
        if self.next_answers:
            return self.next_answers.pop(0)
        try:
            answer = self.perform(request.path.rpartition("/")[2], request)
        except Refusal as refusal:
            return self.refused(str(refusal))
        self.meanwhile()
        return answer

    def require(self, condition, error):
        if not condition:
            self.violations.append(error)
            raise Refusal(error)

    def of(self, account):
        return [one for one in self.messages if one.account == account]

    def find(self, chat, key):
        for one in self.messages:
            if (one.chat, one.id) == (str(chat), str(key)):
                return one
        raise Refusal("message_not_found")

    @property
    def all_sent(self):
        return json.dumps([request.body for request in self.ledger], ensure_ascii=False)


class FakeSlack(Fake):
    name, token, secret, team = "slack", "xoxb-1-abc", "0123456789abcdef", "T1"
    accounts = ["U100", "U200", "U300"]
    scopes = "chat:write,commands"

    def reset(self):
        super().reset()
        self.whispers = []

    @property
    def variables(self):
        values = {"TOKEN": self.token, "SECRET": self.secret, "WORKSPACE": self.team}
        return {f"AGENTSITE_SLACK_{k}": v for k, v in (values | {"API": self.url}).items()}

    def refused(self, error):
        return {"ok": False, "error": error}

    def too_fast(self, seconds):
        return Answer(self.refused("ratelimited"), 429, {"retry-after": str(seconds)})

    def too_long(self):
        return self.refused("msg_blocks_too_long")

    def perform(self, method, request):
        body = request.body
        if request.headers["Authorization"] != f"Bearer {self.token}":
            raise Refusal("invalid_auth")
        if method == "auth.test":
            return Answer({"ok": True, "team_id": self.team}, 200, {"x-oauth-scopes": self.scopes})
        if method == "chat.postEphemeral":
            self.whispers.append(self.draw(Shown(body["user"], body["channel"], ""), body).text)
            return {"ok": True}
        if method == "chat.update":
            shown = self.draw(self.find(body["channel"], body["ts"]), body)
        else:
            self.require(method == "chat.postMessage", "unknown_method")
            self.require(body["channel"].startswith("U"), "not a direct message")
            self.require(body["unfurl_links"] is body["unfurl_media"] is False, "previews are on")
            shown = Shown(body["channel"], f"D{body['channel']}", f"17.{len(self.messages):06}")
            self.messages.append(self.draw(shown, body))
        return {"ok": True, "channel": shown.chat, "ts": shown.id}

    def draw(self, shown, body):
        self.require(0 < len(body["text"].encode()) <= 4000, "msg_too_long")
        self.require(not re.search("[<>]|&(?!amp;|lt;|gt;)", body["text"]), "text is not escaped")
        self.require(body["parse"] == "none", "text is parsed")
        self.require(0 < len(body["blocks"]) <= 50, "invalid_blocks")
        self.require(len(json.dumps(body["blocks"], ensure_ascii=False)) < 13_000, "too long")
        lines, links, buttons = [], [], {}
        for block in body["blocks"]:
            self.require(block["type"] in {"rich_text", "actions"}, "a block that has markup")
            for part in block["elements"]:
                if block["type"] == "actions":
                    label, value = part["text"]["text"], part["value"]
                    self.require(len(label) <= 75 and len(value) <= 2000, "invalid_blocks")
                    buttons[label] = value
                    continue
                self.require(part["elements"], "invalid_blocks")
                for one in part["elements"]:
                    self.require(one["type"] in {"text", "link"}, "a mention")
                    self.require(0 < len(one.get("text", one.get("url"))) <= 3000, "invalid_blocks")
                    is_code = "code" in one.get("style", {}) or "preformatted" in part["type"]
                    links += [] if is_code else LINKABLE.findall(one.get("url") or one["text"])
                lines.append("".join(one.get("url") or one["text"] for one in part["elements"]))
        shown.text, shown.links, shown.buttons = "".join(lines), links, buttons
        return shown

    def deliver(self, form, secret=None, age=0):
        body, now = urlencode(form), int(time.time()) - age
        signed = hmac.new((secret or self.secret).encode(), f"v0:{now}:{body}".encode(), "sha256")
        headers = {
            "X-Slack-Request-Timestamp": str(now),
            "X-Slack-Signature": f"v0={signed.hexdigest()}",
        }
        return self.post("/messengers/slack/", body, "application/x-www-form-urlencoded", headers)

    def say(self, account, text, *, in_private=True, team=None):
        command, _, text = text.partition(" ")
        form = {"command": command, "text": text, "user_id": account, "user_name": "kim.lee"}
        form |= {"team_id": team or self.team, "channel_id": f"D{account}" if in_private else "C1"}
        answer = self.deliver(form).json()
        assert answer["response_type"] == "ephemeral"
        return self.draw(Shown(account, "", ""), answer).text

    def pressing(self, shown, data, account=None, team=None):
        payload = {
            "type": "block_actions",
            "team": {"id": team or self.team},
            "user": {"id": account or shown.account, "team_id": "E1"},
            "container": {"type": "message", "channel_id": shown.chat, "message_ts": shown.id},
            "actions": [{"type": "button", "value": data}],
        }
        return {"payload": json.dumps(payload)}

    def press(self, shown, data, account=None):
        assert self.deliver(self.pressing(shown, data, account)).status_code == 200

    def why_not(self, *arguments):
        self.press(*arguments)
        return until(lambda: self.whispers).pop()


class FakeTelegram(Fake):
    name, token, secret = "telegram", "4242:AAE-token_of_the_bot", "0123456789abcdef"
    accounts = ["7000000100", "7000000200", "7000000300"]

    def reset(self):
        super().reset()
        self.webhook = {"url": ""}

    @property
    def variables(self):
        values = {"TOKEN": self.token, "SECRET": self.secret, "API": self.url}
        return {f"AGENTSITE_TELEGRAM_{name}": value for name, value in values.items()}

    def refused(self, error, status=400, **more):
        return Answer({"ok": False, "error_code": status, "description": error, **more}, status)

    def too_fast(self, seconds):
        return self.refused("Too Many Requests", 429, parameters={"retry_after": seconds})

    def too_long(self):
        return self.refused("Bad Request: ENTITIES_TOO_LONG")

    def perform(self, method, request):
        if request.path != f"/bot{self.token}/{method}":
            return self.refused("Unauthorized", 401)
        return {"ok": True, "result": self.result_of(method, request.body)}

    def result_of(self, method, body):
        if method == "getMe":
            return {"id": 4242, "is_bot": True, "username": "shop_bot"}
        if method == "getWebhookInfo":
            return self.webhook
        if method == "setWebhook":
            self.require(body["url"].startswith("https://"), "an HTTPS URL must be provided")
            self.require(re.fullmatch(r"[A-Za-z0-9_-]{1,256}", body["secret_token"]), "bad secret")
            self.webhook = {"url": body["url"], "allowed_updates": body["allowed_updates"]}
            return True
        if method == "editMessageText":
            shown = self.find(body["chat_id"], body["message_id"])
            before = shown.text, shown.buttons
            if before == (self.draw(shown, body).text, shown.buttons):
                raise Refusal("Bad Request: message is not modified")
        else:
            self.require(method == "sendMessage" and body["chat_id"] > 0, "not a direct message")
            self.require(body["protect_content"], "it can be forwarded")
            chat = str(body["chat_id"])
            shown = Shown(chat, chat, str(len(self.of(chat)) + 1))
            self.messages.append(self.draw(shown, body))
        return {"message_id": int(shown.id)}

    def draw(self, shown, body):
        bare = bytearray(body["text"].encode("utf-16-le"))
        self.require(0 < len(bare) <= 2 * 4096, "message is too long")
        self.require("parse_mode" not in body, "text is parsed")
        self.require(body["link_preview_options"]["is_disabled"], "previews are on")
        self.require(len(body["entities"]) <= 100, "entities are dropped")
        end = 0
        for one in body["entities"]:
            start, is_apart = 2 * one["offset"], 2 * one["offset"] >= end
            end = start + 2 * one["length"]
            self.require(is_apart and start < end <= len(bare), "can't parse entities")
            if one["type"] in {"code", "pre"}:
                bare[start:end] = " ".encode("utf-16-le") * one["length"]
        buttons = [one for row in body["reply_markup"]["inline_keyboard"] for one in row]
        for one in buttons:
            self.require(0 < len(one["callback_data"].encode()) <= 64, "BUTTON_DATA_INVALID")
        shown.text, shown.links = body["text"], LINKABLE.findall(bare.decode("utf-16-le"))
        shown.buttons = {one["text"]: one["callback_data"] for one in buttons}
        return shown

    def deliver(self, update, secret=None):
        headers = {"X-Telegram-Bot-Api-Secret-Token": secret or self.secret}
        body = json.dumps({"update_id": 1} | update)
        return self.post("/messengers/telegram/", body, "application/json", headers)

    def say(self, account, text, *, in_private=True):
        chat = (
            {"id": int(account), "type": "private"} if in_private else {"id": -5, "type": "group"}
        )
        sender = {"id": int(account), "is_bot": False, "first_name": "Kim", "username": "kim_lee"}
        message = {"message_id": 900, "date": 1, "chat": chat, "from": sender, "text": text}
        if not (answer := self.deliver({"message": message})).content:
            return ""
        assert (answer.json()["method"], answer.json()["chat_id"]) == ("sendMessage", int(account))
        return self.draw(Shown(account, "", ""), answer.json()).text

    def pressing(self, shown, data, account=None):
        message = {"message_id": int(shown.id), "chat": {"id": int(shown.chat), "type": "private"}}
        sender = {"id": int(account or shown.account), "is_bot": False, "first_name": "Kim"}
        return {"callback_query": {"id": "q", "from": sender, "message": message, "data": data}}

    def press(self, shown, data, account=None):
        answer = self.deliver(self.pressing(shown, data, account)).json()
        assert (answer["method"], answer["callback_query_id"]) == ("answerCallbackQuery", "q")
        assert 0 < len(answer["text"]) <= 200
        return answer

    def why_not(self, *arguments):
        answer = self.press(*arguments)
        assert answer["show_alert"]
        return answer["text"]
