"""The scenario file: importing it, all or nothing, and exporting it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _
from pydantic import ValidationError

from audit import log
from chat.models import Scenario
from chat.scenarios import store
from chat.scenarios.formats import unquoted_values
from chat.scenarios.spec import Spec, tool_names
from tools_admin.definitions.base import Strict
from tools_admin.exceptions import CatalogError, first_problem, reason_for
from tools_admin.files import reader, yaml_writer

MAX_SCENARIOS = 5000


class Sections(Strict):
    scenarios: list[dict[str, Any]]


def import_file(actor: log.Actor, path: Path) -> int:
    return import_content(actor, reader.read(path, unquoted_values.meant), path.name)


def import_content(actor: log.Actor, content: Any, file_name: str) -> int:
    if content is None:
        raise CatalogError(_("%s is empty.") % file_name)
    try:
        entries = Sections.model_validate(content).scenarios
    except ValidationError as error:
        raise CatalogError(
            _("%(file_name)s is not a scenario file: %(problem)s.")
            % {"file_name": file_name, "problem": first_problem(error)}
        ) from None
    if len(entries) > MAX_SCENARIOS:
        raise CatalogError(
            _("%(file_name)s has more than %(max_scenarios)s scenarios.")
            % {"file_name": file_name, "max_scenarios": MAX_SCENARIOS}
        )
    specs: dict[tuple[str, str], Spec] = {}
    for number, entry in enumerate(entries, 1):
        with blaming(entry.get("name", f"number {number}")):
            spec = Spec.model_validate(entry)
            if (spec.agent, spec.name) in specs:
                raise CatalogError(_("the file names it more than once"))
            specs[spec.agent, spec.name] = store.with_checked_tools(spec)
    with log.exclusive(), store.saving(actor, list(specs.values()), tool_names()) as batch:
        for spec in specs.values():
            with blaming(spec.name):
                batch.add(spec)
    return len(entries)


@contextmanager
def blaming(name: Any) -> Iterator[None]:
    try:
        yield
    except (CatalogError, ValidationError) as error:
        raise CatalogError(
            _("Nothing was imported: scenario %(name)s: %(problem)s.")
            % {"name": name, "problem": reason_for(error)}
        ) from None


def as_yaml(scenarios: QuerySet[Scenario]) -> str:
    names = tool_names()
    entries = [
        store.readable(one, names).written() for one in scenarios.select_related("agent", "user")
    ]
    return yaml_writer.as_yaml({"scenarios": entries})
