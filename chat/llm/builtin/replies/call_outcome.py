"""Say how a call ended. The words follow from its status: the model has no part in them."""

from typing import Any

from chat.llm.builtin.replies.facts import is_empty, markdown, parse
from chat.llm.builtin.words import clip, label, words
from chat.llm.protocol import PastCall

ENDINGS = {
    "failed": "failed.",
    "invalid": "was not accepted, so it was not carried out.",
    "denied": "is not allowed, so it was not carried out.",
    "rejected": "was turned down, so it was not carried out.",
    "expired": "expired before anyone decided, so it was not carried out.",
    "cancelled": "was withdrawn, so it was not carried out.",
    "waiting": "is waiting for approval. It has not been carried out yet.",
    "queued": "has not started yet.",
    "running": "has not finished yet.",
}
IN_DOUBT = "may or may not have gone through. Someone needs to check before it is tried again."


def report(call: PastCall) -> str:
    value, _ = parse(call.result)
    subject = f"Your request to {action_of(call)}"
    if call.status != "done":
        error = value.get("error") if isinstance(value, dict) else None
        ending = ENDINGS.get(call.status, IN_DOUBT)
        return f"{subject} {ending} {clip(str(error or ''), 600)}".strip()
    verdict = "came back with a problem" if admits_failure(value) else "is done"
    if isinstance(value, dict):  # Leave out what the sentence already says.
        value = {name: item for name, item in value.items() if not repeats(item, subject)}
    details = "" if is_empty(value) or value is True else markdown(value)
    return f"{subject} {verdict}.\n\n{details}".strip()


def repeats(item: Any, subject: str) -> bool:
    return isinstance(item, str) and subject.endswith(f" {item}")


def admits_failure(value: Any) -> bool:
    """Whether a result reports an error. Some services answer 200 and refuse in the body."""
    if not isinstance(value, dict):
        return value is False
    return (
        bool(value.get("error") or value.get("errors"))
        or any(value.get(flag) is False for flag in ("ok", "success"))
        or value.get("status") in ("error", "failed")
    )


def action_of(call: PastCall) -> str:
    """The call in words, such as "close ticket T-1" or "send reminder for ticket T-1"."""
    action = clip(label(call.name), 80)
    for name, value in call.arguments.items():
        *noun, last = words(name) or [""]
        if last in {"id", "number"} and isinstance(value, str | int):
            is_named = not noun or action.endswith(noun[-1])
            link = "" if is_named else f" for {' '.join(noun)}"
            return f"{action}{link} {clip(str(value), 40)}"
    return action
