"""Migrating the database, with short cuts for one that is up to date and for one that is empty."""

import pkgutil
from collections.abc import Iterable
from importlib.util import find_spec

from django.apps import apps
from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.db.migrations import RunPython
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder

Key = tuple[str, str]
# The other migrations that run code only change rows, which an empty database does not have.
RUN_WHEN_EMPTY = [("audit", "0003_unsealed_events")]


def migrate() -> None:
    if on_disk() <= set(MigrationRecorder(connection).applied_migrations()):
        return
    create_if_empty()
    call_command("migrate", verbosity=0, interactive=False)


def create_if_empty() -> None:
    if not connection.introspection.table_names():
        loader = MigrationLoader(connection)
        create_at_once(loader, loader.graph.leaf_nodes())


def on_disk() -> set[Key]:
    """The migrations' names, found without importing them."""
    found = set()
    for app in apps.get_app_configs():
        package, _ = MigrationLoader.migrations_module(app.label)
        spec = find_spec(package) if package else None
        for module in pkgutil.iter_modules((spec and spec.submodule_search_locations) or []):
            if not module.ispkg and module.name[0] not in "_~":
                found.add((app.label, module.name))
    return found


def create_at_once(loader: MigrationLoader, targets: Iterable[Key]) -> None:
    """Give an empty database the tables that these migrations lead to, and record them as applied.

    Step by step, Django spends many seconds building the models again after each change. Apps
    in AGENTSITE_APPS are left for `migrate`, since their migrations may do anything.
    """
    added = {app.label for app in apps.get_app_configs() if is_added(app.name)}
    own = [key for key in targets if key[0] not in added]
    keys = sorted({key for target in own for key in loader.graph.forwards_plan(target)})
    labels = {label for label, _ in keys}
    if labels & added:
        return
    models, recorder = loader.project_state(own).apps, MigrationRecorder(connection)
    recorder.ensure_schema()
    with connection.schema_editor() as editor:
        for model in models.get_models():
            if model._meta.app_label in labels and model._meta.managed and not model._meta.proxy:
                editor.create_model(model)
        for key in keys:
            migration = loader.get_migration(*key)
            for operation in migration.operations:
                if key in RUN_WHEN_EMPTY and isinstance(operation, RunPython):
                    operation.code(models, editor)
            for applied in [*migration.replaces, key]:
                recorder.record_applied(*applied)


def is_added(module: str) -> bool:
    """An entry names the app's module, or a class in it."""
    return any(f"{entry}.".startswith(f"{module}.") for entry in settings.AGENTSITE_APPS)
