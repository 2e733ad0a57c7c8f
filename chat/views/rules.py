"""The console's page for a tool's rules. They are saved only after being tried on past calls."""

from contextlib import suppress
from typing import Any

from django.contrib import messages
from django.contrib.auth.decorators import permission_required
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils.translation import gettext as _

from audit import log
from audit.views import console_page
from chat.calls import backtest
from chat.forms import rule_editor
from tools_admin.access import policy, rights, rule_text
from tools_admin.catalog import versions
from tools_admin.definitions.tool_and_agent import MAX_CONDITIONS, MAX_RULES, Definition, digest
from tools_admin.exceptions import CatalogError
from tools_admin.models import Tool

TRIALS_SHOWN = 100


@permission_required(["tools_admin.change_tool", "tools_admin.grant"], raise_exception=True)
def page(request: Any, tool_id: int) -> HttpResponse:
    tool = get_object_or_404(Tool, pk=tool_id)
    definition, press = tool.live.definition, request.POST.get("press", "")
    if request.method == "POST":
        rows = rearranged(rule_editor.posted_rows(request.POST), press)
    else:
        rows = [rule_editor.row_of(rule) for rule in definition.rules]
    rules = [rule_editor.RuleForm(definition, row, f"rule-{n}") for n, row in enumerate(rows)]
    usable = rule_editor.usable_arguments(definition)
    context: dict[str, Any] = {
        "target": tool,
        "kind": "tool",
        "saved": [rule_text.describe(rule) for rule in definition.rules],
        "rules": rules,
        "usable": usable,
        "approver_count": rights.approvers_of(tool).count(),
        "unusable": [n for n in definition.offered_parameters["properties"] if n not in usable],
        "otherwise": rule_text.OUTCOMES[policy.BY_EFFECT[definition.effect]],
        "based_on": request.POST.get("based_on", state_of(definition)),
        "checked": press in {"try", "save"},
    }
    if context["checked"] and all(rule.is_valid() for rule in rules):
        proposed = definition.model_copy(update={"rules": [rule.rule for rule in rules]})
        if press == "save" and request.POST.get("tried") == state_of(proposed):
            try:
                save(request.user, tool_id, proposed, context["based_on"])
            except CatalogError as error:
                context["alert"] = error
            else:
                messages.success(request, _("The rules were saved."))
                return redirect("rules", tool_id)
        elif press == "save":
            context["alert"] = _("Not saved yet: you changed the rules. See below, then save.")
        context |= tried(tool, proposed)
    return console_page(request, "rules/page.html", tool.heading, **context)


def state_of(definition: Definition) -> str:
    return digest([rule.model_dump() for rule in definition.rules])


def rearranged(rows: list[rule_editor.Row], press: str) -> list[rule_editor.Row]:
    """Apply a button such as "up 2" or "drop 0 1"."""
    with suppress(IndexError, TypeError, ValueError):
        words: list[Any] = [int(word) if word.isdecimal() else word for word in press.split()]
        match words:
            case ("add",) if len(rows) < MAX_RULES:
                rows.append(rule_editor.new_row())
            case ("add", rule) if len(rows[rule]["conditions"]) < MAX_CONDITIONS:
                rows[rule]["conditions"].append({})
            case ("drop", rule):
                del rows[rule]
            case ("drop", rule, condition):
                del rows[rule]["conditions"][condition]
            case ("up", rule) if rule > 0:
                rows.insert(rule - 1, rows.pop(rule))
    return rows


def tried(tool: Tool, proposed: Definition) -> dict[str, Any]:
    trials = backtest.try_rules(tool, proposed)
    by_interest = sorted(trials, key=lambda t: (not t.escapes_a_rejection, not t.differs))
    return {
        "tried": state_of(proposed),
        "in_words": [rule_text.describe(rule) for rule in proposed.rules],
        "trials": by_interest[:TRIALS_SHOWN],
        "sensitive": proposed.sensitive,
        "count": len(trials),
        "differing": sum(trial.differs for trial in trials),
        "escaping": sum(trial.escapes_a_rejection for trial in trials),
    }


def save(actor: Any, tool_id: int, proposed: Definition, based_on: str) -> None:
    with log.exclusive():
        tool = Tool.objects.get(pk=tool_id)
        live = tool.live.definition
        if state_of(live) != based_on:
            raise CatalogError(
                _("Someone else changed these rules meanwhile, so nothing was saved.")
            )
        definition = live.model_copy(update={"rules": proposed.rules})
        versions.publish_untried(actor, tool, definition, "Rules changed")
