"""The chat's pages and buttons."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

from django.contrib.auth.decorators import login_required
from django.core.paginator import Paginator
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from chat import actions
from chat.approvals import decisions, queue
from chat.pages.patches import joined
from chat.pages.timeline import Timeline
from chat.providers import choosing
from chat.refusals import NotFound, Refused
from tools_admin import argument_fields, rights

CONVERSATIONS_A_PAGE = 50


def past_conversations(request: Any, page: str | int) -> Any:
    titled = request.user.conversations.exclude(title="").order_by("-active_at")
    return Paginator(titled, CONVERSATIONS_A_PAGE).get_page(page)


def page(request: Any, template: str, context: dict[str, Any], status: int = 200) -> HttpResponse:
    has_queue = queue.may_open(request.user)
    frame = {
        "past": past_conversations(request, 1),
        "has_queue": has_queue,
        "queue_count": has_queue and queue.open_to(request.user).count(),
        "is_built_in": choosing.named("").is_built_in,
    }
    response = render(request, template, frame | context, status=status)
    # Whatever an answer holds, showing it makes the browser contact nobody.
    response["Content-Security-Policy"] = "default-src 'self'; base-uri 'none'; form-action 'self'"
    response["X-DNS-Prefetch-Control"] = "off"
    return response


@login_required
@never_cache
def home(request: Any) -> HttpResponse:
    agents = list(rights.agents_for(request.user))
    chosen = request.POST.get("agent") or request.GET.get("agent")
    agent = next((one for one in agents if one.name == chosen), agents[0] if agents else None)
    context: dict[str, Any] = {"agents": agents, "agent": agent}
    if request.method != "POST":
        return page(request, "chat/home.html", context)
    text = request.POST.get("text", "")
    try:
        conversation = actions.start_with_message(request.user, chosen or "", text)
    except Refused as refusal:
        context |= {"alert": str(refusal), "typed": text}
        return page(request, "chat/home.html", context, refusal.status)
    return redirect("conversation", conversation.pk)


@login_required
@require_safe
@never_cache
def conversation(request: Any, id: UUID) -> HttpResponse:
    try:
        found = actions.conversation_of(request.user, id)
    except NotFound:
        raise Http404 from None
    timeline = Timeline(found)
    items, regions = timeline.read()
    context = {"conversation": found, "items": joined(items), "draft": timeline.draft_html()}
    return page(request, "chat/conversation.html", context | regions)


@login_required
@require_safe
def older_conversations(request: Any, number: int) -> HttpResponse:
    return render(request, "chat/past.html", {"past": past_conversations(request, number)})


def button(action: Callable[[Any, UUID, Any], None]) -> Callable[..., HttpResponse]:
    """A view for an htmx button. The socket shows what happened; the reply only says why not."""

    @require_POST
    def view(request: Any, id: UUID) -> HttpResponse:
        if not request.user.is_authenticated:
            return HttpResponse(headers={"HX-Refresh": "true"})
        alert = ""
        try:
            action(request.user, id, request.POST)
        except Refused as refusal:
            alert = str(refusal)
        return render(request, "chat/alert.html", {"alert": alert})

    return view


stop = button(lambda user, id, form: actions.stop(user, id))
retry = button(lambda user, id, form: actions.retry(user, id))
withdraw = button(lambda user, id, form: decisions.withdraw(user, id))
reject = button(lambda user, id, form: decisions.reject(user, id, form.get("comment", "")))
approve = button(
    lambda user, id, form: decisions.approve(
        user, id, form.get("digest", ""), comment=form.get("comment", "")
    )
)
mark_done = button(lambda user, id, form: decisions.settle(user, id, *case_in(form), happened=True))
mark_not_done = button(
    lambda user, id, form: decisions.settle(user, id, *case_in(form), happened=False)
)
send_again = button(lambda user, id, form: decisions.send_again(user, id, *case_in(form)))


def case_in(form: Any) -> tuple[str, str]:
    return form.get("case", ""), form.get("comment", "")


@button
def approve_edited(user: Any, id: UUID, form: Any) -> None:
    call = queue.waiting_for(user).filter(pk=id).first()
    # Without a call, `approve` says why it is not this person's to decide.
    edited = (
        argument_fields.typed_in(call.version.definition, call.arguments, form)
        if call and call.version
        else {}
    )
    decisions.approve(user, id, form.get("digest", ""), edited, form.get("comment", ""))
