"""Changes to sources. A stored secret never goes to an address that it was not given for."""

from collections.abc import Mapping
from itertools import chain, count

from cryptography.fernet import InvalidToken
from django.utils.translation import gettext

from audit import log
from tools_admin.access.controls import require
from tools_admin.catalog import plans
from tools_admin.definitions import identity_checks
from tools_admin.definitions.connection import Connection
from tools_admin.definitions.tool_and_agent import digest
from tools_admin.exceptions import CatalogError, SecretNeeded
from tools_admin.models import Source, Website
from tools_admin.sources import registry


def stored_values(source: Source | Website) -> dict[str, str]:
    try:
        return source.read_values()
    except InvalidToken:  # A new one, or one saved under a key that has been lost.
        return {}


def called(name: str) -> Source | None:
    """The source of this name, or else the one that had it until it was renamed."""
    plan = plans.current()
    return plan.first(Source, "name", name) or next(
        (one for one in plan.rows(Source).values() if name in one.former_names), None
    )


def present(name: str) -> str:
    return source.name if (source := called(name)) else name


def name_to_save_under(name: str, written: Connection) -> str:
    """An old name with a new address may mean a new source, so it never moves the renamed one."""
    source = called(name)
    if source and source.name != name and source.connection.addresses() != written.addresses():
        raise CatalogError(
            f"{name} is now called {source}, which has another address. To move it, write "
            f"{source}. For a new source, use the console, or a catalog file that lists both"
        )
    return source.name if source else name


def by_reference(source: Source, written: Connection) -> tuple[Connection, dict[str, str]]:
    """A renamed source keeps its variables. An export must not send its secret to a namesake."""
    others = [one for one in plans.current().rows(Source).values() if one.pk != source.pk]
    taken = {key for one in others for key in one.connection.variables()}
    taken -= set(source.connection.variables() if source.pk else [])
    names = chain([source.name], (f"{source.name}_{number}" for number in count(2)))
    return next(one for one in map(written.by_reference, names) if not taken & one[1].keys())


def check_name(name: str) -> None:
    if not (0 < len(name) <= 64 and name.isprintable()):
        raise CatalogError(gettext("name: a source's name has 1 to 64 characters"))


def save(actor: log.Actor, name: str, written: Connection, given: Mapping[str, str]) -> Source:
    """`given` has values for ${NAME}s. One that it lacks is kept, unless the address changes."""
    require(actor, "change_source")
    check_name(name)
    if written.command and actor != log.COMMAND_LINE:
        raise CatalogError(
            gettext("command: only the catalog file can make the server run a program")
        )
    identity_checks.check(written)
    source_kind = registry.named(written.kind)
    filled = {key: given[key].strip() for key in written.variables() if given.get(key, "").strip()}
    with plans.editing() as plan:
        source = plan.first(Source, "name", name) or Source(name=name)
        connection, values = by_reference(source, written)
        values |= filled
        old = stored_values(source)
        kept = [key for key in connection.variables() if key not in values]
        if missing := [key for key in kept if key not in old]:
            raise SecretNeeded(gettext("the environment variable %s is not set") % missing[0])
        values = {key: values.get(key) or old[key] for key in connection.variables()}
        resolved = connection.resolved(values)
        identity_checks.check(resolved)
        source_kind.check_connection(resolved)
        if kept and digest(resolved.addresses()) != source.address_digest:
            raise SecretNeeded(
                gettext("the address has changed, so %s must be given again") % kept[0]
            )
        if source.pk and source.connection.kind != connection.kind:
            raise CatalogError(gettext("kind: a source cannot change its kind"))
        before, kind = source.config, "source.changed" if source.pk else "source.created"
        renewed = {"values_set": [key for key in values if values[key] != old.get(key)] or None}
        if not source.pk:
            plan.add(source)
        if before != connection.model_dump() or old != values:
            plan.update(source, **Source.columns_for(connection, values))
        plan.record_change(kind, actor, name, before, source.config | renewed)
    return source
