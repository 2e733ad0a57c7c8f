"""Drafts, publishing and rollback, for tools and agents alike. Every version is kept."""

from collections.abc import Callable
from functools import partial
from typing import Any, Protocol, cast

from django.utils import timezone
from django.utils.translation import gettext as _

from audit import log
from audit.lib.text import storable, to_json
from tools_admin.access.controls import require
from tools_admin.catalog import agents, lookups, model_names, plans, wording_only
from tools_admin.definitions import checks
from tools_admin.definitions.auth import SignedUser
from tools_admin.definitions.tool_and_agent import AgentDefinition, Definition
from tools_admin.exceptions import CatalogError, Outdated
from tools_admin.lib import languages
from tools_admin.lib.json_merge import merged
from tools_admin.models import Agent, AgentVersion, Source, Tool, ToolVersion
from tools_admin.models.removable import Removable
from tools_admin.sources import registry

Target = Tool | Agent
AnyDefinition = Definition | AgentDefinition

NOTE_LENGTH = 500


class Gate(Protocol):
    """What stands between an edit and users. `chat` puts its scenarios here when it loads."""

    def watches(self, target: Target) -> bool:
        """Whether there is anything that a change to it could be tried on."""

    def lets_through(self, actor: log.Actor, target: Target, override: str) -> bool:
        """Whether its draft may go live now. `override` is an administrator's reason."""


gate = cast(Gate, None)


def kind_of(target: Target) -> str:
    return str(target._meta.model_name)


def readable(definition: AnyDefinition) -> dict[str, Any]:
    """As people read it, with an agent's tools by name."""
    if isinstance(definition, AgentDefinition):
        definition = agents.with_names(definition)
    return definition.model_dump()


def is_same(one: AnyDefinition, other: AnyDefinition) -> bool:
    """Order counts, because the model sees it."""
    return to_json(one.model_dump()) == to_json(other.model_dump())


def another_has(target: Target, field: str, name: str) -> bool:
    return any(one.pk != target.pk for one in plans.current().find(type(target), field, name))


def checked(target: Target, definition: AnyDefinition) -> AnyDefinition:
    if another_has(target, "name", definition.name):
        raise CatalogError(_("name: %s is already taken") % definition.name)
    for code in definition.languages:
        if not languages.is_known(code):
            raise CatalogError(_("there is no language with the code %s") % code)
    if isinstance(definition, AgentDefinition):
        model_names.check(definition, cast(Agent, target).live.definition if target.pk else None)
        return agents.checked(definition, cast(Agent, target))
    source = plans.current().first(Source, "name", definition.source)
    if definition.source and not source:
        raise CatalogError(_("source: there is none called %s") % definition.source)
    kind = registry.kind_of(source)
    checks.check_target(definition, kind.key)
    definition = checks.checked(definition)
    kind.check(definition)
    return definition


def require_right_to(actor: log.Actor, target: Target, old: Any, new: AnyDefinition) -> None:
    require(actor, f"change_{kind_of(target)}")
    # A name that a catalog file knows another one by would redirect that file's entry.
    redirects = another_has(target, "imported_as", new.name)
    is_rewording = old and wording_only.is_only_rewording(old, new)
    if redirects or not is_rewording or (old.name != new.name and is_name_signed(new)):
        require(actor, "grant")


def is_name_signed(definition: AnyDefinition) -> bool:
    """A service may go by the `tool` in a signed token, so there a name is more than wording."""
    name = definition.source if isinstance(definition, Definition) else ""
    source = name and plans.current().first(Source, "name", name)
    return bool(source and isinstance(source.connection.auth, SignedUser))


def add_version(actor: log.Actor, target: Target, definition: AnyDefinition, note: str) -> Any:
    plan = plans.current()
    version: Any = (
        ToolVersion(tool=target) if isinstance(target, Tool) else AgentVersion(agent=target)
    )
    if isinstance(definition, Definition):
        version.source = plan.first(Source, "name", definition.source)
    version.number, version.author = plan.next_number(target), actor.get_username()
    version.note, version.text = storable(note)[:NOTE_LENGTH], to_json(definition.model_dump())
    plan.add(version)
    return version


def require_present(thing: Removable) -> None:
    """Read it again, and raise `Outdated` if it has been removed."""
    thing.refresh_from_db()
    if thing.removed_at:
        raise Outdated(_("%s has been removed.") % thing)


def refresh(target: Target, seen: int | None = None) -> None:
    """Read it again, and raise `Outdated` unless `seen` is still its newest version's number."""
    if not plans.current().is_whole:
        require_present(target)
    if seen is not None and seen != target.working.number:
        raise Outdated(
            _("%s changed this meanwhile, so nothing was saved.") % target.working.author
        )


def save_draft(
    actor: log.Actor,
    target: Target,
    definition: AnyDefinition,
    note: str = "",
    seen: int | None = None,
) -> None:
    with plans.editing() as plan:
        refresh(target, seen)
        before = target.working.definition
        if not is_same(definition, target.live.definition):  # A draft can always be given up.
            definition = checked(target, definition)
        require_right_to(actor, target, before, definition)
        if is_same(definition, before):
            return
        if isinstance(target, Tool) and not target.draft:
            plan.update(target, drafted_upstream={})
        is_live = is_same(definition, target.live.definition)
        plan.update(target, draft=None if is_live else add_version(actor, target, definition, note))
        kind = f"{kind_of(target)}.drafted"
        plan.record_change(kind, actor, target.name, readable(before), readable(definition))


def discard_draft(actor: log.Actor, target: Target, seen: int) -> None:
    with plans.editing():
        refresh(target, seen)
        save_draft(actor, target, target.live.definition)


def publish_draft(actor: log.Actor, target: Target, seen: int, override: str = "") -> None:
    """If the gate holds it back, it is still `target.draft` afterwards."""
    with plans.editing() as plan:
        refresh(target, seen)
        if draft := target.draft:
            require_right_to(
                actor, target, target.live.definition, checked(target, draft.definition)
            )
            if not gate.lets_through(actor, target, override):
                return
            plan.update(target, draft=None)
            go_live(actor, target, draft)
            if isinstance(target, Tool) and target.drafted_upstream:
                plan.update(target, upstream=target.drafted_upstream, drafted_upstream={})


def publish(actor: log.Actor, target: Target, definition: AnyDefinition, note: str = "") -> None:
    """Make this live without its being a draft. A draft that is there keeps its own changes."""
    with plans.editing() as plan:
        if target.pk:
            refresh(target)
        before = target.live.definition if target.pk else None
        definition = checked(target, definition)
        require_right_to(actor, target, before, definition)
        if before and is_same(before, definition):
            return
        if not target.pk:
            target.name = definition.name
            plan.add(target)
        version = add_version(actor, target, definition, note)
        if target.draft:
            rebase_draft(target, version)
        go_live(actor, target, version)


def publish_untried(actor: log.Actor, target: Target, definition: AnyDefinition, note: str) -> None:
    """For a change that must not wait for scenarios. That none was run goes on record."""
    with plans.editing() as plan:
        before = target.published_id
        publish(actor, target, definition, note)
        if before not in (None, target.published_id) and gate.watches(target):
            facts = {"reason": note, "version": target.live.number}
            plan.record("gate.overridden", actor, target.name, facts)


def rebase_draft(target: Target, new: Any) -> None:
    """Put the draft on top of a new live version, which publishing it would otherwise undo."""
    plan, old, draft = plans.current(), target.live, target.working
    plan.update(target, draft=None)
    try:
        content = merged(old.content, new.content, draft.content)
        definition = checked(target, type(new.definition).model_validate(content))
    except (CatalogError, ValueError):
        plan.record(
            f"{kind_of(target)}.draft_dropped", log.SYSTEM, target.name, {"version": draft.number}
        )
        return
    if not is_same(definition, new.definition):
        note = f"Version {draft.number} by {draft.author}, on top of version {new.number}"
        plan.update(target, draft=add_version(log.SYSTEM, target, definition, note))


def go_live(actor: log.Actor, target: Target, version: Any) -> None:
    before = readable(target.live.definition) if target.published else {}
    plan, old_name = plans.current(), target.name
    if isinstance(target, Tool) and target.operation and target.published:
        plan.update(target.live, upstream=target.upstream)
    plan.update(version, published_at=timezone.now())
    plan.update(target, name=version.definition.name, published=version)
    kind = f"{kind_of(target)}.{'changed' if before else 'created'}"
    plan.record_change(kind, actor, target.name, before, readable(version.definition))
    if isinstance(target, Tool) and old_name != target.name:
        for tool in lookups.tools_using([old_name]):
            change = partial(lookups.renamed, old=old_name, new=target.name)
            follow_renaming(actor, tool, change, f"{old_name} is renamed to {target.name}")


def follow_renaming(
    actor: log.Actor, target: Target, change: Callable[[Any], AnyDefinition], note: str
) -> None:
    """In what is live and in the draft. Both mean what they did, so neither is checked or tried."""
    for version in filter(None, [target.live, target.draft]):
        if not is_same(definition := change(version.definition), version.definition):
            added = add_version(actor, target, definition, note)
            if version is target.draft:
                plans.current().update(target, draft=added)
            else:
                go_live(actor, target, added)


def roll_back(actor: log.Actor, target: Target, number: int, seen: int) -> None:
    with plans.editing() as plan:
        refresh(target, seen)
        if not (old := target.versions.filter(number=number).exclude(published_at=None).first()):
            raise CatalogError(_("Only a version that was once live can be brought back."))
        before = target.published_id
        publish(actor, target, with_present_names(old), f"Back to version {number}")
        has_changed = target.published_id != before
        if has_changed and isinstance(old, ToolVersion) and old.tool.operation:
            # So that what its source has changed since is proposed again.
            plan.update(target, upstream=old.upstream, drafted_upstream={})


def with_present_names(old: ToolVersion | AgentVersion) -> AnyDefinition:
    """Its source or its model may have been renamed since, and another may have taken the name."""
    if isinstance(old, AgentVersion):
        return model_names.brought_up_to_date(old.definition)
    if old.source and old.source.removed_at:
        raise CatalogError(_("source: %s was removed") % old.source)
    definition = lookups.with_present_names(old.definition, lookups.once_called)
    return definition.model_copy(update={"source": old.source.name if old.source else ""})
