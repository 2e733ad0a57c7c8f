"""Who may call which tool: one window onto the grid, however many users and tools there are."""

from collections import defaultdict
from typing import Any

from django import forms
from django.contrib.auth.models import Group
from django.core.exceptions import BadRequest
from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils.translation import gettext as _

from audit import log
from audit.lib.text import storable
from audit.views import console_page
from tools_admin.access import controls, explain, people
from tools_admin.catalog import plans
from tools_admin.forms.fields import Lines
from tools_admin.models import Tool, User

ROWS, COLUMNS = 20, 8
WHO: dict[str, Any] = {"group": (Group, "name"), "user": (User, "username")}


def choices_for(who: str) -> dict[str, str]:
    if who == "user":
        return {"deny": _("Deny"), "": _("As their groups say"), "allow": _("Allow")}
    return {"": _("Not granted"), "allow": _("Allow")}


def cells(who: str, rows: list[Any], tools: list[Tool]) -> list[tuple[Any, list[dict[str, Any]]]]:
    def pairs(lookup: str) -> set[tuple[int, int]]:
        held = Tool.objects.filter(pk__in=[tool.pk for tool in tools], **{f"{lookup}__in": rows})
        return set(held.values_list(lookup, "pk"))

    rights: dict[tuple[int, int], str] = defaultdict(str, dict.fromkeys(pairs(f"{who}s"), "allow"))
    inherited, choices = set(), choices_for(who).items()
    if who == "user":
        rights |= dict.fromkeys(pairs("denied_users"), "deny")
        inherited = pairs("groups__user")
    return [
        (
            row,
            [
                {
                    "id": f"{row.pk}-{tool.pk}",
                    "tool": tool,
                    "right": rights[row.pk, tool.pk],
                    "inherited": (row.pk, tool.pk) in inherited,
                    "choices": choices,
                }
                for tool in tools
            ],
        )
        for row in rows
    ]


def page(request: Any) -> HttpResponse:
    controls.require(request.user, "grant")
    query = {key: storable(text).strip() for key, text in request.GET.items()}
    who = "user" if query.get("who") == "user" else "group"
    model, name = WHO[who]
    found = model.objects.filter(**{f"{name}__icontains": query.get("name", "")}).order_by(name)
    if who == "user":
        found = people.to_choose_from(found, query.get("name", ""))
    tools = Tool.objects.filter(name__icontains=query.get("tool", "")).only("name", "enabled")
    rows = Paginator(found, ROWS).get_page(query.get("rows"))
    columns = Paginator(tools.order_by("name"), COLUMNS).get_page(query.get("columns"))
    context = {
        "who": who,
        "rows": rows,
        "columns": columns,
        "grid": cells(who, list(rows), list(columns)),
    }
    return console_page(request, "catalog/grid.html", _("Rights"), **context)


def set_right(actor: log.Actor, tool: Tool, who: User | Group, right: str) -> None:
    """Set "allow", "deny" or "" (neither) for one user or group, without reading the others."""
    lists: list[tuple[str, Any, str]] = [("grants", tool.groups, "allow")]
    if isinstance(who, User):
        lists = [("grants", tool.users, "allow"), ("denied", tool.denied_users, "deny")]
    with plans.editing() as plan:
        for key, held, meaning in lists:
            has, wants = set(held.filter(pk=who.pk)), {who} if right == meaning else set()
            plan.change_people(actor, tool, key, wants - has, has - wants)


def one_cell(request: Any, who: str, row_id: int, tool_id: int) -> HttpResponse:
    """What is stored for this cell, after saving the right that a POST names."""
    controls.require(request.user, "grant")
    row, tool = get_object_or_404(WHO[who][0], pk=row_id), get_object_or_404(Tool, pk=tool_id)
    if request.method == "POST":
        if (right := request.POST.get("right")) not in choices_for(who):
            raise BadRequest
        set_right(request.user, tool, row, right)
    ((_row, (cell,)),) = cells(who, [row], [tool])
    response = render(request, "catalog/right.html", {"cell": cell})
    response["HX-Trigger"] = f"right-{who}-{row_id}-{tool_id}"  # An open "Why?" listens for it.
    return response


def about_user(request: Any, user_id: int, tool_id: int) -> HttpResponse:
    """Why this user can or cannot call this tool, beside their attributes."""
    controls.require(request.user, "grant")
    user, tool = get_object_or_404(User, pk=user_id), get_object_or_404(Tool, pk=tool_id)
    context: dict[str, Any] = {"person": user, "tool": tool}
    if request.method == "POST":
        try:
            typed = people.parse_attributes(
                Lines().clean(request.POST.get("attributes")), ["email"]
            )
            people.set_attributes(request.user, user, typed, request.POST.get("seen", ""))
            context["saved"] = True
        except forms.ValidationError as error:
            context |= {"alert": error.messages[0], "typed": request.POST.get("attributes")}
    context.setdefault("typed", "\n".join(people.attribute_lines(user)))
    context |= {"seen": people.attributes_state(user), "reasons": explain.why(user, tool)}
    context["can_call"] = all(holds for holds, _words in context["reasons"])
    return render(request, "catalog/why.html", context)
