"""The tool that a source of documents brings, and the marks by which a model cites its results."""

from typing import Any

from django.utils import translation
from django.utils.translation import gettext as _

from tools_admin.definitions import names
from tools_admin.definitions.tool_and_agent import Definition, Labels, digest

TARGET = {"search": "documents"}
MARK_PREFIX, MARK_DIGITS = "doc:", 5
QUERY: dict[str, Any] = {
    "type": "string",
    "minLength": 1,
    "maxLength": 1000,
    "description": "What to find out: a short question or a few words, such as: return a gift.",
}


def for_source(source: str) -> Definition:
    """It is untrusted, since few people read every page that they load, or its hidden text."""
    return Definition(
        name=names.legal(f"search_{source}", "tool"),
        source=source,
        description=(
            f"Searches the documents in “{source}”, and returns the passages that fit best.\n\n"
            "Use it for questions that written guides, terms or policies may answer, and cite the "
            "passages as the result says. Not for a person's own records, and it changes nothing."
        ),
        labels={code: labels_in(code) for code in ["en", "ru"]},
        effect="read",
        untrusted=True,
        parameters={"type": "object", "properties": {"query": QUERY}, "required": ["query"]},
        target=TARGET,
    )


def labels_in(language: str) -> Labels:
    with translation.override(language):
        return Labels(
            title=_("Search the documents"),
            done=_("Searched the documents for “{query}”"),
            about=_("Finds the passages that answer a question."),
            words={
                "query": _("Question"),
                "document": _("Document"),
                "heading": _("Heading"),
                "page": _("Page"),
                "text": _("Text"),
            },
        )


def is_search(definition: Definition) -> bool:
    return definition.target == TARGET


def mark_of(source: int, passage: dict[str, Any]) -> str:
    """It follows from the passage alone, so searches need no counter between them.

    Unlike a small number, a mark that a model makes up is unlikely to be a real one.
    """
    return f"[{MARK_PREFIX}{digest([source, passage])[:MARK_DIGITS]}]"
