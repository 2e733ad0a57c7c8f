"""The console's menu. Staff see only what their roles let them open."""

from typing import Any

from django.urls import reverse
from django.utils.html import format_html
from django.utils.translation import gettext as _

from chat.models import approval_queue, inbox
from chat.rendering.fragments import django_template
from chat.views import approvals


def sidebar(request: Any) -> list[dict[str, Any]]:
    user, may = request.user, request.user.has_perm

    def item(title: str, icon: str, url_name: str) -> dict[str, Any]:
        return {"title": title, "icon": icon, "link": reverse(url_name)}

    def listing(model: str, title: str, icon: str) -> Any:
        app, name = model.split(".")
        entry = item(title, icon, f"admin:{app}_{name}_changelist")
        entry["active"] = request.path.startswith((entry["link"], f"/admin/catalog/{name}/"))
        return (may(f"{app}.view_{name}") or may(f"{app}.change_{name}")) and entry

    grid = item(_("Rights"), "grid_on", "catalog:grid")
    queue = None
    if user.is_authenticated and approval_queue.may_open(user):
        badge = approvals.count_badge(approval_queue.open_to(user).count())
        title = format_html("{} {}", _("Approvals"), badge)
        queue = item(title, "approval", "queue")
    handed_off = None
    if user.is_authenticated and inbox.may_open(user):
        badge = django_template("inbox/count.html", count=inbox.count_needing(user))
        title = format_html("{} {}", _("Inbox"), badge)
        handed_off = item(title, "inbox", "inbox")
        handed_off["active"] = request.path.startswith(handed_off["link"])
    sections = {
        _("Oversight"): [
            item(_("Dashboard"), "monitoring", "admin:index"),
            handed_off,
            queue,
            may("audit.view_event") and item(_("Audit log"), "history", "audit:events"),
            may("audit.view_spend") and item(_("Usage"), "payments", "spend"),
            listing("chat.budget", _("Budgets"), "savings"),
        ],
        _("Catalog"): [
            listing("tools_admin.tool", _("Tools"), "build"),
            listing("tools_admin.agent", _("Agents"), "smart_toy"),
            listing("tools_admin.source", _("Sources"), "dns"),
            may("tools_admin.change_website") and item(_("Websites"), "language", "websites"),
            may("chat.view_scenario") and item(_("Scenarios"), "science", "scenarios"),
            may("tools_admin.change_languagemodel") and item(_("Models"), "neurology", "models"),
        ],
        _("People"): [
            may("tools_admin.grant") and grid,
            listing("tools_admin.user", _("Users"), "person"),
            listing("auth.group", _("Groups"), "group"),
            may("tools_admin.change_user") and item(_("Slack and Telegram"), "send", "messengers"),
        ],
        "": [item(_("Chat"), "chat", "home") | {"active": False}],
    }
    return [
        {"title": title, "items": list(filter(None, items))}
        for title, items in sections.items()
        if any(items)
    ]
