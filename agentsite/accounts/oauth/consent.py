"""The page on which a user lets a client call an agent's tools."""

from typing import Any

from django.contrib.auth.decorators import login_required
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from django.shortcuts import render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from agentsite.accounts.adapter import must_give_password
from agentsite.accounts.oauth import addresses, clients
from audit import log
from chat.calls import display


@never_cache
@require_http_methods(["GET", "POST"])
@login_required
def page(request: Any) -> HttpResponse:
    """A faulty request is shown, not sent back: anyone can name any address to be sent back to."""
    from agentsite.accounts.oauth.protocol import Authorization, Refusal

    if request.user.website_id:
        raise PermissionDenied
    issuer = addresses.issuer(request.get_host())
    try:
        asked = Authorization(request.user, issuer, request.GET.urlencode())
        # A connection outlasts the session, so a minute at an unlocked browser must not make one.
        if must_give_password(request):
            return redirect_to_login(request.get_full_path(), "account_reauthenticate")
        if request.method == "POST":
            address = asked.allow() if request.POST.get("do") == "allow" else asked.deny()
            return HttpResponse(status=303, headers={"Location": address})
    except Refusal as refusal:
        log.record_denial(request.user, request.path, str(refusal))
        context = {"why": refusal, "place": refusal.way_back and clients.place_of(refusal.way_back)}
        return render(request, "accounts/not_connected.html", context, status=400)
    address, client_id = asked.request.redirect_uri, asked.request.client_id
    context = {
        "name": asked.name,
        "agent": display.agent_title(asked.agent.live.definition),
        "place": clients.place_of(address),
        "is_website": bool(clients.website_of(address)),
        "described_at": clients.website_of(client_id),
    }
    response: Any = render(request, "accounts/consent.html", context)
    response.form_leads_away = True
    return response
