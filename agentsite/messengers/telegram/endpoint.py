"""Telegram's updates. Each is answered in the reply, and one that comes twice does no more."""

from typing import Annotated

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.crypto import constant_time_compare
from django.utils.text import Truncator
from pydantic import BaseModel, Field

from agentsite.messengers import incoming, linking, presses
from agentsite.messengers.service import Place
from agentsite.messengers.telegram.api import TELEGRAM, content

LONGEST_ANSWER = 200

Id = Annotated[int, Field(gt=-(2**63), lt=2**63)]


class Sender(BaseModel):
    id: Id
    first_name: str = ""
    last_name: str = ""
    username: str = ""

    @property
    def name(self) -> str:
        return f"@{self.username}" if self.username else f"{self.first_name} {self.last_name}"


class Chat(BaseModel):
    id: Id
    type: str


class Received(BaseModel):
    message_id: Id
    chat: Chat
    sender: Sender | None = Field(None, alias="from")
    text: str = ""


class Press(BaseModel):
    id: str
    sender: Sender = Field(alias="from")
    message: Received | None = None
    data: str = ""


class Update(BaseModel):
    message: Received | None = None
    callback_query: Press | None = None


def has_the_secret(request: HttpRequest, body: bytes) -> bool:
    given = request.headers.get("X-Telegram-Bot-Api-Secret-Token", "")
    return constant_time_compare(given, TELEGRAM.bot.secret)


def handle(body: bytes) -> HttpResponse:
    update = Update.model_validate_json(body)
    if update.callback_query:
        return pressed(update.callback_query)
    if (message := update.message) and message.sender and message.chat.type == "private":
        sender, code = message.sender, message.text.removeprefix("/start")
        said = linking.take_code(TELEGRAM, str(sender.id), sender.name, code)
        reply = {"method": "sendMessage", "chat_id": message.chat.id, "protect_content": True}
        return JsonResponse(reply | content(said))
    return HttpResponse()


def pressed(press: Press) -> HttpResponse:
    message = press.message
    place = Place(str(message.chat.id), str(message.message_id)) if message else Place("", "")
    outcome = presses.press(TELEGRAM, str(press.sender.id), place, press.data)
    return JsonResponse(
        {
            "method": "answerCallbackQuery",
            "callback_query_id": press.id,
            "text": Truncator(outcome.words).chars(LONGEST_ANSWER),
            "show_alert": not outcome.is_done,
        }
    )


view = incoming.endpoint(TELEGRAM, has_the_secret, handle)
