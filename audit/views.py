"""Reading the log in the console. Nothing here changes an event."""

from collections.abc import AsyncIterator, Iterator
from itertools import islice
from typing import Any

from channels.db import database_sync_to_async
from django.contrib import admin
from django.contrib.auth.decorators import permission_required
from django.db.models.functions import Left
from django.http import Http404, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.http import content_disposition_header
from django.utils.translation import gettext as _

from audit import chain, clients, export, log, model_requests, sealer
from audit.models import Event
from audit.search import Search

EVENTS_A_PAGE = 50
OPENING_LENGTH = 200
ENDINGS = {"model.replied", "model.failed", "model.abandoned", "call.ended"}
CONTENT_TYPES = {"jsonl": "application/jsonl", "csv": "text/csv"}


def console_page(request: Any, template: str, title: str, **context: Any) -> HttpResponse:
    return render(
        request, template, {**admin.site.each_context(request), "title": title, **context}
    )


def guarded(permission: str, view: Any) -> Any:
    """The view as a page of the console, open only to staff who have the permission."""
    return admin.site.admin_view(permission_required(permission, raise_exception=True)(view))


def attachment(content: str | bytes, name: str, kind: str) -> HttpResponse:
    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return HttpResponse(content, kind, headers=headers)


def events(request: Any) -> HttpResponse:
    search = Search(request.GET)
    found, farthest = search.stretch()
    # Numbers first, or the payload of every match might be read before they were sorted.
    numbers = list(found.order_by("-number").values_list("number", flat=True)[: EVENTS_A_PAGE + 1])
    # A payload can be megabytes long, and the list shows only its opening.
    shown = Event.objects.annotate(opening=Left("payload__body", OPENING_LENGTH))
    rows = list(shown.filter(number__in=numbers).order_by("-number"))
    older = farthest and farthest.number
    if len(rows) > EVENTS_A_PAGE:
        older, farthest = rows.pop().number + 1, None
    context = {"search": search, "events": rows, "older": older, "farthest": farthest}
    context["clients"] = clients.of(rows)
    return console_page(request, "audit/events.html", _("Audit log"), **context)


def event(request: Any, number: int) -> HttpResponse:
    found = get_object_or_404(Event, number=number)
    title = _("Event %(number)d: %(kind)s") % {"number": number, "kind": found.kind}
    return console_page(
        request, "audit/event.html", title, event=found, clients=clients.of([found])
    )


def model_request(request: Any, number: int) -> HttpResponse:
    try:
        context: dict[str, Any] = {
            "body": model_requests.body_of(get_object_or_404(Event, number=number))
        }
    except chain.Altered as error:
        context = {"problem": error}
    return render(request, "audit/request.html", context)


def trace(request: Any, turn: int) -> HttpResponse:
    found = list(sealer.sealed().filter(turn=turn).select_related("payload").order_by("number"))
    if not found:
        raise Http404
    steps, began = [], {}
    for one in found:
        step = {
            "event": one,
            "details": one.details,
            "offset": (one.at - found[0].at).total_seconds(),
        }
        if one.kind in {"model.asked", "call.started"}:
            began[one.call] = one.at
        elif one.kind in ENDINGS and one.call in began:
            step["took"] = (one.at - began.pop(one.call)).total_seconds()
        if "usage" in (step["details"] or {}):
            step["bill"] = total_of([step["details"]])
        steps.append(step)
    totals = total_of([step["details"] for step in steps if "bill" in step])
    title = _("Trace of turn %d") % turn
    return console_page(request, "audit/trace.html", title, steps=steps, totals=totals)


def total_of(bills: list[dict[str, Any]]) -> dict[str, Any]:
    kinds = ["input", "cached", "cache_written", "output", "reasoning"]
    return {
        "usage": {kind: sum(bill["usage"].get(kind) or 0 for bill in bills) for kind in kinds},
        "estimated": any(bill["estimated"] for bill in bills),
        "cost": sum(bill["cost"] or 0 for bill in bills),
        "unpriced": sum(bill["cost"] is None for bill in bills),
        "steps": len(bills),
    }


def download(request: Any, format: str) -> HttpResponseBase:
    search = Search(request.GET)
    if format not in export.FORMATS or not search.is_valid():
        raise Http404
    filters = {name: str(value) for name, value in search.cleaned_data.items() if value}
    log.record("audit.exported", request.user, format, filters)
    return StreamingHttpResponse(
        in_batches(export.FORMATS[format](search.events())),
        content_type=f"{CONTENT_TYPES[format]}; charset=utf-8",
        headers={"Content-Disposition": f'attachment; filename="audit.{format}"'},
    )


async def in_batches(lines: Iterator[str]) -> AsyncIterator[str]:
    """Given a plain iterator, Django would read all of it into memory before sending any."""
    while batch := await database_sync_to_async(lambda: "".join(islice(lines, chain.BATCH)))():
        yield batch
