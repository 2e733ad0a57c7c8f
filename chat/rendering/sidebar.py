"""The list of a user's conversations, or of those that a search finds."""

import re
from typing import Any

from django.db.models import OuterRef, Q, Subquery

from chat.actions import conversations
from tools_admin.models import User

CONVERSATIONS_A_PAGE = 40
CONTEXT = 30


def listed(user: User, query: str = "", page: int = 0) -> dict[str, Any]:
    found = conversations.conversations_of(user).only("user", "title", "is_unread")
    if patterns := conversations.patterns_for(query):
        first = (
            conversations.saying(patterns).filter(conversation=OuterRef("pk")).values("text")[:1]
        )
        in_title = Q(*(Q(title__regex=pattern) for pattern in patterns))
        found = found.annotate(said=Subquery(first)).filter(in_title | Q(said__isnull=False))
    start = page * CONVERSATIONS_A_PAGE
    rows = list(found[start : start + CONVERSATIONS_A_PAGE + 1])
    return {
        "past": [
            (one, excerpt(getattr(one, "said", ""), patterns))
            for one in rows[:CONVERSATIONS_A_PAGE]
        ],
        "query": query.strip(),
        "next_page": len(rows) > CONVERSATIONS_A_PAGE and page + 1,
    }


def excerpt(text: str | None, patterns: list[str]) -> tuple[str, str, str] | None:
    """The first word sought, with what stands before and after it."""
    if not (text and (found := re.search(patterns[0], text))):
        return None
    start = max(found.start() - CONTEXT // 2, 0)
    return (
        "…" * bool(start) + text[start : found.start()],
        found[0],
        text[found.end() :][: CONTEXT * 2],
    )
