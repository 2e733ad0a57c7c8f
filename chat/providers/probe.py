"""Trying a model out with a made-up tool, to tell an administrator what works."""

import hashlib
import io
import time
from dataclasses import dataclass, field
from typing import Literal

from chat.billing import spending
from chat.llm import errors
from chat.llm.lenient_json import as_object, dump, parse
from chat.llm.null_listener import NullListener
from chat.llm.protocol import (
    AssistantMessage,
    File,
    Image,
    Model,
    ModelError,
    PastCall,
    Reply,
    Request,
    ToolCall,
    ToolSpec,
    Usage,
    UserMessage,
)
from chat.llm.translation import gettext_noop
from chat.providers import unwatched

TOTAL_SECONDS = 120
LONGEST_QUOTE = 200

PARCEL, LOCKER = "P-42", "731"
TOOL = ToolSpec(
    "find_parcel",
    "Find the locker that a parcel is in.",
    {
        "type": "object",
        "properties": {"parcel_id": {"type": "string", "pattern": "^P-[0-9]{1,4}$"}},
        "required": ["parcel_id"],
    },
    examples=["Which locker is parcel P-1 in?"],
)
INSTRUCTIONS = "You help people find parcels. Look them up, and answer in one full sentence."
QUESTION = UserMessage(f"Which locker is parcel {PARCEL} in?")
# It invites no call, so a call shows that the demand for one was obeyed.
GREETING = UserMessage("Good morning!")
NUMBER_IN_PICTURE = "584"
PICTURE_TOKENS = 100

Level = Literal["works", "warning", "fails"]

ADVICE_BY_SETTING = {
    "address": gettext_noop("Check “Address”, which usually ends in /v1, and “API”."),
    "key": gettext_noop("Check “API key”."),
    "model": gettext_noop("Check “Model”."),
}
ADVICE_BY_SENTENCE = {
    errors.TOKEN_LIMIT.sentence: gettext_noop("Raise “Longest reply”, or leave it empty."),
    errors.TOO_LONG.sentence: gettext_noop(
        "Lower “Longest reply”, or give the model's server a larger context."
    ),
}
# By the parameter that a refusal names. The first that fits counts.
ADVICE_BY_WORD = {
    "temperature": gettext_noop("Leave “Temperature” empty."),
    "thinking": gettext_noop("Leave “Thinks before it answers” as the preset says."),
    "stream_options": gettext_noop("Turn “Ask for token counts” off."),
    "_tokens": gettext_noop("Lower “Longest reply”, or leave it empty."),
    "responses": gettext_noop("Try the other “API”."),
    "tool": gettext_noop(
        "Choose a “Model” that supports tools. On your own server, turn its tool parser on."
    ),
}
ABOUT_TOOLS = ADVICE_BY_WORD["tool"]
ABOUT_FORCING = gettext_noop(
    "Turn “Can be made to call a tool” off, and choose another model for agents that must "
    "start with a call."
)


@dataclass(frozen=True)
class Finding:
    """One check. `sentence` and `advice` are fixed English; `said` quotes the server or model."""

    level: Level
    sentence: str
    advice: str = ""
    said: str = ""


@dataclass
class Result:
    """The findings, and for each billed request the characters sent and received and the usage."""

    findings: list[Finding] = field(default_factory=list)
    steps: list[tuple[int, int, Usage]] = field(default_factory=list)


def run(model: Model, sees: bool | None = None) -> Result:
    """Test the model with four requests at most, none of which is retried.

    `sees` is what its settings say about pictures. Without it, none is sent.
    """
    prober = Prober(model)
    try:
        prober.try_round_trip()
    except ModelError as error:
        prober.note("fails", error.sentence, advice_for(error), error.said)
    else:
        prober.try_forced_call()
        if sees is not None:
            prober.try_picture(sees)
    return prober.result


class Prober:
    def __init__(self, model: Model) -> None:
        self.result = Result()
        self.model = model
        self.deadline = time.monotonic() + TOTAL_SECONDS

    def note(self, level: Level, sentence: str, advice: str = "", said: str = "") -> None:
        self.result.findings.append(Finding(level, sentence, advice, said))

    def try_round_trip(self) -> None:
        reply, _ = self.ask(Request(INSTRUCTIONS, [QUESTION], [TOOL]))
        self.note("works", gettext_noop("The model answers."))
        if not reply.calls:
            sentence = gettext_noop("It did not call the tool.")
            self.note("fails", sentence, ABOUT_TOOLS, quote(reply.text))
        elif wrong := next((call for call in reply.calls if not is_right(call)), None):
            sentence = gettext_noop("It made a call with the wrong name or arguments.")
            self.note("fails", sentence, ABOUT_TOOLS, quote(f"{wrong.name} {wrong.arguments}"))
        else:
            self.note("works", gettext_noop("It calls a tool with valid arguments."))
            self.try_result(reply)
        if None in (reply.usage.input, reply.usage.output):
            sentence = gettext_noop("It does not report token counts.")
            self.note("warning", sentence, gettext_noop("Turn “Ask for token counts” on."))
        else:
            self.note("works", gettext_noop("It reports token counts."))

    def try_result(self, asking: Reply) -> None:
        arguments, result = {"parcel_id": PARCEL}, dump({"locker": LOCKER})
        calls = [
            PastCall(f"trial-{number}", call.wire_id, call.name, arguments, "done", result)
            for number, call in enumerate(asking.calls)
        ]
        history = (QUESTION, AssistantMessage(asking.text, calls, asking.origin, asking.replay))
        reply, pieces = self.ask(Request(INSTRUCTIONS, history, [TOOL]))
        if LOCKER in reply.text:
            self.note("works", gettext_noop("It uses the tool's result."))
        else:
            sentence = gettext_noop("It did not use the tool's result.")
            advice = gettext_noop(
                "Choose a more capable “Model”. On your own server, check its chat template."
            )
            self.note("fails", sentence, advice, quote(reply.text))
        if pieces > 1:
            self.note("works", gettext_noop("It streams its answer."))
        elif pieces:
            advice = gettext_noop(
                "A short answer may. If long ones do too, look for a proxy that buffers them."
            )
            self.note("warning", gettext_noop("Its answer came in one piece."), advice)

    def try_forced_call(self) -> None:
        """Check that it can be made to call a tool. Few agents need that, so it only warns."""
        try:
            reply, _ = self.ask(Request(INSTRUCTIONS, [GREETING], [TOOL], must_call=TOOL.name))
        except ModelError as error:
            if error.sentence == errors.CANNOT_FORCE.sentence:
                advice = gettext_noop(
                    "Agents that must start with a call need that. "
                    "If this model can, turn “Can be made to call a tool” on."
                )
                self.note("warning", error.sentence, advice)
            elif error.cause in ("outage", "throttled", "silent"):
                sentence = gettext_noop("Whether it can be made to call a tool is not known.")
                self.note("warning", sentence, error.sentence, error.said)
            else:
                sentence = gettext_noop("It failed when it was made to call a tool.")
                self.note("warning", sentence, ABOUT_FORCING, error.said)
            return
        if any(call.name == TOOL.name for call in reply.calls):
            self.note("works", gettext_noop("It can be made to call a tool."))
        else:
            sentence = gettext_noop("It ignored the demand to call a tool.")
            self.note("warning", sentence, ABOUT_FORCING)

    def try_picture(self, is_said_to_see: bool) -> None:
        """A model that neither sees nor is said to has nothing wrong with it."""
        try:
            said = self.ask(Request("", [picture_question()]))[0].text
        except ModelError as error:
            if error.cause in ("outage", "throttled", "silent") and is_said_to_see:
                sentence = gettext_noop("Whether it sees pictures is not known.")
                self.note("warning", sentence, error.sentence, error.said)
                return
            sees, said = False, error.said
        else:
            sees = NUMBER_IN_PICTURE in said
        if sees and is_said_to_see:
            self.note("works", gettext_noop("It sees pictures."))
        elif sees:
            advice = gettext_noop("Turn “Sees pictures” on.")
            self.note("warning", gettext_noop("It sees pictures, but is not sent any."), advice)
        elif is_said_to_see:
            advice = gettext_noop("Turn “Sees pictures” off.")
            self.note("warning", gettext_noop("It did not see a picture."), advice, quote(said))

    def ask(self, request: Request) -> tuple[Reply, int]:
        """The reply, and in how many pieces its text came."""
        sent, listener = len(dump(self.model.body_for(request))), NullListener()
        for image in request.images:
            sent += PICTURE_TOKENS * spending.CHARACTERS_A_TOKEN - len(image.encoded)

        def charge(usage: Usage, received: int) -> None:
            self.result.steps.append((sent, received, usage))

        def check_time() -> None:
            if time.monotonic() > self.deadline:
                raise errors.TOO_SLOW.error(usage=Usage() if listener.length else None)

        return unwatched.ask(self.model, request, listener, charge, check_time), listener.pieces


def picture_question() -> UserMessage:
    import PIL.Image  # Slow to import.
    import PIL.ImageDraw

    picture, written = PIL.Image.new("RGB", (336, 224), "white"), io.BytesIO()
    draw = PIL.ImageDraw.Draw(picture)
    draw.text((168, 112), NUMBER_IN_PICTURE, "black", anchor="mm", font_size=140)
    picture.save(written, "JPEG")
    content = written.getvalue()
    image = Image(hashlib.sha256(content).hexdigest(), "image/jpeg", content)
    files = [File({"file": "locker.jpg"}, image)]
    return UserMessage("Which number is in this picture? Answer in digits.", files=files)


def is_right(call: ToolCall) -> bool:
    arguments = parse(call.arguments)
    if isinstance(arguments, str):  # Encoded twice, which the loop accepts too.
        arguments = parse(arguments)
    return call.name == TOOL.name and as_object(arguments).get("parcel_id") == PARCEL


def advice_for(error: ModelError) -> str:
    said = error.said.lower() if error.cause == "refused" else ""
    named = next((advice for word, advice in ADVICE_BY_WORD.items() if word in said), "")
    return ADVICE_BY_SETTING.get(error.setting) or ADVICE_BY_SENTENCE.get(error.sentence) or named


def quote(text: str) -> str:
    return " ".join(text.split())[:LONGEST_QUOTE]
