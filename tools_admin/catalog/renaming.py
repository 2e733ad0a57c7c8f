"""Giving a tool, an agent, a source or a model another name, so that what refers to it goes on."""

from collections.abc import Collection
from typing import Any

from django.utils.translation import gettext as _

from audit import log
from tools_admin.access.controls import require
from tools_admin.catalog import mentions, model_names, plans, sources, versions
from tools_admin.catalog.removal import Thing, agents_naming, forget_in_others
from tools_admin.exceptions import CatalogError
from tools_admin.models import Agent, LanguageModel, Source, Tool


def rename(actor: log.Actor, thing: Thing, name: str, mend: Collection[str] = ()) -> None:
    """`mend` has the keys of those mentions of a tool that are to get its new name."""
    if isinstance(thing, Source):
        return rename_source(actor, thing, name)
    with log.exclusive():
        versions.require_present(thing)
        if isinstance(thing, Tool):
            rename_tool(actor, thing, name, mend)
        elif isinstance(thing, Agent):  # The model is not told its name, so nothing can break.
            versions.publish(actor, thing, changed(thing.live, name=name), "Renamed")
        else:
            rename_model(actor, thing, name)


def changed(version: Any, **values: Any) -> Any:
    return type(version.definition).model_validate(version.content | values)


def old_names(tool: Tool, name: str) -> set[str]:
    return ({tool.name} | mentions.former_names(tool)) - {name}


def rename_tool(actor: log.Actor, tool: Tool, name: str, mend: Collection[str]) -> None:
    """Each change is a draft, and is published if the gate lets it through.

    A draft that held other changes already is not, and no mention is before the new name is.
    """
    found = [one for one in mentions.find(old_names(tool, name), name) if one.key in mend]
    alone = [target for target in [tool, *(one.target for one in found)] if not target.draft]
    note = f"{tool.name} is renamed to {name}" if name != tool.name else f"Now called {name}"
    versions.save_draft(actor, tool, changed(tool.working, name=name), note)
    for one in found:
        target, own = (tool, {"name": name}) if one.target == tool else (one.target, {})
        versions.save_draft(actor, target, changed(target.working, **one.mended | own), note)
    for target in dict.fromkeys(alone):
        if target == tool or tool.name == name:
            versions.require_present(target)  # One that looks values up with it has moved on.
            versions.publish_draft(actor, target, target.working.number)


def take_name(thing: Source | LanguageModel, name: str) -> list[str]:
    """Return its former names once it has this one."""
    if type(thing).objects.filter(name=name).exists():
        raise CatalogError(_("name: %s is already taken") % name)
    return [one for one in [*thing.former_names, thing.name] if one != name]


def rename_source(actor: log.Actor, source: Source, name: str) -> None:
    require(actor, "change_source")
    sources.check_name(name)

    def work(plan: plans.Plan) -> None:
        versions.require_present(source)
        if (old := source.name) == name:
            return
        row = plan.first(Source, "pk", source.pk)
        plan.update(row, name=name, former_names=take_name(source, name))
        plan.then(lambda: forget_in_others(source, old))
        plan.record_change("source.renamed", actor, name, {"name": old}, {"name": name})
        for tool in plan.rows(Tool).values():
            replace_name(actor, tool, ["source"], old, name)
            for column in ["upstream", "drafted_upstream"]:
                if (said := getattr(tool, column)).get("source") == old:
                    plan.update(tool, **{column: said | {"source": name}})

    plans.importing(work)
    source.refresh_from_db()


def rename_model(actor: log.Actor, model: LanguageModel, name: str) -> None:
    require(actor, "change_languagemodel")
    if (old := model.name) == name:
        return
    if not model_names.NAME.match(name):
        raise CatalogError(_("name: use 1 to 64 letters, digits, spaces or any of . : / _ -"))
    model.former_names, model.name = take_name(model, name), name
    if moved := agents_naming(name):
        raise CatalogError(
            _("name: %(agent)s already names a model %(name)s, and would be moved to this one")
            % {"agent": moved[0], "name": name}
        )
    model.save()
    forget_in_others(model, old)
    with plans.editing() as plan:
        plan.record_change("model.renamed", actor, name, {"name": old}, {"name": name})
        for agent in agents_naming(old):
            replace_name(actor, agent, model_names.KEYS, old, name)


def replace_name(
    actor: log.Actor, target: Tool | Agent, keys: list[str], old: str, new: str
) -> None:
    def change(definition: Any) -> Any:
        names = {key: new for key in keys if getattr(definition, key) == old}
        return definition.model_copy(update=names)

    versions.follow_renaming(actor, target, change, f"{old} is renamed to {new}")
