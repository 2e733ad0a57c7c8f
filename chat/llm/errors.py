"""Each way in which a model can fail, with a sentence for administrators and one for users."""

from dataclasses import dataclass

from chat.llm.protocol import Cause, ModelError, Setting, Usage
from chat.llm.translation import gettext_noop

OUR_FAULT = gettext_noop(
    "The assistant could not answer, because of a problem on our side. Try again later."
)


@dataclass(frozen=True)
class Problem:
    sentence: str
    cause: Cause
    setting: Setting = ""
    # In place of a sentence that gives advice on settings, or tells of the account.
    without_advice: str = ""

    def error(
        self, said: str = "", retry_after: float | None = None, usage: Usage | None = None
    ) -> ModelError:
        return ModelError(
            self.sentence,
            self.cause,
            said=said,
            setting=self.setting,
            without_advice=self.without_advice,
            retry_after=retry_after,
            usage=usage,
        )


BAD_ADDRESS = Problem(
    gettext_noop("The model's address is not an http or https URL."), "refused", "address"
)
BAD_KEY = Problem(
    gettext_noop("The model's API key has characters that no key has."), "refused", "key"
)
NO_MODEL = Problem(gettext_noop("No model is named."), "refused", "model")
UNKNOWN_KIND = Problem(
    gettext_noop("The model is set up with an unknown provider or API."), "refused"
)
CANNOT_FORCE = Problem(gettext_noop("This model cannot be made to call a tool."), "refused")
NOTHING_TO_FORCE = Problem(
    gettext_noop("The tool that the model must call is not on offer."), "final"
)
UNREACHABLE = Problem(
    gettext_noop("The model cannot be reached. It may be down, or its address may be wrong."),
    "outage",
    "address",
    without_advice=gettext_noop("The model cannot be reached. Try again later."),
)
SILENT = Problem(gettext_noop("The model stopped responding."), "silent")
TOO_SLOW = Problem(gettext_noop("The model took too long to finish its reply."), "silent")
TOO_LARGE = Problem(gettext_noop("The model's reply was too large."), "final")
LONG_ANSWER = Problem(
    gettext_noop("The model's answer ran past 200,000 characters. Ask for less at once."), "final"
)
CUT = Problem(gettext_noop("The model's reply broke off before it was complete."), "outage")
GARBLED = Problem(gettext_noop("The model's reply could not be read."), "outage")
NOT_A_MODEL = Problem(
    gettext_noop("The model's address answered with something else, such as a web page."),
    "refused",
    "address",
)
EMPTY = Problem(gettext_noop("The model gave an empty reply."), "mistake")
TOKEN_LIMIT = Problem(
    gettext_noop(
        "The model reached its token limit before it finished. "
        "Ask for less at once, or start a new conversation."
    ),
    "final",
)
FILTERED = Problem(gettext_noop("The provider's content filter stopped the reply."), "final")
SAFETY_STOP = Problem(
    gettext_noop("The model's provider stopped this request under its safety policy."), "final"
)
CALL_AS_TEXT = Problem(
    gettext_noop(
        "The model wrote a tool call as text, so it was not run. "
        "If this keeps happening, check the tool parser of the model's server."
    ),
    "markup",
    without_advice=gettext_noop("The model made a mistake in using a tool. Try again."),
)
REDIRECTED = Problem(gettext_noop("The model's address redirects elsewhere."), "refused", "address")
KEY_REFUSED = Problem(gettext_noop("The model's provider refused the API key."), "refused", "key")
QUOTA = Problem(
    gettext_noop("The account with the model's provider has run out of quota or credit."),
    "refused",
    without_advice=OUR_FAULT,
)
THROTTLED = Problem(
    gettext_noop("The model's provider is throttling requests. Wait a moment and retry."),
    "throttled",
)
TOO_LONG = Problem(
    gettext_noop("This conversation is too long for the model. Start a new one."), "overflow"
)
OLLAMA_WINDOW = Problem(
    gettext_noop(
        "This does not fit the window that Ollama gives the model. "
        "Start Ollama with a larger OLLAMA_CONTEXT_LENGTH, or start a new conversation."
    ),
    "overflow",
    without_advice=TOO_LONG.sentence,
)
NOT_FOUND = Problem(gettext_noop("The model was not found."), "refused", "model")
NO_API = Problem(gettext_noop("The model's address does not serve this API."), "refused", "address")
BAD_CALL = Problem(
    gettext_noop("The model wrote something that its provider could not accept."), "mistake"
)
NO_PICTURES = Problem(gettext_noop("The model did not accept a picture."), "blind")
OLD_REASONING = Problem(gettext_noop("The model did not accept its earlier reasoning."), "stale")
OUTAGE = Problem(gettext_noop("The model's provider is having trouble."), "outage")
REFUSED = Problem(gettext_noop("The model's provider refused the request."), "refused")

NOT_DOWNLOADED = Problem(gettext_noop("The built-in model could not be downloaded."), "outage")
NOT_LOADED = Problem(gettext_noop("The built-in model could not be loaded."), "refused")
STOPPED = Problem(gettext_noop("The built-in model stopped."), "outage")
LITTLE_MEMORY = Problem(
    gettext_noop("This machine has too little memory for the built-in model. Add another model."),
    "refused",
    without_advice=OUR_FAULT,
)
LITTLE_DISK = Problem(
    gettext_noop("The disk has too little room to download the built-in model."),
    "refused",
    without_advice=OUR_FAULT,
)


def for_users(error: ModelError) -> str:
    """The sentence for someone who can change no setting, and is not to know of the account."""
    return error.without_advice or (OUR_FAULT if error.setting else error.sentence)
