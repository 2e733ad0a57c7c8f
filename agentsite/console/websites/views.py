"""The list, a website's page, and the parts of that page which answer by themselves."""

from datetime import UTC, datetime
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from agentsite.console.websites import grants, signing_secrets, webhook
from agentsite.console.websites.forms import SecretForm, WebsiteForm
from agentsite.websites import identity, members
from audit import log
from audit.views import console_page
from chat.runtime import site_url
from tools_admin.definitions.website import WebsiteSettings
from tools_admin.exceptions import CatalogError
from tools_admin.lib import threads
from tools_admin.models import User, Website

# It takes the seed of a new secret from Save to the page that follows, which removes it.
SEED_COOKIE = "agentsite_new_secret"


def listing(request: Any) -> HttpResponse:
    rows = [
        (one, grants.warnings(one.agents.all(), one.groups.all(), one.settings.visitors))
        for one in Website.objects.prefetch_related("agents", "groups").order_by("name")
    ]
    return console_page(request, "console/websites/list.html", _("Websites"), rows=rows)


def form_for(request: Any, pk: int | None) -> WebsiteForm:
    website = get_object_or_404(Website, pk=pk) if pk else None
    return WebsiteForm(request.POST or None, request.FILES or None, website)


def edit(request: Any, pk: int | None = None) -> HttpResponse:
    form = form_for(request, pk)
    if form.is_valid() and (saved := form.save(request.user)):
        if not messages.get_messages(request):  # It may have been sent twice.
            messages.success(request, _("The website is saved."))
        response: HttpResponse = redirect("website", saved.pk)
        if made_from(request.user, saved, seed := form.cleaned_data["seed"]):
            path, secure = response["Location"], request.is_secure()
            response.set_cookie(SEED_COOKIE, seed, 300, path=path, secure=secure, httponly=True)
        return response
    context = {"form": form, "website": form.website, **preview_of(form)}
    if website := form.website:
        context |= secret_of(request.user, website, request.COOKIES.get(SEED_COOKIE, ""))
        context |= webhook.context_for(website)
        context |= {"address": site_url.of_site(), "agents": website.agents.order_by("name")}
    title = f"{Website._meta.verbose_name} {website}" if website else _("New website")
    response = console_page(request, "console/websites/edit.html", title, **context)
    if SEED_COOKIE in request.COOKIES:
        response.delete_cookie(SEED_COOKIE, reverse("website", args=[pk] if pk else []))
    return response


def made_from(actor: User, website: Website, seed: str) -> str:
    """The website's secret, if the actor generated it from this seed."""
    secret = signing_secrets.generated(actor, seed)
    return secret if secret == signing_secrets.stored(website) else ""


def secret_of(actor: User, website: Website, seed: str) -> dict[str, Any]:
    return {
        "website": website,
        "new_secret": made_from(actor, website, seed),
        "is_readable": bool(signing_secrets.stored(website)),
        "previous": signing_secrets.mark_of_previous(website),
        "rotation": SecretForm(prefix="rotate"),
    }


def preview_of(form: WebsiteForm) -> dict[str, Any]:
    shown = form.shown
    look = {key: shown[key] for key in ["title", "logo", "color", "greeting"]}
    return {
        "look": WebsiteSettings.model_construct(origins=[], **look),
        "agent": min(shown["agents"], key=str, default=None),
        "warnings": grants.warnings(shown["agents"], shown["groups"], shown["visitors"]),
    }


@require_POST
def preview(request: Any, pk: int | None = None) -> HttpResponse:
    form = form_for(request, pk)
    context = preview_of(form) | {"upload_errors": form.errors.get("upload")}
    return render(request, "console/websites/preview.html", context)


@require_POST
def change_secret(request: Any, pk: int) -> HttpResponse:
    website, problem = get_object_or_404(Website, pk=pk), ""
    form = SecretForm(request.POST, prefix="rotate")
    try:
        if "retire" in request.POST:
            signing_secrets.retire(request.user, pk, request.POST["retire"])
        elif form.is_valid():
            signing_secrets.rotate(request.user, pk, form.new_secret(request.user))
        else:
            problem = " ".join(str(one) for errors in form.errors.values() for one in errors)
    except CatalogError as error:
        problem = str(error)
    website.refresh_from_db()
    context = secret_of(request.user, website, request.POST.get("rotate-seed", ""))
    return render(request, "console/websites/secret.html", context | {"problem": problem})


@require_POST
def try_token(request: Any, pk: int) -> HttpResponse:
    """Says what signing in with it would do, and does none of that."""
    website = get_object_or_404(Website, pk=pk)
    log.record("website.tested", request.user, website.name)
    threads.release_connection()
    try:
        context = who_is(website, identity.verify(website, request.POST.get("token", "")))
    except identity.Refusal as refusal:
        context = {"refusal": str(refusal)}
    return render(request, "console/websites/token.html", context)


def who_is(website: Website, claims: identity.Claims) -> dict[str, Any]:
    person = website.people.filter(subject=claims["sub"]).first()
    if person and not person.is_active:
        raise identity.Refusal(_("This account is deactivated."))
    attributes = identity.attributes_in(claims, website.settings)
    email = identity.email_in(claims)
    given = {*attributes, *(["email"] if email else [])}
    return {
        "person": person,
        "username": members.username_for(website, claims["sub"]),
        "email": email,
        "is_vouched_for": identity.vouches_for_email(claims),
        "attributes": sorted(attributes.items()),
        "missing": [key for key in website.settings.attributes if key not in given],
        "groups": (person or website).groups.order_by("name"),
        "expiry": datetime.fromtimestamp(claims["exp"], UTC),
    }
