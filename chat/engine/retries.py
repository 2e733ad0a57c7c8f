"""After the model has failed: try again, turn to the fallback, or give up and say why."""

import math
import random

from django.utils import translation
from django.utils.translation import gettext as _

from audit import log
from chat.engine import structured_output, turn_state
from chat.llm import errors
from chat.llm.protocol import ModelError
from chat.models import Turn
from chat.providers.selection import VARIABLES, Choice

# For each cause, the seconds before each further try at one step.
PAUSES: dict[str, list[float]] = {
    "outage": [0.5, 1, 2, 4, 8],
    "throttled": [2, 4, 8, 16, 32],
    "silent": [1],
    "mistake": [0, 0],
    "markup": [0],
    "overflow": [0],
    "blind": [0],
    "stale": [0],
}
LONGEST_PAUSE = 60
# With a fallback at hand, nobody should wait long for a model that is down.
LONGEST_PAUSE_BEFORE_FALLBACK = 0.75
# What is said with these is for whoever wrote the message or its schema.
ABOUT_THE_REQUEST = {errors.SAFETY_STOP.sentence, structured_output.MISFIT}


def pause_after(error: ModelError, earlier: list[str]) -> float | None:
    pauses = PAUSES.get(error.cause, [])[earlier.count(error.cause) :]
    if not pauses:
        return None
    pause = min(max(pauses[0], error.retry_after or 0), LONGEST_PAUSE) if pauses[0] else 0
    # Spread out, so that turns that failed together do not all come back together.
    return pause * random.uniform(1, 1.2)


def after_failure(turn: Turn, choice: Choice, error: ModelError, **details: object) -> None:
    pause, fallback = pause_after(error, turn.failures), turn.agent_version.definition.fallback
    if error.cause == "stale":  # Or every later request of the conversation would be refused too.
        turn.conversation.messages.update(replay={})
    may_fall_back = fallback and not turn.on_fallback and error.cause != "final"
    if may_fall_back and (pause is None or pause > LONGEST_PAUSE_BEFORE_FALLBACK):
        then, pause = f"fall back to {fallback}", 0
        turn.on_fallback, turn.failures = True, []
    else:
        then = "give up" if pause is None else f"try again in {pause:.1f} s"
        turn.failures = [*turn.failures, error.cause]
    facts = {"model": choice.name, "cause": error.cause, "error": str(error), "then": then}
    turn_state.record("model.failed", log.SYSTEM, turn, "failed", **facts | details)
    if pause is None:
        give_up(turn, error, choice)
    else:
        turn_state.requeue(turn, pause, waiting_note(error, pause))


def waiting_note(error: ModelError, pause: float) -> str:
    if not pause:
        return _("Trying again…")
    if error.cause == "throttled":
        return _("The model is busy. Trying again in %d s…") % math.ceil(pause)
    return _("The model is not answering. Trying again in %d s…") % math.ceil(pause)


def give_up(turn: Turn, error: ModelError, choice: Choice) -> None:
    """Only an administrator is told of settings and of what the provider said. The log has both."""
    is_told_all = error.sentence in ABOUT_THE_REQUEST or turn.user.has_perm(
        "tools_admin.change_languagemodel"
    )
    notice = explain(error, choice) if is_told_all else _(errors.for_users(error))
    with translation.override("en"):
        cause = explain(error, choice)
    turn_state.fail(turn, notice, cause)


def explain(error: ModelError, choice: Choice) -> str:
    """For an administrator."""
    parts = [_(error.sentence)]
    if error.setting and choice.home == "environment":
        parts.append(_("Check %s.") % VARIABLES[error.setting])
    elif error.setting:
        parts.append(_("An administrator can test the model “%s” in the console.") % choice.name)
    if error.said:
        parts.append(_("It said: %s") % error.said)
    return " ".join(parts)
