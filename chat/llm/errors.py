"""What went wrong, in words fit for the person who is chatting."""

import re
import textwrap
from collections.abc import Sequence

from chat.llm.values import as_count, as_object, as_text, dump, storable

LONGEST_QUOTE = 300

BAD_ADDRESS = "The model's address is not an http or https URL. Check OPENAI_BASE_URL."
BAD_KEY = "The model's API key has characters that no key has. Check OPENAI_API_KEY."
NO_MODEL = "No model is named. Set OPENAI_MODEL to one that the provider offers."
UNREACHABLE = "The model cannot be reached. It may be down, or its address may be wrong."
SILENT = "The model stopped responding."
TOO_SLOW = "The model took too long to finish its reply."
TOO_LARGE = "The model's reply was too large."
CUT = "The model's reply broke off before it was complete."
GARBLED = "The model's reply could not be read."
NOT_A_MODEL = (
    "The model's address answered with something else, such as a web page. "
    "Check OPENAI_BASE_URL, which usually ends in /v1."
)
EMPTY = "The model gave an empty reply."
TOKEN_LIMIT = (
    "The model reached its token limit before it finished. "
    "Ask for less at once, or start a new conversation."
)
FILTERED = "The provider's content filter stopped the reply."
CALL_AS_TEXT = (
    "The model wrote a tool call as text, so it was not run. "
    "If this keeps happening, check the tool parser of the model's server."
)
REDIRECTED = "The model's address redirects elsewhere. Set OPENAI_BASE_URL to the final address."
KEY_REFUSED = "The model's provider refused the API key. Check OPENAI_API_KEY."
QUOTA = "The account with the model's provider has run out of quota or credit."
THROTTLED = "The model's provider is throttling requests. Wait a moment and retry."
TOO_LONG = "This conversation is too long for the model. Start a new one."
NOT_FOUND = "The model was not found. Check OPENAI_MODEL and OPENAI_BASE_URL."
BAD_CALL = "The model wrote a tool call that its provider could not accept."
OUTAGE = "The model's provider is having trouble."
REFUSED = "The model's provider refused the request."

# Providers share no error codes, so the cause is read from codes and wording alike.
SAYS_BAD_KEY = re.compile(r"(invalid|incorrect).api.key|api.key.(not.valid|invalid)")
SAYS_QUOTA = re.compile(r"insufficient.(quota|balance|credit)|credit balance")
SAYS_TOO_LONG = re.compile(
    r"context.(length|window|size)|(prompt|input) is too long|maximum (prompt length|model length)"
    r"|input token count|reduce the length of the messages"
)


class Refusal(Exception):
    """An error as the endpoint sent it. Its body may echo secrets, so it stays out of `args`."""

    def __init__(self, body: object, status: int = 0) -> None:
        super().__init__(status)
        outer = body[0] if isinstance(body, list) and body else body
        error = as_object(outer).get("error") or outer
        fields = as_object(error)
        said = fields.get("message") or fields.get("detail") or error
        self.message = as_text(said)
        self.codes = dump([fields.get("code"), fields.get("type")])
        self.status = (
            status or as_count(fields.get("code")) or as_count(fields.get("status_code")) or 0
        )


def explain(refusal: Refusal, secrets: Sequence[str]) -> str:
    status, said = refusal.status, f"{refusal.codes} {refusal.message}".lower()
    if 300 <= status < 400:
        return REDIRECTED
    if status == 401 or SAYS_BAD_KEY.search(said):
        return KEY_REFUSED
    if status == 402 or SAYS_QUOTA.search(said):
        return QUOTA
    if status == 429 or (not status and "rate_limit" in said):
        return THROTTLED
    if status == 413 or SAYS_TOO_LONG.search(said):
        return TOO_LONG
    if status == 404 or "model_not_found" in said:
        cause = NOT_FOUND
    elif "tool_use_failed" in said:
        cause = BAD_CALL
    else:
        cause = REFUSED if 400 <= status < 500 else OUTAGE
    quote = _quotable(refusal.message, secrets)
    if quote:
        return f"{cause} It said: {quote}"
    return f"{cause} (HTTP {status})" if status else cause


def _quotable(message: str, secrets: Sequence[str]) -> str:
    """The first line alone, since what follows it is often a stack trace."""
    line = message.strip().partition("\n")[0].partition("Traceback")[0]
    words = storable(line[: LONGEST_QUOTE * 10]).split()
    safe = ("[hidden]" if _gives_away(word, secrets) else word for word in words)
    return textwrap.shorten(" ".join(safe), LONGEST_QUOTE, placeholder="…")


def _gives_away(word: str, secrets: Sequence[str]) -> bool:
    """Whether a word is a masked key, or holds a secret, one of its ends or 8 characters of it."""
    if re.search(r"[*•]{3}|://.*@", word):
        return True
    runs = re.findall(r"[^\W_]+", word)
    return any(
        secret in runs
        or (len(secret) >= 4 and secret in word)
        or any(len(run) >= 4 and (secret.startswith(run) or secret.endswith(run)) for run in runs)
        or any(secret[start : start + 8] in word for start in range(len(secret) - 7))
        for secret in secrets
    )
