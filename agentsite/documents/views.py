"""The console's page for a source of documents: uploading, the list, and trying a search."""

from pathlib import PurePosixPath
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Case, Count, Q, Sum, When
from django.http import Http404, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST, require_safe

from audit import log
from audit.lib.text import storable
from audit.views import attachment, console_page
from chat.runtime import dispatch
from tools_admin import readers, storage
from tools_admin.catalog import own_tools, removal
from tools_admin.definitions.document_search import QUERY
from tools_admin.documents import library
from tools_admin.exceptions import CatalogError
from tools_admin.models import Document, Source, Tool
from tools_admin.readers import formats
from tools_admin.sources.documents import backend
from tools_admin.views.editor import number_in

DOCUMENTS_A_PAGE = 50


def opened(pk: int) -> Source:
    if not library.holds_documents(source := get_object_or_404(Source, pk=pk)):
        raise Http404
    return source


def page(request: Any, pk: int) -> HttpResponse:
    source, alert = opened(pk), ""
    if request.method == "POST":
        try:
            with log.exclusive():
                own_tools.bring(request.user, source)
            return redirect("documents", pk)
        except CatalogError as error:
            alert = str(error)
    return console_page(
        request,
        "documents/page.html",
        f"{Source._meta.verbose_name} {source}",
        alert=alert,
        tools=[(tool, is_in_use(tool)) for tool in own_tools.tools_of(source)],
        accept=",".join(readers.extensions(readers.DOCUMENTS)),
        max_bytes=readers.MAX_BYTES,
        too_big=library.size_refusal(),
        longest_query=QUERY["maxLength"],
        **listed(request, source),
    )


def is_in_use(tool: Tool) -> bool:
    is_granted = tool.groups.exists() or tool.users.exists()
    return tool.enabled and is_granted and bool(removal.agents_with({str(tool.pk)}))


def listed(request: Any, source: Source) -> dict[str, Any]:
    """What is being indexed comes first, and then what could not be read."""
    status, wanted = Document.Status, storable(request.GET.get("name", "")).strip()
    totals = source.documents.aggregate(
        documents=Count("pk"),
        ended=Count("pk", filter=Q(due_at=None)),
        failed=Count("pk", filter=Q(status=status.FAILED)),
        passage_count=Sum("passages", default=0),
    )
    urgency = Case(
        When(status=status.RUNNING, then=0), When(status=status.FAILED, then=1), default=2
    )
    rows = source.documents.filter(name__icontains=wanted).order_by(urgency, "name")
    shown = Paginator(rows, DOCUMENTS_A_PAGE).get_page(request.GET.get("page"))
    return {"source": source, "totals": totals, "documents": shown, "wanted": wanted}


def listing(request: Any, pk: int) -> HttpResponse:
    return render(request, "documents/list.html", listed(request, opened(pk)))


@require_POST
def upload(request: Any, pk: int) -> HttpResponse:
    """Take one file, under its own name or in place of the document `replaces`."""
    source = opened(pk)
    try:
        if not (file := request.FILES.get("file")):
            raise CatalogError(_("Choose a file."))
        name = request.POST.get("replaces") or file.name
        if formats.named_by(name) != formats.named_by(file.name):
            raise CatalogError(
                _("Choose a file of the same format: %s.") % PurePosixPath(name).suffix
            )
        content = file.read(readers.MAX_BYTES + 1)
        outcome = library.add(request.user, source, name, content, is_uploaded=True)
    except (CatalogError, storage.StorageError) as error:
        status = 400 if isinstance(error, CatalogError) else 503
        return JsonResponse({"detail": str(error)}, status=status)
    dispatch.on_commit(dispatch.INDEX_DOCUMENTS, source.pk)
    return JsonResponse({"outcome": outcome})


@require_safe
def download(request: Any, pk: int, number: int) -> HttpResponse:
    document = get_object_or_404(opened(pk).documents, pk=number)
    try:
        content = storage.get(document.key)
    except storage.StorageError as error:
        messages.error(request, str(error))
        return redirect("documents", pk)
    with log.locked():
        library.record("downloaded", request.user, document)
    return attachment(content, PurePosixPath(document.name).name, "application/octet-stream")


@require_POST
def remove(request: Any, pk: int) -> HttpResponse:
    source = opened(pk)
    for document in source.documents.filter(pk=number_in(request, "document")):
        library.remove(request.user, document)
    return listing(request, pk)


@require_POST
def try_search(request: Any, pk: int) -> HttpResponse:
    source, query = opened(pk), storable(request.POST.get("query", ""))[: QUERY["maxLength"]]
    with log.locked():
        log.record("source.searched", request.user, source.name, {"query": query})
    passages, problem = backend.find(source, query, request.user.username)
    return render(request, "documents/found.html", {"passages": passages, "problem": problem})
