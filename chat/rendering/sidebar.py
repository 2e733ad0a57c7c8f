"""The list of a user's conversations, or of those that a search finds."""

import re
from itertools import islice
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import OuterRef, Q, Subquery

from audit.lib import sql
from chat.actions import conversations
from chat.calls import citations
from chat.rendering import card_search
from tools_admin.models import User

CONVERSATIONS_A_PAGE = 40
CONTEXT = 30


class Entry(NamedTuple):
    pk: UUID
    title: str
    is_unread: bool
    excerpt: tuple[str, str, str] | None


def listed(user: User, query: str = "", page: int = 0) -> dict[str, Any]:
    patterns, start = conversations.patterns_for(query), page * CONVERSATIONS_A_PAGE
    rows = found(user, query, start) if patterns else latest(user, start)
    return {
        "past": [
            Entry(UUID(str(key)), title, is_unread, excerpt(said, patterns))
            for key, title, is_unread, said in rows[:CONVERSATIONS_A_PAGE]
        ],
        "query": query.strip(),
        "next_page": len(rows) > CONVERSATIONS_A_PAGE and page + 1,
    }


def latest(user: User, start: int) -> list[Any]:
    query = """
        SELECT id, title, is_unread, '' FROM chat_conversation
        WHERE user_id = %s AND NOT is_deleted AND title != ''
        ORDER BY active_at DESC LIMIT %s OFFSET %s
    """
    return sql.rows(query, user.pk, CONVERSATIONS_A_PAGE + 1, start)


def found(user: User, query: str, start: int) -> list[Any]:
    patterns, end = conversations.patterns_for(query), start + CONVERSATIONS_A_PAGE + 1
    first = conversations.saying(patterns).filter(conversation=OuterRef("pk")).values("text")[:1]
    in_title = Q(*(Q(title__regex=pattern) for pattern in patterns))
    own = user.conversations.filter(is_deleted=False).exclude(title="").order_by("-active_at", "pk")
    matching = own.annotate(said=Subquery(first)).filter(in_title | Q(said__isnull=False))
    rows = list(matching.values_list("pk", "said", "active_at")[:end])
    said = {key: text for key, text, _ in rows}
    # Cards matter only in the other conversations that could still be on this page.
    others = own.exclude(pk__in=said)
    others = others.filter(active_at__gte=rows[-1][2]) if len(rows) == end else others
    said.update(islice(card_search.matches(others, query), end))
    page = own.filter(pk__in=said).values_list("pk", "title", "is_unread")[start:end]
    return [(*row, said[row[0]]) for row in page]


def excerpt(text: str | None, patterns: list[str]) -> tuple[str, str, str] | None:
    """The first word sought, with what stands before and after it."""
    text = text and citations.numbered(text, [])
    if not (text and (match := re.search(patterns[0], text))):
        return None
    start = max(match.start() - CONTEXT // 2, 0)
    return (
        "…" * bool(start) + text[start : match.start()],
        match[0],
        text[match.end() :][: CONTEXT * 2],
    )
