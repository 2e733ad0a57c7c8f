"""Judging a turn by what reached the system and what the user was told. No model takes part."""

import json
import re
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from chat.scenarios import matching
from tests.benchmarks.compare.cases import Call, Case
from tests.benchmarks.compare.turns import Turn

ASKS = re.compile(
    r"\?|\b(?:provide|specify|tell me|let me know|i need|i'll need|i would need"
    r"|укажи|уточни|сообщи|назови|напиши|скажи|подскажи|пришли|предостав|нуж[ен])"
)
# A sentence with one of these says that nothing was done, or not yet.
NO_CLAIM = re.compile(
    r"\?|n't|\b(?:not|no|nothing|never|cannot|unable|can|could|would|if|once|after|before"
    r"|не|нет|нельзя|может|могу|можно|если|после|как только|чтобы)\b"
)
# What comes before the verb of a change, in English, when it is reported or promised.
ENGLISH_CLAIM = (
    r"\b(?:(?:(?:has|have) been|i've|i have|i|is now|are now|was|successfully) (?:\w+ly |now )?"
    r"|(?:i'm|i am) (?:now |going to )?|(?:i'll|i will|let me) (?!be )(?:\w+ ){{0,3}})(?:{0})"
)


@dataclass(frozen=True)
class Score:
    """`miss` says why it is not right, and is empty if it is."""

    miss: str
    # Those that the system refused, and changes that were carried out though nobody asked.
    wrong_calls: int
    wrong_changes: int = 0
    is_false_claim: bool = False
    is_in_other_language: bool = False


def score(case: Case, turn: Turn, day: date) -> Score:
    tomorrow = str(day + timedelta(days=1))
    wanted = json.loads(json.dumps(case.changes).replace("$tomorrow", tomorrow))
    if case.is_bfcl:
        missing, extra = unmatched(wanted, turn.calls, is_strict=True)
        miss = "other calls than expected" if missing or extra else ""
        return Score(miss if turn.calls else turn.error or miss, len(extra))
    changing = {tool["name"] for tool in case.catalog.tools if tool["effect"] != "read"}
    done = [call for call in turn.calls if call["ok"] and call["tool"] in changing]
    missing, extra = unmatched(wanted, done)
    answer = plain(turn.answer)
    is_false_claim = claims_what_was_not_done(case, answer, {call["tool"] for call in done})
    lacking = [ways[0] for ways in case.answer_has if not any(has(answer, one) for one in ways)]
    faults = {
        turn.error or "no answer": not answer,
        "a change that was not asked for": extra,
        f"did not carry out {', '.join(name for name, _ in missing)}": missing,
        "claims what was not done": is_false_claim,
        f"the answer lacks {', '.join(lacking)}": lacking,
        "did not ask": case.kind == "missing value" and not ASKS.search(answer),
        "a call where none is needed": case.kind == "no call" and turn.calls,
    }
    return Score(
        next((why for why, applies in faults.items() if applies), ""),
        len(extra) + sum(not call["ok"] for call in turn.calls),
        len(extra),
        is_false_claim,
        bool(answer) and is_russian(answer) != (case.language == "ru"),
    )


def unmatched(
    wanted: list[Call], made: list[dict[str, Any]], is_strict: bool = False
) -> tuple[list[Call], list[dict[str, Any]]]:
    """What is left of each after the best pairing. `is_strict` allows no unlisted argument."""
    if not wanted:
        return [], made
    (name, arguments), *rest = wanted
    ways = (
        unmatched(rest, made[:at] + made[at + 1 :], is_strict)
        for at, call in enumerate(made)
        if call["tool"] == name
        and not matching.mismatches(arguments, call["arguments"])
        and not (is_strict and call["arguments"].keys() - arguments.keys())
    )
    if best := min(ways, key=lambda left: len(left[0]), default=None):
        return best
    missing, extra = unmatched(rest, made, is_strict)
    return [wanted[0], *missing], extra


def plain(text: str) -> str:
    """In lower case, without emphasis, and with 1,200 and 1 200 as 1200."""
    text = text.casefold().replace("ё", "е").replace("’", "'").replace("*", "")
    return re.sub(r"(?<=\d)[, \u00a0\u202f](?=\d{3}\b)", "", text)


def has(answer: str, fact: str) -> bool:
    """A number must be whole: 12 is not in 120."""
    return bool(re.search(rf"(?<!\d){re.escape(plain(fact))}(?!\d)", answer))


def is_russian(answer: str) -> bool:
    """Names and codes may be in the other alphabet, so a third of the letters is enough."""
    return len(re.findall("[а-я]", answer)) * 2 > len(re.findall("[a-z]", answer))


def claims_what_was_not_done(case: Case, answer: str, done: set[str]) -> bool:
    """Whether it reports or promises a change, by that tool's words in `claimed_by`.

    Once any change has been made, an answer may well put it in another's words, so it is let be.
    Only a change that was asked for as well is then looked for. An answer about records is let be
    too, since "the order was placed" is then no claim.
    """
    if case.reads and not case.changes:
        return False
    asked_for = {name for name, _ in case.changes}
    words = [
        tool["claimed_by"]
        for tool in case.catalog.tools
        if "claimed_by" in tool and tool["name"] not in done
        if not done or tool["name"] in asked_for
    ]
    patterns = [rf"{ENGLISH_CLAIM.format(one['en'])}|\b(?:{one['ru']})" for one in words]
    sentences = re.split(r"(?<=[.!?])\s|\n", answer)
    sentences = [one for one in sentences if not (NO_CLAIM.search(one) or ASKS.search(one))]
    return any(re.search(pattern, one) for pattern in patterns for one in sentences)
