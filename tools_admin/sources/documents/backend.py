"""A source that is the site's own documents, and whose tool searches them."""

from typing import Any

from django.db.models import Q
from django.utils.translation import gettext, gettext_lazy

from tools_admin import search
from tools_admin.definitions import document_search, schemas
from tools_admin.definitions.connection import Connection
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.exceptions import CatalogError
from tools_admin.models import DocumentPart, Passage, Source
from tools_admin.sources import answers
from tools_admin.sources.base import Call, Kind

MOST_PASSAGES = 5
HOW_TO_CITE = (
    "Answer from these passages. After each sentence that uses one, copy its cite exactly, like "
    "this: Your sentence. %s If they do not answer the question, say so, and cite nothing."
)
NOTHING_FOUND = "Nothing was found. Try once with other words, or say that you do not know."


class Documents(Kind):
    name, label = "documents", gettext_lazy("Documents")
    page = "documents"

    def run(self, asked: Call) -> tuple[Any, bool]:
        passages, _ = find(asked.source, asked.arguments["query"], asked.context.user.username)
        note = HOW_TO_CITE % passages[0]["cite"] if passages else NOTHING_FOUND
        return answers.passed_on({"passages": passages, "note": note}, asked.definition.keep)

    def own_tool(self, source: str) -> Definition:
        return document_search.for_source(source)

    def check(self, definition: Definition) -> None:
        if not (document_search.is_search(definition) and definition.is_read):
            raise CatalogError(
                gettext("a search of documents has effect: read and target: {search: documents}")
            )
        query = definition.offered_parameters["properties"].get("query", {})
        is_required = "query" in definition.parameters.get("required", [])
        if definition.argument_names != ["query"] or not (
            is_required and schemas.types_of(query) == {"string"}
        ):
            raise CatalogError(
                gettext("parameters: a search of documents takes one required string, query")
            )

    def check_connection(self, connection: Connection) -> None:
        for key in connection.model_dump(exclude_defaults=True, exclude={"kind"}):
            raise CatalogError(gettext("%s: a source of documents has only a name") % key)


def find(source: Source, query: str, user: str) -> tuple[list[dict[str, Any]], str]:
    """The best passages as the model gets them, and for administrators, what went wrong."""
    parts = DocumentPart.objects.filter(Q(is_pending=True) | Q(document=None), source=source)
    found = search.search(source, query, MOST_PASSAGES, user, parts.values_list("pk", flat=True))
    return [shown(source, one) for one in found.passages], found.problem


def shown(source: Source, passage: Passage) -> dict[str, Any]:
    place = {"document": passage.title, "heading": passage.heading, "page": passage.page}
    content = {key: value for key, value in place.items() if value} | {"text": passage.text}
    return {"cite": document_search.mark_of(source.pk, content), **content}
