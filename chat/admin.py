"""The list of budgets, and the form for one."""

from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin
from django.utils.translation import gettext_lazy as _

from audit import log
from chat.billing import budgets
from chat.models import Budget
from tools_admin.admin.base import AuditedAdmin


def facts(budget: Budget | None) -> dict[str, Any]:
    if not budget:
        return {}
    money = None if budget.money is None else f"{budget.money.normalize():f}"
    return {"tokens": budget.tokens, "money": money}


def subject(budget: Budget) -> str:
    return f"{budget.user or budget.scope} {budget.period}"


class BudgetForm(forms.ModelForm):
    def clean(self) -> dict[str, Any]:
        """The errors are of fields, which keeps Django from naming the constraints as well."""
        data = self.cleaned_data
        if "scope" in data and "period" in data:
            if (data["scope"] == "one") != bool(data.get("user")):
                problem = _("Choose a user for “One user”, and only then.")
                raise forms.ValidationError({"user": problem})
            same = {"scope": data["scope"], "period": data["period"], "user": data.get("user")}
            if Budget.objects.filter(**same).exists():
                problem = _("There is already such a budget. Edit that one.")
                raise forms.ValidationError({"period": problem})
        return data


@admin.register(Budget)
class BudgetAdmin(AuditedAdmin):
    form = BudgetForm
    fields = ["scope", "user", "period", "tokens", "money"]
    autocomplete_fields = ["user"]
    list_display = ["who", "period", "token_limit", "money_limit", "used"]
    list_select_related = ["user"]
    ordering = ["scope", "user__username", "period"]
    actions = None

    def has_add_permission(self, request: Any) -> bool:
        return self.has_change_permission(request)

    def has_delete_permission(self, request: Any, obj: Any = None) -> bool:
        """The default one would come back at the next start, so it is emptied instead."""
        is_default = obj and (obj.scope, obj.period) == ("each", "day")
        return not is_default and self.has_change_permission(request)

    def get_readonly_fields(self, request: Any, obj: Any = None) -> list[str]:
        return ["scope", "user", "period"] if obj else []

    def save_model(self, request: Any, obj: Budget, form: Any, change: bool) -> None:
        before = Budget.objects.filter(pk=obj.pk).first()
        obj.save()
        if not before:
            log.record("budget.created", request.user, subject(obj), facts(obj))
        elif facts(before) != facts(obj):
            obj.warnings.all().delete()
            log.record_change(
                "budget.changed", request.user, subject(obj), facts(before), facts(obj)
            )

    def delete_model(self, request: Any, obj: Budget) -> None:
        log.record("budget.removed", request.user, subject(obj), facts(obj))
        obj.delete()

    @admin.display(description=_("applies to"))
    def who(self, budget: Budget) -> str:
        return str(budget.user or budget.get_scope_display())

    @admin.display(description=_("tokens"))
    def token_limit(self, budget: Budget) -> Any:
        return (
            _("No limit") if budget.tokens is None else f"{budget.tokens:,}".replace(",", "\u202f")
        )

    @admin.display(description=_("money"))
    def money_limit(self, budget: Budget) -> Any:
        money = facts(budget)["money"]
        return _("No limit") if money is None else f"{money} {settings.AGENTSITE_CURRENCY}"

    @admin.display(description=_("used"))
    def used(self, budget: Budget) -> str | None:
        if budget.scope == "each":
            return None
        now = budgets.of_budget(budget)
        return f"{int(now.percent())}%"
