"""Arguments that have nothing to do with what the model was told.

A larger model may rightly compose a value. A small one fills each gap with an example. An
argument that has a look-up is left to the engine, which can find the real value.
"""

import re
from dataclasses import replace
from datetime import date, timedelta
from decimal import Decimal
from typing import Any

from chat.llm.builtin.checks import facts
from chat.llm.builtin.checks.record import CODE, CYRILLIC, Record
from chat.llm.lenient_json import as_object, dump, parse
from chat.llm.protocol import ASK_FOR_A_PERSON, ToolCall, ToolSpec

STEM, LONGEST_QUERY = 4, 200
DATE_OR_TIME = re.compile(r"\d{4}-\d\d-\d\d|\d\d?:\d\d")
# With one of these from the user, any number or date may have been worked out.
A_QUANTITY = re.compile(
    r"(?<![\w#-])\d|day|week|month|year|hour|morrow|night|noon|morning|evening|teen\b"
    r"|\b(?:two|three|four|five|six|seven|eight|nine|ten\b|eleven|twe|thir|forty|fift|hundred"
    r"|thousand|half|dozen|couple|double|first|second|now\b"
    r"|дв[аеоу]|тр[иеёо]|четыр|пят|шест|сем[ьие]|восем|восьм|девя|десят|сорок|сто\b|тысяч|пол[оучт]"
    r"|пар[ауы]\b|перв|втор|сред[ау]|четверг|суббот|воскресен|понедел|недел|месяц|год|час|д[её]нь"
    r"|сегодня|сейчас|(?:после)?завтра|вчера|утр|вечер)|дцат"
)

NOW = re.compile(r"\b(?:today|tonight|now|immediately|сегодня|сейчас|немедленно)")
TODAY = re.compile(r"Today is \w+, (\d{4}-\d\d-\d\d)\.")
A_DAY = re.compile(
    r"morrow|day\b|next|завтра|понедел|вторн|сред[аыу]|четверг|пятниц|суббот|воскрес"
)
ONE = re.compile(r"\b(?:1|one|single|with|plus|од[ин]\w+|со?)\b")


def examined(call: ToolCall, record: Record) -> tuple[ToolCall, list[str]]:
    """The call without the optional arguments that are made up, and the required ones that are."""
    tool, arguments = record.tools.get(call.name), as_object(parse(call.arguments))
    is_translated = record.language == "ru" and not CYRILLIC.search(dump(arguments))
    # The passages would be in the wrong language. A message that is only a file has no words.
    if tool and tool.is_search and is_translated and record.messages[-1].strip():
        return replace(call, arguments=dump({"query": record.messages[-1][:LONGEST_QUERY]})), []
    if not tool or tool.is_search or call.name == ASK_FOR_A_PERSON:
        return call, []
    schemas = as_object(tool.parameters.get("properties"))
    free = {n: one for n, one in arguments.items() if not is_a_choice(as_object(schemas.get(n)))}
    made_up = [
        name
        for name, value in free.items()
        if is_made_up(value, [v for n, v in free.items() if n != name], record)
        or is_from_an_example(value, tool, record)
    ]
    if any(name in tool.looked_up for name in made_up):
        return call, []
    required = tool.parameters.get("required", ())
    missing = [name for name in made_up if name in required]
    made_up += [n for n, value in free.items() if n not in required and is_a_filler(value, record)]
    kept = {name: value for name, value in arguments.items() if name not in made_up}
    return (replace(call, arguments=dump(kept)) if made_up else call), missing


def is_a_choice(schema: dict[str, Any]) -> bool:
    branches = [schema, *map(as_object, schema.get("anyOf", ()))]
    return any(branch.keys() & {"enum", "const", "$ref"} for branch in branches)


def is_a_filler(value: Any, record: Record) -> bool:
    """A 1, today or tomorrow that the user did not speak of. It fills optional arguments so."""
    said = "".join(record.messages[-2:]).lower()
    if type(value) is int and value == 1:
        return not ONE.search(said)
    today = TODAY.search(record.request.instructions)
    if not today or str(value) in record.told:
        return False
    tomorrow = date.fromisoformat(today[1]) + timedelta(days=1)
    if value == str(tomorrow):
        return not (A_DAY.search(said) or re.search(rf"(?<![\w-])0?{tomorrow.day}(?!\d)", said))
    return value == today[1] and not NOW.search(said)


def is_from_an_example(value: Any, tool: ToolSpec, record: Record) -> bool:
    """Several words of one. A single word may be the translation of what the user said."""
    text = str(value).strip().lower()
    return (
        " " in text and text in "\n".join(tool.examples).lower() and text not in record.told.lower()
    )


def is_made_up(value: Any, others: list[Any], record: Record) -> bool:
    """A number that the call's `others` have taken is no sign that this one was given."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return False
    text, told = str(value).strip().lower(), record.told.lower()
    taken = {str(one).lower() for one in others}
    said = CODE.sub(
        lambda one: "" if one[0] in taken else one[0], "\n".join(record.messages).lower()
    )
    has_quantity = bool(A_QUANTITY.search(said))
    if not isinstance(value, str):
        known = facts.numbers_in(record.told)
        return not (has_quantity or value in (0, 1) or abs(Decimal(text)) in known)
    if DATE_OR_TIME.match(text):
        return not (has_quantity or DATE_OR_TIME.search(told))
    if text and re.search(rf"(?<!\w){re.escape(text)}(?!\w)", record.given.lower()):
        return False
    if record.language == "ru" and not (CYRILLIC.search(text) or re.search(r"[\d@]", text)):
        return not text  # It may be a translation.
    parts = re.findall(r"\d+|[^\W\d_]{3,}", text)
    stems = [rf"(?<!\d){part}(?!\d)" if part.isdigit() else rf"\b{part[:STEM]}" for part in parts]
    return not text or (bool(stems) and not re.search("|".join(stems), told))
