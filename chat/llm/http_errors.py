"""Reading an endpoint's error, whether it came as an HTTP status or inside a stream."""

import math
import re
import textwrap
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from chat.llm import errors
from chat.llm.lenient_json import Json, as_object, as_objects, as_text, dump, parse, storable
from chat.llm.presets import Preset
from chat.llm.protocol import ModelError

LONGEST_QUOTE = 300

# Providers share no error codes, so the cause is read from codes and wording alike.
SAYS_BAD_KEY = re.compile(r"(invalid|incorrect).api.key|api.key.(not.valid|invalid)")
SAYS_QUOTA = re.compile(
    r"insufficient.(quota|balance|credit)|credit balance|arrearage|free allocated quota"
    r"|spend_limit_reached|api usage limits|budget limit exceeded"
)
SAYS_UNSAFE = re.compile(
    r'"(misalignment_policy_violation|bio_policy|cyber_policy|refusal)"|(input|prompt) was flagged'
)
SAYS_TOO_LONG = re.compile(
    r"context.(length|window|size|limit)|(prompt|input) (is )?too long|input token count"
    r"|maximum (prompt|model) length|range of input length|reduce the length of the messages"
)
SAYS_FILTERED = re.compile(r"content.(filter|policy|management)|data_inspection_failed")
SAYS_BAD_CALL = re.compile(r"tool_use_failed|json_validate_failed|output_parse_failed")
SAYS_OLD_REASONING = re.compile(
    r"invalid_encrypted_content|invalid .signature. in .thinking|thinking. blocks .* be modified"
    r"|corrupted thought signature|thought signature is not valid"
)
SAYS_NO_PICTURES = re.compile(r"image|\bvision|multi.?modal|content must be a string")
# An error inside a stream may have only a name for the status that it would have had.
STATUS_BY_NAME = {
    "rate_limit": 429,
    "too_many_requests": 429,
    "resource_exhausted": 429,
    "authentication": 401,
    "billing": 402,
    "permission": 403,
    "not_found": 404,
    "invalid_": 400,
}


class Refusal(Exception):
    """An endpoint's error response. Its body may echo secrets, so it is kept out of `args`."""

    def __init__(self, body: object, status: int = 0, retry_after: float | None = None) -> None:
        super().__init__(status)
        outer = body[0] if isinstance(body, list) and body else body
        error = as_object(outer).get("error") or outer
        fields = as_object(error)
        labels = [fields.get(name) for name in ("code", "status_code", "status", "type")]
        routed = as_object(fields.get("metadata"))  # OpenRouter
        labels.append(routed.get("error_type"))
        labels.append(as_object(fields.get("details")).get("error_code"))  # Anthropic
        # Where OpenRouter has its provider's own words, its message says only that there are some.
        raw = as_text(routed.get("raw"))
        self.message = words_of(parse(raw) or raw) or words_of(error)
        self.codes = dump(labels).lower()
        self.status = status or status_in(self.codes)
        self.retry_after = retry_after


def words_of(error: object) -> str:
    """Mistral and vLLM give a request's flaws as a list, each with its place in the request."""
    if isinstance(error, dict):
        return words_of(error.get("message") or error.get("detail") or error.get("error"))
    flaws = (f"{dump(flaw.get('loc'))}: {as_text(flaw.get('msg'))}" for flaw in as_objects(error))
    return as_text(error) or "; ".join(flaws)


def status_in(codes: str) -> int:
    if number := re.search(r"\b[45]\d\d\b", codes):
        return int(number[0])
    return next((status for name, status in STATUS_BY_NAME.items() if name in codes), 0)


def raise_if_error(event: Json) -> None:
    if event.get("error") or "error" in (event.get("type"), event.get("object")):
        raise Refusal(event)


def retry_after(headers: Mapping[str, str]) -> float | None:
    """Seconds to wait, if the endpoint said so in a way that can be read."""
    for name, unit in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(ValueError):
            if math.isfinite(seconds := float(headers.get(name, "")) / unit):
                return max(seconds, 0)
    try:
        when = parsedate_to_datetime(headers.get("retry-after", ""))
        return max((when.replace(tzinfo=when.tzinfo or UTC) - datetime.now(UTC)).total_seconds(), 0)
    except (ValueError, OverflowError):
        return None


def explain(
    refusal: Refusal, preset: Preset, secrets: Sequence[str], has_model_name: bool, has_images: bool
) -> ModelError:
    problem = problem_of(refusal, preset)
    is_vague = problem in (errors.REFUSED, errors.OUTAGE, errors.NO_API, errors.NOT_FOUND)
    if has_images and is_vague and SAYS_NO_PICTURES.search(refusal.message.lower()):
        problem = errors.NO_PICTURES
    if problem == errors.KEY_REFUSED:  # Its words are the likeliest to hold a part of the key.
        return problem.error()
    if not has_model_name and problem in (errors.NOT_FOUND, errors.REFUSED):
        problem = errors.NO_MODEL if refusal.status in (400, 404, 422) else problem
    status = f"HTTP {refusal.status}" if refusal.status else ""
    return problem.error(quotable(refusal.message, secrets) or status, refusal.retry_after)


def problem_of(refusal: Refusal, preset: Preset) -> errors.Problem:
    status, said = refusal.status, f"{refusal.codes} {refusal.message}".lower()
    is_a_rate = preset.quota_is_a_rate and "insufficient_quota" in said and "free" not in said
    signs = [
        (errors.SAFETY_STOP, SAYS_UNSAFE.search(said)),  # First: under any status, it is final.
        (errors.REDIRECTED, 300 <= status < 400),
        (errors.KEY_REFUSED, status == 401 or SAYS_BAD_KEY.search(said)),
        (errors.OLD_REASONING, SAYS_OLD_REASONING.search(said)),
        # OpenRouter's 402 names a time when the credit is only held for requests under way.
        (errors.THROTTLED, is_a_rate or (status == 402 and refusal.retry_after is not None)),
        (errors.QUOTA, status == 402 or SAYS_QUOTA.search(said)),
        (errors.THROTTLED, status == 429 or (not status and re.search("rate.limit", said))),
        (errors.TOO_LONG, status == 413 or SAYS_TOO_LONG.search(said)),
        (errors.FILTERED, SAYS_FILTERED.search(said)),
        (errors.BAD_CALL, SAYS_BAD_CALL.search(said)),
        (errors.NOT_FOUND, "model_not_found" in said),
        (errors.NOT_FOUND, status == 404 and re.search("model|deployment", said)),
        (errors.NO_API, status in (404, 405)),
        (errors.REFUSED, 400 <= status < 500 and status != 408),
    ]
    return next((problem for problem, is_shown in signs if is_shown), errors.OUTAGE)


def quotable(message: str, secrets: Sequence[str]) -> str:
    """The message's first line with secrets hidden. What follows it is often a stack trace."""
    line = message.strip().partition("\n")[0].partition("Traceback")[0]
    words = storable(line[: LONGEST_QUOTE * 10]).split()
    safe = ("[hidden]" if gives_away(word, secrets) else word for word in words)
    return textwrap.shorten(" ".join(safe), LONGEST_QUOTE, placeholder="…")


def gives_away(word: str, secrets: Sequence[str]) -> bool:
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
