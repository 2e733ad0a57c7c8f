"""What administrators do about sign-in: invite people, and help those who are locked out."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.forms import UsernameField
from django.contrib.auth.models import Group
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from agentsite.accounts import mail, mfa, password_links, tokens
from agentsite.accounts.oauth import grants
from audit import log
from audit.views import console_page
from chat.actions import connections
from tools_admin.access import explain, people, roles
from tools_admin.access.controls import require
from tools_admin.forms.fields import Lines
from tools_admin.models import Source, User
from tools_admin.sources.personal import store


class InvitationForm(forms.Form):
    username = UsernameField(
        label=_("Username"), max_length=150, validators=[User.username_validator]
    )
    email = forms.EmailField(label=_("Email address"), max_length=254, required=False)
    groups = forms.ModelMultipleChoiceField(
        Group.objects.order_by("name"), required=False, widget=forms.CheckboxSelectMultiple
    )
    staff = forms.BooleanField(label=_("Staff: may open the console"), required=False)
    attributes = Lines(label=_("Attributes"), rows=3)

    def clean_username(self) -> str:
        name = self.cleaned_data["username"]
        if people.names_like(name):
            raise forms.ValidationError(_("There is already a user with this name."))
        return name

    def clean_attributes(self) -> dict[str, str]:
        return people.parse_attributes(self.cleaned_data["attributes"], reserved=["email"])

    def clean(self) -> None:
        data = self.cleaned_data
        if not data["staff"] and any(group.name in roles.ROLES for group in data.get("groups", [])):
            raise forms.ValidationError(_("A role does nothing for someone who is not staff."))

    def save(self, actor: User) -> User:
        data = self.cleaned_data
        return people.save_user(
            actor,
            data["username"],
            groups=[group.name for group in data["groups"]],
            attributes=data["attributes"] | {"email": data["email"]},
            staff=data["staff"],
        )


def invite(request: Any) -> HttpResponse:
    require(request.user, "change_user")
    form, invited = InvitationForm(request.POST or None), None
    if form.is_bound:
        with log.locked(people.NEW_ACCOUNTS):
            if form.is_valid():
                invited = form.save(request.user)
                log.record("user.invited", request.user, invited.username)
    if invited:
        return hand_over_link(request, invited)
    return console_page(
        request, "accounts/console/invite.html", gettext("Invite someone"), form=form
    )


def hand_over_link(request: Any, person: User) -> HttpResponse:
    link = password_links.password_link(person)
    can_mail = bool(settings.AGENTSITE_EMAIL_URL and person.email)
    return console_page(
        request,
        "accounts/console/link.html",
        gettext("Password link"),
        person=person,
        link=link,
        warnings=explain.missing_attributes(person),
        can_mail=can_mail,
        is_mailed=can_mail and mail.send_invitation(person, link),
    )


def access(request: Any, id: int) -> HttpResponse:
    require(request.user, "change_user")
    person = get_object_or_404(User, pk=id)
    if (source := request.POST.get("disconnect", "")).isdecimal():
        found = Source.objects.filter(pk=source[:20]).first()
        if connections.disconnect(request.user, person, found):
            messages.success(request, _("The connection is revoked."))
        else:
            messages.warning(request, connections.NOT_CONFIRMED)
        return redirect(request.path)
    if (key := request.POST.get("revoke", "")).isdecimal():
        if token := person.tokens.filter(pk=key[:20]).first():
            tokens.revoke(request.user, token)
        messages.success(request, _("The token is revoked."))
        return redirect(request.path)
    match request.POST.get("do"):
        case "link" if password_links.works_for(person):
            log.record("user.link_issued", request.user, person.username)
            return hand_over_link(request, person)
        case "remove_two_step":
            mfa.remove(request.user, person)
            messages.success(request, _("Two-step sign-in is off."))
            return redirect(request.path)
        case "revoke_tokens":
            tokens.revoke_all(request.user, person)
            messages.success(request, _("The tokens are revoked."))
            return redirect(request.path)
    listed = [*grants.of_user(person), *person.tokens.filter(expires_at=None).order_by("-pk")]
    return console_page(
        request,
        "accounts/console/access.html",
        _("How %s signs in") % person.username,
        person=person,
        uses_provider=password_links.uses_provider(person),
        connections=store.of_user(person),
        tokens=listed,
        count=person.tokens.count() if person.website_id else len(listed),
        has_two_step=mfa.is_on(person),
    )
