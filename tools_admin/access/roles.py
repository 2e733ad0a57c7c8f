"""The ready-made groups that decide what staff may open."""

from django.contrib.auth.models import Group, Permission

from audit import log

CATALOG_EDITORS = "Catalog editors"
APPROVERS = "Approvers"
AUDITORS = "Auditors"
ADMINISTRATORS = "Administrators"

VIEW_CATALOG = ["tools_admin.view_tool", "tools_admin.view_agent"]
PERMISSIONS = {
    CATALOG_EDITORS: [
        *VIEW_CATALOG,
        "tools_admin.change_tool",
        "tools_admin.change_agent",
        "chat.view_scenario",
    ],
    APPROVERS: ["chat.view_queue"],
    AUDITORS: [*VIEW_CATALOG, "audit.view_event", "audit.view_spend"],
}
ROLES = [*PERMISSIONS, ADMINISTRATORS]


def ensure_roles() -> None:
    """Create the roles, and give them whatever they lack. Administrators have everything."""
    everything = {
        f"{permission.content_type.app_label}.{permission.codename}": permission
        for permission in Permission.objects.select_related("content_type")
    }
    with log.locked():  # Processes take turns to start.
        for role, names in {**PERMISSIONS, ADMINISTRATORS: list(everything)}.items():
            group = Group.objects.get_or_create(name=role)[0]
            held = set(group.permissions.all())
            if lacking := [name for name in names if everything[name] not in held]:
                group.permissions.add(*(everything[name] for name in lacking))
                log.record("group.changed", log.SYSTEM, role, {"permissions_added": lacking})
