"""Changes to the catalog, worked out in memory and then saved in one short transaction.

One edit is planned under the lock, by `editing`. An import is planned under none, by `importing`,
and saved only if nobody has changed the catalog meanwhile.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from time import sleep
from typing import Any, TypeVar

from django.contrib.auth.models import Group
from django.db import IntegrityError, connection, transaction
from django.db.models import Count, Max, Model
from django.utils.translation import gettext

from audit import log
from audit.lib import instances
from tools_admin.access import controls, sensitive_attributes
from tools_admin.definitions import checks
from tools_admin.exceptions import Outdated
from tools_admin.lib import bulk
from tools_admin.models import Agent, AgentVersion, Listing, Source, Tool, ToolVersion, Website

T = TypeVar("T")
ATTEMPTS = 3
# The most events that one transaction records.
BATCH = 500
# Another process that waits for SQLite's writer tries again this often.
PAUSE_SECONDS = 0.1
# The keys of a catalog file that list people, and the fields that hold them.
PEOPLE = {
    "grants": ["users", "groups"],
    "denied": ["denied_users"],
    "approvers": ["approver_users", "approver_groups"],
    "handoff": ["handoff_users", "handoff_groups"],
}

active: ContextVar["Plan | None"] = ContextVar("plan", default=None)


@dataclass(frozen=True)
class Change:
    """An event for the audit log."""

    kind: str
    actor: log.Actor
    subject: str
    details: dict[str, Any]
    status: str = ""

    @classmethod
    def holding(cls, changes: list["Change"]) -> "Change":
        """One event for many. People stay under the keys where erasing a person looks for them."""
        details: dict[str, Any] = {"changes": [], "added": {}, "removed": {}}
        for one in changes:
            own = dict(one.details)
            for key in own.keys() & {"added", "removed"}:
                details[key][f"{one.kind} {one.subject}"] = own.pop(key)
            actor = "" if one.actor.pk else one.actor.get_username()
            details["changes"].append(vars(one) | {"actor": actor, "details": own})
        person = next((one.actor for one in changes if one.actor.pk), changes[-1].actor)
        return cls("catalog.imported", person, "", details)


class Plan:
    """A whole plan reads each table once, and its lookups see its own changes.

    Any other is for one row, and asks the database about the rest.
    """

    def __init__(self, *, is_whole: bool = False) -> None:
        self.is_whole = is_whole
        self.changes: list[Change] = []
        self._rows: dict[Any, dict[int, Any]] = {}
        self._indexes: dict[tuple[Any, str], dict[Any, dict[int, Any]]] = {}
        self._people: dict[tuple[Any, str], dict[int, set[Any]]] = {}
        self._ids: dict[Any, Iterator[int]] = {}
        self._last_numbers: dict[Any, dict[int, int]] = {}
        self._added: dict[Any, list[Model]] = defaultdict(list)
        self._updated: dict[Any, set[str]] = defaultdict(set)
        self._first: list[bulk.Statement] = []
        self._unlinked: dict[Any, list[Model]] = defaultdict(list)
        self._last: list[Callable[[], None]] = []

    def rows(self, model: Any) -> dict[int, Any]:
        if model not in self._rows:
            self._rows[model] = {row.pk: row for row in stored(model)}
        return self._rows[model]

    def find(self, model: Any, field: str, value: Any) -> list[Any]:
        if not self.is_whole:
            return list(stored(model).filter(**{field: value}))
        if (index := self._indexes.get((model, field))) is None:
            index = self._indexes[model, field] = defaultdict(dict)
            for row in self.rows(model).values():
                index[getattr(row, field)][row.pk] = row
        return [row for row in index[value].values() if getattr(row, field) == value]

    def first(self, model: Any, field: str, value: Any) -> Any:
        return next(iter(self.find(model, field, value)), None)

    def add(self, row: Any) -> None:
        """It gets its id at once, since other rows and agents' definitions refer to it."""
        model = type(row)
        if model not in self._ids:
            self._ids[model] = bulk.new_ids(model)
        row.pk = next(self._ids[model])
        self._added[model].append(row)
        if self.is_whole and model in {Tool, Agent, Source, Group, Listing}:
            self.rows(model)[row.pk] = row
            self._index(row)

    def add_group(self, actor: log.Actor, name: str) -> None:
        self.add(Group(name=name))
        self.record_change("group.created", actor, name, {}, {"name": name, "permissions": []})

    def then(self, write: Callable[[], None]) -> None:
        """Have `write` called in the transaction that saves the plan, after its own statements."""
        self._last.append(write)

    def update(self, row: Any, **values: Any) -> None:
        changed = {name for name, value in values.items() if getattr(row, name) != value}
        for name in changed:
            setattr(row, name, values[name])
        self._index(row)
        if changed and not row._state.adding:
            self._updated[row] |= changed
            if "name" in changed:  # In order, since one row may take the name that another left.
                self._first.append(bulk.update(type(row), [row], ["name"]))

    def delete(self, row: Any) -> None:
        self._first.append(bulk.delete(type(row), [row], ["id"]))
        del self.rows(type(row))[row.pk]
        self._indexes.clear()

    def _index(self, row: Any) -> None:
        for (model, field), index in self._indexes.items():
            if model is type(row):
                index[getattr(row, field)][row.pk] = row

    def next_number(self, target: Tool | Agent) -> int:
        """Take the number for a new version."""
        model = type(target)
        if model not in self._last_numbers:
            rows = model.objects.all() if self.is_whole else model.objects.filter(pk=target.pk)
            counted = rows.values("pk").annotate(last=Count("versions"))
            self._last_numbers[model] = dict(counted.values_list("pk", "last"))
        numbers = self._last_numbers[model]
        numbers[target.pk] = numbers.get(target.pk, 0) + 1
        return numbers[target.pk]

    def people(self, target: Tool | Agent, key: str) -> set[Any]:
        if not self.is_whole:
            return {one for name in PEOPLE[key] for one in getattr(target, name).all()}
        return self._people_by_target(type(target), key)[target.pk]

    def everyone_in(self, model: Any, key: str) -> set[Any]:
        """The users and groups that any tool or agent lists under this key."""
        return set().union(*self._people_by_target(model, key).values())

    def _people_by_target(self, model: Any, key: str) -> dict[int, set[Any]]:
        if (model, key) not in self._people:
            self._people[model, key] = stored_people(model, key)
        return self._people[model, key]

    def set_people(self, actor: log.Actor, target: Tool | Agent, key: str, after: set[Any]) -> None:
        before = self.people(target, key)
        self.change_people(actor, target, key, after - before, before - after)
        if self.is_whole:
            self._people[type(target), key][target.pk] = after

    def change_people(
        self, actor: log.Actor, target: Tool | Agent, key: str, added: set[Any], removed: set[Any]
    ) -> None:
        """Call it at most once for each target and key."""
        if not (added or removed):
            return
        for name in PEOPLE[key]:
            field: Any = target._meta.get_field(name)
            through = field.remote_field.through
            own, other = field.m2m_column_name(), field.m2m_reverse_name()
            for rows, some in [(self._added, added), (self._unlinked, removed)]:
                for one in some:
                    if isinstance(one, field.related_model):
                        rows[through].append(through(**{own: target.pk, other: one.pk}))
        kind = f"{target._meta.model_name}.{'denials' if key == 'denied' else key}_changed"
        change = {"added": controls.labels(added), "removed": controls.labels(removed)}
        self.record(kind, actor, target.name, change)

    def record(
        self, kind: str, actor: log.Actor, subject: str, details: Any = None, status: str = ""
    ) -> None:
        self.changes.append(Change(kind, actor, subject, details or {}, status))

    def record_change(
        self, kind: str, actor: log.Actor, subject: str, before: Any, after: Any
    ) -> None:
        if changes := log.changes_between(before, after):
            self.record(kind, actor, subject, changes)

    def switch(self, actor: log.Actor, target: Tool | Agent, *, enabled: bool) -> None:
        """Switching a tool on counts as a review."""
        if enabled and isinstance(target, Tool):
            self.update(target, reviewed=True)
        if target.enabled != enabled:
            self.update(target, enabled=enabled)
            kind = f"{target._meta.model_name}.switched"
            self.record(kind, actor, target.name, status="on" if enabled else "off")

    def flag(self, tool: Tool, why: str, actor: log.Actor = log.SYSTEM) -> None:
        if tool.flag != why:
            self.update(tool, flag=why)
            self.record("tool.flagged", actor, tool.name, {"flag": why or None})

    def set_preview(self, actor: log.Actor, tool: Tool, preview: Tool | None) -> None:
        if preview:
            checks.check_preview(tool.live.definition, preview.live.definition)
        old = self.first(Tool, "pk", tool.preview_id)
        before, after = {"preview": old and old.name}, {"preview": preview and preview.name}
        self.update(tool, preview_id=preview and preview.pk)
        self.record_change("tool.changed", actor, tool.name, before, after)

    def allow_messengers(self, actor: log.Actor, tool: Tool, *, allowed: bool) -> None:
        before, after = (
            {"decide_in_messengers": on} for on in (tool.decide_in_messengers, allowed)
        )
        self.update(tool, **after)
        self.record_change("tool.changed", actor, tool.name, before, after)

    def statements(self) -> list[bulk.Statement]:
        """Their order does not matter to foreign keys, which are checked at the commit."""
        alike: dict[Any, list[Model]] = defaultdict(list)
        for row, fields in self._updated.items():
            alike[type(row), *sorted(fields)].append(row)
        statements = [
            *self._first,
            *(bulk.update(model, rows, names) for (model, *names), rows in alike.items()),
            *(instances.insertion(rows) for rows in self._added.values() if rows),
        ]
        for through, rows in self._unlinked.items():
            ends = [field.name for field in through._meta.concrete_fields if field.is_relation]
            statements.append(bulk.delete(through, rows, ends))
        return statements

    def save(self, seen: Any = None) -> bool:
        """Return False, with nothing saved, if `catalog_state` is no longer what was `seen`.

        Thousands of events take too long to record in one transaction. So a big plan is saved with
        a few events that hold all of its changes, and each change gets its own event afterwards.
        """
        statements = self.statements()
        if not (statements or self.changes or self._last):
            return True
        tools = [row for row in [*self._updated, *self._added[Tool]] if isinstance(row, Tool)]
        must_mask = any(sensitive_attributes.bound_by(tool.live.definition) for tool in tools)
        events = self.changes
        batches = [events[start : start + BATCH] for start in range(0, len(events), BATCH)]
        later = batches if len(batches) > 1 else []
        events = [Change.holding(batch) for batch in later] or events
        with log.exclusive(), connection.cursor() as cursor:
            if seen and seen != catalog_state():
                return False
            for sql, rows in statements:
                cursor.executemany(sql, rows)
            for write in self._last:
                write()
            record_all(events)
            if must_mask:
                transaction.on_commit(sensitive_attributes.mask_history)
        for rows in self._added.values():
            for row in rows:
                row._state.adding, row._state.db = False, connection.alias
        for batch in later:
            sleep(PAUSE_SECONDS)
            with log.exclusive():
                record_all(batch)
        return True


def record_all(changes: list[Change]) -> None:
    for one in changes:
        log.record(one.kind, one.actor, one.subject, one.details, status=one.status)


def stored(model: Any) -> Any:
    rows = model.objects.order_by("pk")
    return rows.select_related("published", "draft") if model in {Tool, Agent} else rows


def stored_people(model: Any, key: str) -> dict[int, set[Any]]:
    """By the id of each tool or agent. Prefetching would take several times as long."""
    found = defaultdict(set)
    for name in PEOPLE[key]:
        pairs = list(model.objects.filter(**{f"{name}__isnull": False}).values_list("pk", name))
        people = model._meta.get_field(name).related_model.objects.in_bulk({k for _, k in pairs})
        for target, person in pairs:
            found[target].add(people.get(person))
    return found


def catalog_state() -> list[Any]:
    """Something that is quick to read, and differs after any change that a plan could undo."""
    shared = ["name", "imported_as", "enabled", "published", "draft"]
    columns: dict[Any, list[str]] = {
        Tool: [*shared, "reviewed", "flag", "preview", "operation", "decide_in_messengers"],
        Agent: shared,
        Source: ["name", "encrypted_values"],
        Website: ["encrypted_values"],
        Listing: ["is_heeded"],
        Group: ["name"],
    }
    links = [getattr(m, one.name).through for m in (Tool, Agent) for one in m._meta.many_to_many]
    return [
        *(list(m.objects.order_by("pk").values_list("pk", *names)) for m, names in columns.items()),
        *(link.objects.aggregate(Count("pk"), Max("pk")) for link in links),
        # A draft that was made and discarded leaves only its version, whose id and number it took.
        *(model.objects.aggregate(Max("pk")) for model in (ToolVersion, AgentVersion)),
    ]


def current() -> Plan:
    """The plan that is being made, or else one to look things up with."""
    return active.get() or Plan()


@contextmanager
def making(plan: Plan) -> Iterator[Plan]:
    token = active.set(plan)
    try:
        yield plan
    finally:
        active.reset(token)


@contextmanager
def editing() -> Iterator[Plan]:
    """Join the plan that is being made, or else make one under the lock and save it."""
    if plan := active.get():
        yield plan
        return
    with log.exclusive():
        with making(Plan()) as plan:
            yield plan
        plan.save()


def importing(work: Callable[[Plan], T], *, dry_run: bool = False) -> T:
    """Let `work` make a plan, and save that. It runs again if the catalog changed meanwhile."""
    if plan := active.get():
        return work(plan)
    for _ in range(ATTEMPTS):
        seen = catalog_state()
        with making(Plan(is_whole=True)) as plan:
            outcome = work(plan)
        try:
            if dry_run or plan.save(seen):
                return outcome
        except IntegrityError:
            # Not every writer takes the lock: signing in can create a group.
            if seen == catalog_state():
                raise
    raise Outdated(gettext("Others kept changing the catalog, so nothing was imported. Try again."))
