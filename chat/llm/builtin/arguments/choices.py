"""Values that are picked from the schema, not copied: enum members and booleans."""

import math
import re
from typing import Any

from chat.llm.builtin.arguments.fill_prompt import NOT_SAID, spelled
from chat.llm.builtin.arguments.parameters import Parameter
from chat.llm.builtin.runtime.engine import Engine, Prompt
from chat.llm.builtin.words import FILLER, WORD, label, stem, stems, words
from chat.llm.protocol import ToolSpec

MOST_OPTIONS = 30
# A member that is only hinted at ("lunch" for "meals") needs the model's favour, a word close to
# it in meaning, or some of each. Unrelated words reach a similarity of about 0.4.
SIMILARITY_WEIGHT = 15.0
CHANCE_SIMILARITY = 0.4
CURRENCIES = {"$": " USD ", "€": " EUR ", "£": " GBP "}
NEGATION = r"(?:\b(?:no|not|without|except|exclud\w+|non|disable|off)|n['’]t)\b"
OPENING_VERB = re.compile(r"\W*(?:(?:please|can|could|you|i|want|need|to) )*(\w+)", re.IGNORECASE)


def named_choices(parameter: Parameter, text: str) -> list[Any]:
    """The members of an enum that the text spells out. "very high" hides "high"."""
    text = text.translate(str.maketrans(CURRENCIES))
    # The verb in "Check my balance" does not name the checking account.
    verb = OPENING_VERB.match(text) if len(text.split()) > 2 else None
    said, said_stems = set(words(text)), {stem(w) for w in words(text[verb.end() if verb else 0 :])}
    named = []
    for member in parameter.choices:
        wanted = [word for word in words(str(member)) if word not in FILLER] or words(str(member))
        if len(str(member)) == 1:  # Size "A" is not the article.
            is_said = str(member) in WORD.findall(text)
        else:
            is_said = bool(wanted) and all(w in said or stem(w) in said_stems for w in wanted)
        if is_said:
            named.append((member, set(wanted)))
    return [member for member, wanted in named if not any(wanted < other for _, other in named)]


def hinted_choice(
    engine: Engine, prompt: Prompt, tool: ToolSpec, parameter: Parameter, text: str
) -> Any:
    """The member of an enum that the text implies without naming it, or None."""
    ignored = stems(f"{tool.name} {parameter.name}")
    hints = [w for w in dict.fromkeys(words(text)) if w.isalpha() and stems(w) - ignored][:20]
    if not hints:
        return None
    members = parameter.choices[:MOST_OPTIONS]
    *chances, absent = engine.rank(prompt, [*map(spelled, members), NOT_SAID])
    scores = []
    for member, chance in zip(members, chances, strict=True):
        name = label(str(member))
        closest = max(engine.similarity(hint, name) for hint in [*hints, " ".join(hints)])
        if any(len(hint) > 3 and name.startswith(hint) for hint in hints[1:]):  # "prod"
            closest = max(closest, 0.6)
        support = SIMILARITY_WEIGHT * (closest - CHANCE_SIMILARITY)
        scores.append(math.log(chance / absent) + max(support, -0.3))
    # A wrong guess costs least in a look-up, and leaving a value out costs least if it is optional.
    needed = 1.0 if not parameter.is_required else -1.0 if tool.is_read else -0.5
    return members[scores.index(max(scores))] if max(scores) > needed else None


def mentioned_flag(engine: Engine, tool: ToolSpec, parameter: Parameter, text: str) -> bool | None:
    """True if the text brings the flag up, and False if it does so after a negation."""
    ignored = stems(f"{tool.name} include only show")
    name = " ".join(word for word in words(parameter.name) if stems(word) - ignored)
    own = stems(name) or stems(parameter.description) - ignored
    for match in WORD.finditer(text):
        said = stems(match[0]) - ignored
        if said & own or (said and name and engine.similarity(match[0], name) > 0.65):
            before, after = text[: match.start()], text[match.end() :]
            is_negated = re.search(rf"{NEGATION}(?:\W+\w+){{0,3}}\W*$", before, re.IGNORECASE)
            return not is_negated and not after.startswith(" off")
    return None
