"""The console's page for erasing a person."""

from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext as _

from agentsite.accounts import erase_person
from agentsite.accounts.pseudonyms import Identity
from audit.views import console_page
from chat.actions import erasure
from chat.exceptions import Refused
from chat.models import Scenario
from tools_admin.access import people
from tools_admin.access.controls import require
from tools_admin.models import User


def page(request: Any, id: int) -> HttpResponse:
    require(request.user, "change_user")
    person, alert = get_object_or_404(User, pk=id), ""
    if request.method == "POST" and not people.is_erased(person):
        alert = attempt(request, person)
        if not alert:
            return redirect(request.path)
    context: dict[str, Any] = {"person": person, "pseudonym": people.pseudonym(person)}
    context["run_as_them"] = Scenario.objects.filter(user=person)
    if people.is_erased(person):
        return console_page(request, "accounts/console/erased.html", _("Erased"), **context)
    conversations = person.conversations.count()
    scenarios = erase_person.scenarios_of(Identity(person))
    context["run_as_them"] = context["run_as_them"].exclude(pk__in=[one.pk for one in scenarios])
    return console_page(
        request,
        "accounts/console/erase.html",
        _("Erase %s") % person.username,
        **context,
        alert=alert,
        why_not=erase_person.why_not(request.user, person),
        conversations=conversations,
        still_open=conversations - erasure.settled(person.conversations.all()).count(),
        scenarios=scenarios,
    )


def attempt(request: Any, person: User) -> str:
    """Return what the administrator must put right, if anything."""
    if User.normalize_username(request.POST.get("username", "").strip()) != person.username:
        return _("That is not this person's username, so nothing was erased.")
    try:
        if erase_person.erase(request.user, person).kept:
            messages.warning(
                request, _("The account is deactivated, but the person is not erased yet.")
            )
    except Refused as refusal:
        return str(refusal)
    return ""
