"""What is said in the model's place. How a change ended follows from its status alone."""

from collections.abc import Callable, Sequence

from chat.llm.builtin.checks.record import Record
from chat.llm.lenient_json import as_object, as_text, parse
from chat.llm.translation import gettext_noop

# Takes a sentence and a language's code.
Translate = Callable[[str, str], str]

NOT_DONE = gettext_noop("That was not done.")
NOT_YET = gettext_noop("That has not been done yet.")
IN_DOUBT = gettext_noop(
    "That may or may not have gone through. Someone needs to check before it is tried again."
)
A_PROBLEM = gettext_noop("The service answered with a problem.")
IN_PART = gettext_noop("Not all of that was done.")
NO_ANSWER = gettext_noop("I have changed nothing, and I have no answer that I am sure of.")
NO_MORE = gettext_noop("I have done only what is shown above.")
ASKED_STAFF = gettext_noop("I have passed this on to staff.")
NEEDED = gettext_noop("I need to know more before I can do that:")
# The model is made to write this itself, so it is needed in the languages that it speaks.
NOTHING_CHANGED = {"en": "I have not done that yet.", "ru": "Я пока этого не сделал."}
ENDINGS = {
    **dict.fromkeys(["failed", "invalid", "denied", "rejected", "expired", "cancelled"], NOT_DONE),
    **dict.fromkeys(["waiting", "queued", "running"], NOT_YET),
    "done": A_PROBLEM,
}
LONGEST_ERROR = 600


def of_setbacks(record: Record, translate: Translate) -> str:
    lines = []
    for call in record.setbacks:
        ending = ENDINGS.get(call.status, IN_DOUBT)
        ending = IN_PART if ending == NOT_DONE and record.changes_made else ending
        error = as_text(as_object(parse(call.result)).get("error"))[:LONGEST_ERROR]
        lines.append(" ".join(translate(one, record.language) for one in (ending, error) if one))
    return "\n\n".join(dict.fromkeys(lines))


def in_place_of_an_answer(record: Record, missing: Sequence[str], translate: Translate) -> str:
    """`missing` names the arguments that a call lacked."""
    if missing and not record.setbacks:
        return f"{translate(NEEDED, record.language)} {', '.join(missing).replace('_', ' ')}."
    if record.setbacks:
        return of_setbacks(record, translate)
    return translate(NO_MORE if record.changes_made else NO_ANSWER, record.language)
