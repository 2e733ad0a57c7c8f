"""The card on a website's page that sets its webhook, tests it, and says how it is doing."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.http import require_POST

from agentsite.console.websites import signing_secrets
from agentsite.console.websites.forms import SecretForm
from audit import log
from chat.notifications import website_webhook
from tools_admin.exceptions import CatalogError
from tools_admin.forms import refusals
from tools_admin.models import User, Website


class WebhookForm(SecretForm):
    prefix = "webhook"
    url = forms.CharField(
        label=_("Address of the webhook, or nothing to have none"),
        required=False,
        max_length=2000,
        widget=forms.URLInput({"placeholder": "https://shop.example/hooks/chat", "dir": "ltr"}),
    )
    renew = forms.BooleanField(label=_("Replace its secret"), required=False)

    def save(self, actor: User, pk: int) -> str:
        """Return the secret, if this form generated it."""
        data = self.cleaned_data
        with log.exclusive():
            website, keys = Website.objects.get(pk=pk), {"webhook_url": data["url"]}
            has_one = signing_secrets.stored(website, "webhook_secret")
            if data["renew"] or data["own_secret"] or not has_one:
                keys["webhook_secret"] = self.new_secret(actor)
            signing_secrets.change(actor, website, **keys)
        website.refresh_from_db()
        made = signing_secrets.generated(actor, data["seed"])
        return made if made == signing_secrets.stored(website, "webhook_secret") else ""


def context_for(website: Website) -> dict[str, Any]:
    return {
        "website": website,
        "webhook": WebhookForm(initial={"url": website.settings.webhook_url}),
        "backlog": website_webhook.backlog(website),
        "failure": website_webhook.last_failure(website),
    }


@require_POST
def change(request: Any, pk: int) -> HttpResponse:
    website, form = get_object_or_404(Website, pk=pk), WebhookForm(request.POST)
    outcome: dict[str, Any] = {"webhook": form}
    try:
        if form.is_valid():
            outcome = {"webhook_secret": form.save(request.user, pk), "is_saved": True}
    except CatalogError as error:
        places = {"webhook_url": form["url"], "webhook_secret": form["own_secret"]}
        if rest := refusals.mark_field(str(error), places):
            form.add_error(None, rest)
    website.refresh_from_db()
    return render(request, "console/websites/webhook.html", context_for(website) | outcome)


@require_POST
def send_test(request: Any, pk: int) -> HttpResponse:
    website = get_object_or_404(Website, pk=pk)
    problem: Any = _("no address is saved")
    if website.settings.webhook_url:
        problem = website_webhook.send_test(request.user, website)
    return render(request, "console/websites/webhook_test.html", {"problem": problem})
