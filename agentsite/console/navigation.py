"""The console's menu. Staff see only what their roles let them open."""

from typing import Any

from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext as _

from chat.models import approval_queue
from chat.views import approvals


def sidebar(request: Any) -> list[dict[str, Any]]:
    user = request.user

    def item(title: str, icon: str, url_name: str, about: str) -> dict[str, Any]:
        return {"title": title, "icon": icon, "link": reverse(url_name), "about": about}

    def listing(model: str, title: str, icon: str, about: str) -> list[dict[str, str]]:
        app, name = model.split(".")
        may_open = any(user.has_perm(f"{app}.{verb}_{name}") for verb in ["view", "change"])
        entry: dict[str, Any] = item(title, icon, f"admin:{app}_{name}_changelist", about)
        entry["active"] = request.path.startswith((entry["link"], f"/admin/catalog/{name}/"))
        return [entry] if may_open else []

    grid = item(_("Rights"), "grid_on", "catalog:grid", _("Who may call which tool, and why."))
    oversight = [item(_("Dashboard"), "monitoring", "admin:index", "")]
    if user.is_authenticated and approval_queue.may_open(user):
        badge = approvals.count_badge(approval_queue.open_to(user).count())
        title = format_html("{} {}", _("Approvals"), badge)
        oversight.append(
            item(title, "approval", "queue", _("Decide what is waiting for a person."))
        )
    if user.has_perm("audit.view_event"):
        oversight.append(
            item(_("Audit log"), "history", "audit:events", _("Who did what, and when."))
        )
    if user.has_perm("audit.view_spend"):
        oversight.append(
            item(_("Usage"), "payments", "spend", _("Tokens and money, and who spent them."))
        )
    models = []
    if user.has_perm("chat.view_scenario"):
        entry = item(_("Scenarios"), "science", "scenarios", _("Find out what an edit breaks."))
        models.append(entry | {"active": request.path.startswith(entry["link"])})
    if user.has_perm("tools_admin.change_languagemodel"):
        entry = item(_("Models"), "neurology", "models", _("Endpoints, keys and prices."))
        models.append(entry | {"active": request.path.startswith(entry["link"])})
    oversight += listing("chat.budget", _("Budgets"), "savings", _("Limits on tokens and money."))
    sections = {
        _("Oversight"): oversight,
        _("Catalog"): [
            *listing("tools_admin.tool", _("Tools"), "build", _("Wording, values and rights.")),
            *listing("tools_admin.agent", _("Agents"), "smart_toy", _("Instructions and limits.")),
            *listing("tools_admin.source", _("Sources"), "dns", _("The services that tools call.")),
            *models,
        ],
        _("People"): [
            *([grid] if user.has_perm("tools_admin.grant") else []),
            *listing("tools_admin.user", _("Users"), "person", _("Accounts and attributes.")),
            *listing("auth.group", _("Groups"), "group", _("Roles, and groups for grants.")),
        ],
        "": [item(_("Chat"), "chat", "home", _("Talk to your assistants.")) | {"active": False}],
    }
    return [{"title": title, "items": items} for title, items in sections.items() if items]
