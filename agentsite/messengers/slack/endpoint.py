"""Slack's presses and slash commands. Slack waits three seconds, so no answer waits for Slack."""

import logging
from typing import Annotated
from urllib.parse import parse_qsl

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.translation import gettext as _
from pydantic import BaseModel, Field

from agentsite.messengers import incoming, linking, presses
from agentsite.messengers.service import Message, Place
from agentsite.messengers.slack.api import SLACK, content
from chat.notifications.transport import Undelivered
from tools_admin.lib import threads

logger = logging.getLogger(__name__)

Id = Annotated[str, Field(pattern=r"^[A-Z0-9.]{1,32}$")]


class Command(BaseModel):
    team_id: Id
    channel_id: Id
    user_id: Id
    user_name: str = ""
    text: str = ""


class Party(BaseModel):
    id: Id


class Container(BaseModel):
    channel_id: Id
    message_ts: Id


class Action(BaseModel):
    value: str = ""


class Interaction(BaseModel):
    type: str


class Press(BaseModel):
    team: Party
    user: Party
    container: Container
    actions: list[Action] = Field(min_length=1)


def is_signed(request: HttpRequest, body: bytes) -> bool:
    """And within five minutes of now."""
    from slack_sdk.signature import SignatureVerifier

    return SignatureVerifier(SLACK.bot.secret).is_valid_request(body, request.headers)


def handle(body: bytes) -> HttpResponse:
    form = dict(parse_qsl(body.decode(errors="replace")))
    if "command" in form:
        said = answer_to(Command.model_validate(form))
        return JsonResponse({"response_type": "ephemeral", **content(said)})
    if (
        "payload" in form
        and Interaction.model_validate_json(form["payload"]).type == "block_actions"
    ):
        return pressed(Press.model_validate_json(form["payload"]))
    return HttpResponse()


def answer_to(command: Command) -> Message:
    if command.team_id != SLACK.bot.realm:
        return Message(_("This site is set up for another workspace."))
    if not command.channel_id.startswith("D"):
        return Message(_("Send this in your direct messages with the app."))
    return linking.take_code(SLACK, command.user_id, command.user_name, command.text)


def pressed(press: Press) -> HttpResponse:
    if press.team.id != SLACK.bot.realm:  # The user's own `team_id` can be an organisation's.
        return incoming.refusal(403, "This site is set up for another workspace.")
    place = Place(press.container.channel_id, press.container.message_ts)
    outcome = presses.press(SLACK, press.user.id, place, press.actions[0].value)
    if not outcome.is_done:  # Slack shows nothing of the answer to a press.
        threads.in_background(say_why_not, place.chat, press.user.id, outcome.words)
    return HttpResponse()


def say_why_not(chat: str, account: str, words: str) -> None:
    try:
        SLACK.whisper(chat, account, words)
    except Undelivered as failure:
        logger.warning("Slack was not told why a press did nothing: %s", failure.problem)


view = incoming.endpoint(SLACK, is_signed, handle)
