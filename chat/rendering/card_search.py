"""Finding a user's conversations by what their tool cards say.

The database narrows the calls down, and each is then drawn as its user sees it. So what a call
holds but does not show, such as a bound value or advice for the model, is never found.
"""

import html
import re
from collections import defaultdict
from collections.abc import Iterator
from uuid import UUID

from django.db.models import Exists, F, OuterRef, Q, QuerySet, TextField, Value
from django.db.models.functions import Concat

from chat.actions.conversations import patterns_for, words_of
from chat.calls import display
from chat.models import OPEN_CALL, Call, CallStatus, Conversation, Decision
from chat.rendering.fragments import fragment
from chat.rendering.sources import TAG
from chat.rendering.timeline import with_decisions
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.models import ToolVersion

CALLS_AT_ONCE = 50
STORED = ["name", "arguments", "result", "later_result", "comments"]
# These are few, and say much that is in none of their columns.
ALWAYS_DRAWN = ~Q(status=CallStatus.DONE) & (
    Q(status__in=OPEN_CALL)
    | Q(version=None)
    | Q(made_by__isnull=False)
    | Q(conversation__has_attachments=True)
    | ~Q(comments=[], fingerprint=F("asked_fingerprint"))
    | Exists(Decision.objects.filter(call=OuterRef("pk"), role="user").exclude(comment=""))
)
LETTERS = re.compile(r"[^\W_]+")


def matches(among: QuerySet[Conversation], query: str) -> Iterator[tuple[UUID, str]]:
    """Each conversation with a card that has all the words, latest first, and that card's text."""
    patterns, found = patterns_for(query), set()
    likely = candidates(among, query).order_by(
        "-conversation__active_at", "conversation_id", "message_id"
    )
    keys = list(likely.values_list("pk", "conversation"))
    for start in range(0, len(keys), CALLS_AT_ONCE):
        wanted = [key for key, owner in keys[start : start + CALLS_AT_ONCE] if owner not in found]
        calls = Call.objects.prefetch_related("version").in_bulk(wanted)
        for call in with_decisions(filter(None, map(calls.get, wanted))):
            if call.conversation_id in found:
                continue
            text = text_of(call)
            if all(re.search(pattern, text) for pattern in patterns):
                found.add(call.conversation_id)
                yield call.conversation_id, text


def text_of(call: Call) -> str:
    return " ".join(html.unescape(TAG.sub(" ", fragment("call", call=call))).split())


def candidates(among: QuerySet[Conversation], query: str) -> QuerySet[Call]:
    shown = Call.objects.filter(conversation__in=among, message__superseded_at=None)
    # JSON escapes some punctuation, so only a word's longest run of letters is sought in it.
    runs = [max(LETTERS.findall(word), key=len, default="") for word in words_of(query)]
    if not (patterns := patterns_for(" ".join(runs))):
        return shown.none()  # Every card would have to be drawn.
    versions = ToolVersion.objects.filter(pk__in=shown.values("version"))
    definitions, endings = {one.pk: one.definition for one in versions}, endings_of(shown)
    may_match = Q(*(may_show(pattern, definitions, endings) for pattern in patterns))
    parts = [part for name in STORED for part in (name, Value(" "))]
    joined = shown.alias(stored=Concat(*parts, output_field=TextField()))
    return joined.filter(ALWAYS_DRAWN | may_match)


def endings_of(calls: QuerySet[Call]) -> dict[str, str]:
    """By each status in which some have ended undone, all that their cards say in our words."""
    ended = calls.exclude(status__in=[CallStatus.DONE, *OPEN_CALL]).order_by()
    said: dict[str, set[str]] = defaultdict(set)
    for status, error in ended.values_list("status", "error").distinct():
        why = display.explained(status, error)
        said[status].add("" if why == error else why)
    said[CallStatus.REJECTED].update(map(str, display.DECLINED_BY.values()))
    in_any = [display.plain(True), display.plain(False)]
    return {
        status: " ".join([str(CallStatus(status).label), *in_any, *words])
        for status, words in said.items()
    }


def may_show(pattern: str, definitions: dict[int, Definition], endings: dict[str, str]) -> Q:
    """A word may be stored, or be in a title, an ending, or the label of something stored."""
    labelled = {
        re.escape(name)
        for one in definitions.values()
        for name, label in display.argument_words(one).items()
        if re.search(pattern, label)
    }
    titled = [key for key, one in definitions.items() if re.search(pattern, headings(one))]
    ended = [status for status, words in endings.items() if re.search(pattern, words)]
    is_stored = Q(stored__regex="|".join([pattern, *labelled]))
    return Q(version__in=titled) | Q(status__in=ended) | is_stored


def headings(definition: Definition) -> str:
    done = display.labels_of(definition).done or display.past_tense(definition.name)
    return f"{display.title(definition)} {done}"
