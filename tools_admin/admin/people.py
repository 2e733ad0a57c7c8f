"""The console's pages for users and groups."""

from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.auth import admin as auth_admin
from django.contrib.auth.models import Group
from django.core.exceptions import PermissionDenied, ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _
from unfold import forms as unfold_forms
from unfold.decorators import action
from unfold.widgets import UnfoldAdminTextareaWidget

from audit import log
from tools_admin.access import people, roles
from tools_admin.admin import website_people
from tools_admin.admin.base import AuditedAdmin
from tools_admin.definitions.tool_and_agent import digest
from tools_admin.forms.fields import Lines
from tools_admin.models import User

admin.site.unregister(Group)


class PeopleAdmin(AuditedAdmin):
    def save_model(self, request: Any, obj: Any, form: Any, change: bool) -> None:
        with people.changing(request.user, obj):
            obj.save()
            form.save_m2m()

    def save_related(self, *args: Any, **kwargs: Any) -> None:
        """Already saved by `save_model`, so that one event has the whole change."""


class AccountForm(forms.ModelForm):
    """Alone, it is for a website's person, of whom only rights can be changed here."""

    based_on = forms.CharField(widget=forms.HiddenInput, required=False)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["based_on"] = digest(people.snapshot(self.instance))

    def clean(self) -> dict[str, Any]:
        super().clean()
        if self.cleaned_data.get("based_on") != self.initial["based_on"]:
            raise ValidationError(
                _("Someone else changed these rights meanwhile. Reload the page.")
            )
        people.check_for_website(self.instance, self.cleaned_data.get("groups", []))
        return self.cleaned_data


class WithFreeName(forms.ModelForm):
    def clean_username(self) -> str:
        people.check_name_is_free(name := self.cleaned_data["username"], self.instance.username)
        return name


class NewUserForm(WithFreeName, unfold_forms.UserCreationForm):
    pass


class UserForm(WithFreeName, AccountForm, unfold_forms.UserChangeForm):
    attributes = Lines(
        label=_("Attributes"),
        widget=UnfoldAdminTextareaWidget({"rows": 4}),
        help_text=_(
            "KEY=VALUE, one to a line. Tools can be bound to these; users cannot edit them."
        ),
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.initial["attributes"] = people.attribute_lines(self.instance)

    def clean(self) -> dict[str, Any]:
        data = super().clean()
        may_sign_in = data["is_staff"] and data["is_active"]
        people.keep_an_administrator(self.instance, data.get("groups", []), may_sign_in)
        return data

    def clean_attributes(self) -> dict[str, str]:
        return people.parse_attributes(self.cleaned_data["attributes"], reserved=["email"])


@admin.register(User)
class UserAdmin(PeopleAdmin, auth_admin.UserAdmin):
    form = UserForm
    add_form = NewUserForm
    add_fieldsets = auth_admin.UserAdmin.add_fieldsets
    change_password_form = unfold_forms.AdminPasswordChangeForm
    list_display = ["username", "email", "member_of", "is_staff", "is_active"]
    list_filter = [website_people.ByWebsite, "is_staff", "is_active", "groups"]
    autocomplete_fields = ["groups"]
    filter_horizontal = []
    actions_list = ["invite"]
    actions_detail = ["access", "erase"]
    fieldsets = [
        (None, {"fields": ["username", "password", "first_name", "last_name", "email"]}),
        (_("Rights"), {"fields": ["is_active", "is_staff", "groups", "attributes", "based_on"]}),
    ]

    def get_queryset(self, request: HttpRequest) -> Any:
        return super().get_queryset(request).prefetch_related("groups")

    def get_search_results(self, request: HttpRequest, queryset: Any, search_term: str) -> Any:
        if request.resolver_match and request.resolver_match.url_name == "autocomplete":
            queryset = people.to_choose_from(queryset, search_term)
        return super().get_search_results(request, queryset, search_term)

    def get_form(self, request: HttpRequest, obj: Any = None, **kwargs: Any) -> Any:  # type: ignore[override]
        own = {"form": AccountForm} if obj and obj.website_id else {}
        return super().get_form(request, obj, **kwargs | own)

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        if obj and obj.website_id:
            return website_people.FIELDSETS
        return super().get_fieldsets(request, obj)

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> Any:
        return website_people.READ_ONLY if obj and obj.website_id else []

    def get_object(self, request: HttpRequest, object_id: str, from_field: Any = None) -> Any:
        """Locked for a save, which would else undo what the user or a sign-in has just changed."""
        user = super().get_object(request, object_id, from_field)
        if user and request.method == "POST":
            with people.locked(user):
                user.refresh_from_db()
        return user

    def user_change_password(self, request: Any, id: str, form_url: str = "") -> HttpResponse:
        with log.locked():
            if (user := self.get_object(request, id)) and user.website_id:
                raise PermissionDenied
            response = super().user_change_password(request, id, form_url)
            if request.method == "POST" and response.status_code == 302:
                log.record("user.password_set", request.user, str(user))
                people.password_set.send(None, actor=request.user, user=user)
            return response

    @action(description=_("Invite someone"), permissions=["change"])
    def invite(self, request: HttpRequest) -> HttpResponse:
        return redirect("invite")

    @action(description=_("Sign-in and tokens"), permissions=["change"])
    def access(self, request: HttpRequest, object_id: str) -> HttpResponse:
        return redirect("user_access", get_object_or_404(User, pk=object_id).pk)

    @action(description=_("Erase this person"), permissions=["change"])
    def erase(self, request: HttpRequest, object_id: str) -> HttpResponse:
        return redirect("erase_user", get_object_or_404(User, pk=object_id).pk)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """Forbid editing an erased user, so that nobody takes over their past."""
        is_erased = isinstance(obj, User) and people.is_erased(obj)
        return super().has_change_permission(request, obj) and not is_erased

    @admin.display(description=_("groups"))
    def member_of(self, user: User) -> str:
        return ", ".join(sorted(map(str, user.groups.all())))


@admin.register(Group)
class GroupAdmin(PeopleAdmin):
    fields = ["name", "members", "granted"]
    readonly_fields = ["members", "granted"]
    search_fields = ordering = ["name"]

    @admin.display(description=_("members"))
    def members(self, group: Group) -> str:
        if not group.pk:
            return "-"
        users = f"{reverse('admin:tools_admin_user_changelist')}?groups__id__exact={group.pk}"
        return format_html('<a class="link" href="{}">{}</a>', users, group.user_set.count())

    @admin.display(description=_("granted agents and tools"))
    def granted(self, group: Group) -> str:
        granted = [*group.agent_set.all(), *group.tool_set.all()] if group.pk else []
        return ", ".join(map(str, granted)) or "-"

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """Forbid editing the ready-made roles, which are found by name and reset at each start."""
        return super().has_change_permission(request, obj) and not (obj and obj.name in roles.ROLES)
