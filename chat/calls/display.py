"""Tools and their calls as the person who is chatting reads them, in that person's language."""

import re
from collections.abc import Iterator
from itertools import count
from typing import Any, NamedTuple

from django.utils.text import Truncator
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from audit.lib.text import as_text
from chat.calls import citations, files, results
from chat.models import Call, Decision, in_words
from chat.toolset import ask_for_a_person, read_more
from tools_admin import error_texts
from tools_admin.access import policy
from tools_admin.definitions.tool_and_agent import (
    FIND_TOOLS,
    READ_MORE,
    AgentDefinition,
    Definition,
    Labels,
)
from tools_admin.lib import languages

LONGEST_VALUE = 40
MOST_RESULT_ROWS = 100
LONGEST_RESULT_TEXT = 1000
# For a tool with no labels and an English name.
PAST_TENSE = {
    **dict.fromkeys(["get", "find", "fetch", "lookup", "retrieve", "show"], "Looked up"),
    **{verb: verb.title() + "ed" for verb in ["add", "book", "check", "list", "refund", "search"]},
    **{
        verb: verb.title() + "d"
        for verb in ["change", "close", "create", "delete", "remove", "update"]
    },
    **{"cancel": "Cancelled", "email": "Emailed", "read": "Read", "send": "Sent", "set": "Set"},
}
WHY_CANCELLED = {
    results.WROTE_AGAIN: gettext_lazy(
        "It was not done, because you sent a new message while it waited. You can ask again."
    ),
    results.EDITED: gettext_lazy("It was not done, because you edited your message."),
}
WHY_NOT = {
    "expired": gettext_lazy("Nobody decided in time, so it was not done. You can ask again."),
    "cancelled": gettext_lazy("It was not done."),
    "unknown": gettext_lazy(
        "It is not known whether this went through. Staff are checking, and you will be told here."
    ),
    "invalid": gettext_lazy("These details did not fit the tool, so nothing was done."),
}
DECLINED_BY = {
    "user": gettext_lazy("You declined this."),
    "staff": gettext_lazy("Staff declined this."),
}


class Row(NamedTuple):
    """A labelled value, or with `rows`, a group of them. A list's items have no label."""

    key: str
    label: str
    value: str = ""
    rows: tuple["Row", ...] = ()


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else Truncator(text[: 2 * length]).chars(length)


def labels_of(definition: Definition | None) -> Labels:
    every = definition.labels if definition else {}
    return languages.closest(every) or every.get("en") or next(iter(every.values()), Labels())


def agent_title(agent: AgentDefinition) -> str:
    return languages.closest(agent.translated("title")) or agent.title or in_words(agent.name)


def starters(agent: AgentDefinition) -> list[str]:
    return languages.closest(agent.translated("starters")) or agent.starters


def definition_of(call: Call) -> Definition | None:
    return call.version.definition if call.version else None


def title(definition: Definition) -> str:
    return labels_of(definition).title or in_words(definition.name)


def about(definition: Definition) -> str:
    first_sentence = re.split(r"(?<=[.!?])\s|\n", definition.description.strip())[0]
    return labels_of(definition).about or Truncator(first_sentence).chars(200)


def who_decides(definition: Definition) -> str:
    """Rules go by the arguments, so a tool that has any can go more than one way."""
    rulings = {policy.BY_EFFECT[definition.effect], *(rule.then for rule in definition.rules)}
    rulings.discard("deny")
    with_staff = {one for one in rulings if "staff" in one}
    if with_staff:
        return _("Staff approve") if with_staff == rulings else _("May need approval")
    return _("You confirm") if "user" in rulings else ""


def title_of_call(call: Call) -> str:
    if definition := definition_of(call):
        return title(definition)
    own = {READ_MORE: _("Read more of a result"), FIND_TOOLS: _("Find the right tool")}
    own[ask_for_a_person.DEFINITION.name] = _("Ask for a person")
    return own.get(call.name, call.title)


def label(call: Call) -> str:
    gist = gist_of(files.with_names(call))
    return f"{title_of_call(call)} ({gist})" if gist else title_of_call(call)


def gist_of(arguments: dict[str, Any]) -> str:
    """Enough of the arguments to tell a call from another of the same tool."""
    values = list(arguments.values())[:3]
    return ", ".join(shortened(as_text(value)[:41], 40) for value in values)


def argument_words(definition: Definition | None) -> dict[str, str]:
    return (definition.original_names if definition else {}) | labels_of(definition).words


def argument_label(call: Call, name: str) -> str:
    return argument_words(definition_of(call)).get(name) or in_words(name)


def argument_name(call: Call, name: str) -> str:
    """For staff, who are shown what is sent and not the wording that users get."""
    definition = definition_of(call)
    return in_words(definition.original_names.get(name, name) if definition else name)


def past_tense(name: str) -> str:
    """Empty unless the reader's language and the name's first word are English."""
    verb, *rest = re.sub(r"(?<=[a-z])(?=[A-Z])|[_-]", " ", name).lower().split() or [""]
    is_english = languages.base_of(languages.current()) == "en"
    return " ".join([PAST_TENSE[verb], *rest]) if is_english and verb in PAST_TENSE else ""


def phrase(call: Call) -> str:
    """The past tense is only for what was done."""
    if not (definition := definition_of(call)):
        return title_of_call(call)
    labels = labels_of(definition)
    values = {row.key: shortened(row.value, LONGEST_VALUE) for row in argument_rows(call)}
    gist = ", ".join(filter(None, list(values.values())[:3]))
    if call.status == "done" and labels.done:
        return re.sub(r"\{([^{}]+)\}", lambda found: values.get(found[1]) or "…", labels.done)
    if call.status == "done" and not labels.title and (done := past_tense(call.name)):
        return f"{done} {gist}".strip()
    return f"{title(definition)}: {gist}" if gist else title(definition)


def why_not(call: Call) -> str:
    """What became of a call that was not done. The stored words are English, for the model."""
    if call.status == "rejected":
        last = next(reversed(rejections(call)), None)
        who = DECLINED_BY["user" if last and last.role == "user" else "staff"]
        return f"{who} {last.comment if last else ''}".strip()
    if call.status == "denied" and not (call.version or call.is_read):
        return _("The assistant has no such tool.")
    return explained(call.status, call.error)


def rejections(call: Call) -> list[Decision]:
    """Picked here and not by a query, so that those of many calls can be fetched together."""
    return [one for one in call.decisions.all() if not one.approved]


def explained(status: str, error: str) -> str:
    if status == "cancelled" and error in WHY_CANCELLED:
        return str(WHY_CANCELLED[error])
    if status in {"denied", "failed"}:
        return error_texts.translated(error)
    return str(WHY_NOT.get(status, ""))


def plain(value: Any) -> str:
    if isinstance(value, bool):
        return _("Yes") if value else _("No")
    return "—" if value in (None, "", [], {}) else as_text(value)


def the_rest(*, is_of_a_list: bool) -> Row:
    return Row("", "", "…") if is_of_a_list else Row("", "…")


def rows_of(
    value: Any, schema: Any, words: dict[str, str], counter: Iterator[int] | None
) -> tuple[Row, ...]:
    """With a `counter`, a result is cut short. What is being confirmed never is."""
    schema = schema if isinstance(schema, dict) else {}
    rows = []
    for key, item in value.items() if isinstance(value, dict) else enumerate(value, 1):
        if counter and next(counter) >= MOST_RESULT_ROWS:
            rows.append(the_rest(is_of_a_list=isinstance(value, list)))
            break
        part = (
            schema.get("properties", {}).get(key)
            if isinstance(value, dict)
            else schema.get("items")
        )
        name = words.get(key) or in_words(key) if isinstance(key, str) else ""
        if item and isinstance(item, dict | list):
            rows.append(Row(str(key), name, rows=rows_of(item, part, words, counter)))
        elif counter:
            text = shortened(plain(item), LONGEST_RESULT_TEXT)
            rows.append(Row(str(key), name, words.get(text) or text))
        else:
            is_choice = isinstance(part, dict) and "enum" in part and isinstance(item, str)
            rows.append(Row(str(key), name, (is_choice and words.get(item)) or plain(item)))
    return tuple(rows)


def argument_rows(call: Call) -> tuple[Row, ...]:
    definition = definition_of(call)
    return rows_of(
        files.with_names(call),
        definition and definition.parameters,
        argument_words(definition),
        None,
    )


def argument_value(call: Call, name: str, value: Any) -> str:
    words = argument_words(call.definition)
    [row] = rows_of(files.with_names(call, {name: value}), call.definition.parameters, words, None)
    return row.value or plain(value)


def shown_result(call: Call) -> Any:
    """A done call's result, or its first page, without what is only for the model."""
    if ask_for_a_person.was_called(call):
        return _("Staff have been asked.")
    if citations.is_a_search(call):
        passages = citations.passages_of(call)
        shown = [{key: part for key, part in one.items() if key != "cite"} for one in passages]
        return shown or _("No passage fits that.")
    value = results.value_of(call)
    value = value["result"] if read_more.is_page(value) else value
    if value == {"note": results.TOOK_EFFECT}:
        return _(results.TOOK_EFFECT)
    stored = call.later_result or call.result
    has_files = results.DOWNLOAD in stored or results.NOT_KEPT in stored
    return without_file_facts(value) if has_files else value


def without_file_facts(value: Any) -> Any:
    return results.with_parts_changed(value, file_in_words)


def file_in_words(part: dict[str, Any]) -> Any:
    """A returned file's name in place of its facts, and why if it was not kept. Else None."""
    if results.DOWNLOAD in part:
        return part.get("name")
    if part.keys() == {"name", "note"} and str(part["note"]).startswith(results.NOT_KEPT):
        why = error_texts.translated(part["note"].removeprefix(results.NOT_KEPT).strip())
        return _("The file %(name)s was not kept. %(why)s") % {"name": part["name"], "why": why}
    return None


def rows_of_result(call: Call, shown: Any, counter: Iterator[int] | None) -> tuple[Row, ...]:
    value = shown if isinstance(shown, dict | list) else {_("Result"): shown}
    return rows_of(value, None, labels_of(definition_of(call)).words, counter)


def result_rows(call: Call) -> tuple[Row, ...]:
    rows = rows_of_result(call, shown_result(call), count())
    if rows and rows[-1].key and read_more.has_more(call.later_result or call.result):
        return (*rows, the_rest(is_of_a_list=not rows[-1].label))
    return rows
