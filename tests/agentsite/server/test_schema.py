import pytest
from django.db.migrations.loader import MigrationLoader

from agentsite.server import schema
from tests.support.site import MIGRATE, ONE_PROCESS, ROOT, SEVERAL, Site

DESCRIBE = "from tests.support import schemas; print(*schemas.lines(), sep='\\n')"
STEP_BY_STEP = "from django.core import management; management.call_command('migrate', verbosity=0)"
SEEDING = """
from django.db import migrations

class Migration(migrations.Migration):
    dependencies = [("tools_admin", "0001_initial")]
    operations = [migrations.RunSQL("CREATE TABLE seeded AS SELECT 1")]
"""


def test_the_migrations_are_found_without_loading_them():
    assert schema.on_disk() == set(MigrationLoader(None).disk_migrations)


@pytest.mark.slow
@pytest.mark.parametrize("setup", [ONE_PROCESS, pytest.param(SEVERAL, marks=pytest.mark.services)])
def test_a_new_database_is_what_the_migrations_make_step_by_step(tmp_path, setup):
    """If a new migration makes more than tables, add it to `schema.RUN_WHEN_EMPTY`."""

    def made_by(code, name):
        variables = {"AGENTSITE_DATA_DIR": str(tmp_path / name), "AGENTSITE_APPS": "own"}
        with Site(tmp_path, None, setup, PYTHONPATH=str(ROOT), **variables) as site:
            return sorted(site.python(f"{code}; {DESCRIBE}").splitlines())

    folder = tmp_path / "own" / "migrations"
    folder.mkdir(parents=True)
    (folder / "__init__.py").touch()
    (folder / "0001_initial.py").write_text(SEEDING)
    at_once = made_by(MIGRATE, "new")
    assert at_once == made_by(STEP_BY_STEP, "old")
    assert "seeded has 1 rows" in at_once
