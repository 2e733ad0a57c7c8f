"""Store a site with every kind of data for later versions: python -m tests.second_release.make

Run it only until the second release is out: the point of the archive is that it stays as it is.
"""

import gzip
import json
import os
import sqlite3
import sys
import tempfile
import zipfile
from contextlib import closing
from pathlib import Path

from tests.first_release import make as first
from tests.support.messengers import FakeSlack, FakeTelegram
from tests.support.scripted import ScriptedModel

ARCHIVE = Path(__file__).with_name("site.zip")
MAY_BE_EMPTY = {
    # Their rows last for moments.
    "accounts_cacheentry",
    "tools_admin_place",
    # Only the demo's tools write these.
    "demo_email",
    "demo_refund",
    # Django's and allauth's own.
    "django_admin_log",
    "account_emailaddress",
    "account_emailconfirmation",
    "socialaccount_socialaccount",
    "socialaccount_socialapp",
    "socialaccount_socialtoken",
}


def check_has_every_kind(database):
    tables = [name for (name,) in database.execute("SELECT tbl_name FROM sqlite_master")]
    empty = {name for name in tables if not database.execute(f"SELECT 1 FROM {name}").fetchone()}
    assert empty <= MAY_BE_EMPTY, f"Add rows to {sorted(empty - MAY_BE_EMPTY)}."


def check_has_no_paths(folder, contents):
    for name, content in contents.items():
        plain = gzip.decompress(content) if name.endswith(".backup") else content
        for path in [folder, Path(__file__).parents[2], sys.prefix]:
            assert f"{path}/".encode() not in plain, f"{name} holds {path}."


def pack(folder, known):
    """`known` is what the site's people and services hold: tokens, and the ids in their links."""
    from agentsite.backups import dump
    from chat.models import Scenario
    from chat.scenarios.formats import scenario_file
    from tools_admin.catalog import export
    from tools_admin.files import yaml_writer

    dump.back_up(folder / "site.backup", lambda: None)
    with closing(sqlite3.connect(folder / "data/db.sqlite3")) as database:
        check_has_every_kind(database)
        database.execute("VACUUM INTO ?", [str(folder / "whole.sqlite3")])
    paths = [*folder.glob("data/*.key"), *folder.glob("data/files/**/*"), folder / "site.backup"]
    contents = {str(one.relative_to(folder)): one.read_bytes() for one in paths if one.is_file()}
    contents |= {
        "data/db.sqlite3": (folder / "whole.sqlite3").read_bytes(),
        "catalog.yaml": yaml_writer.as_yaml(export.content()).encode(),
        "scenarios.yaml": scenario_file.as_yaml(Scenario.objects.all()).encode(),
        "known.json": json.dumps(known, indent=2, default=str).encode(),
    }
    check_has_no_paths(folder, contents)
    with zipfile.ZipFile(ARCHIVE, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in sorted(contents.items()):
            archive.writestr(name, content)


def main():
    with (
        tempfile.TemporaryDirectory() as name,
        ScriptedModel() as model,
        FakeSlack() as slack,
        FakeTelegram() as telegram,
    ):
        folder = Path(name)
        first.set_up(folder, model.url)
        from tests.second_release import contents
        from tests.second_release.hosts import Hosts

        with Hosts() as hosts:
            os.environ.update(hosts.variables | slack.variables | telegram.variables)
            known = contents.fill(folder, model, hosts)
        pack(folder, known | {bot.name: list(map(vars, bot.messages)) for bot in [slack, telegram]})
    print(f"Wrote {ARCHIVE.name}: {ARCHIVE.stat().st_size:,} bytes.")


if __name__ == "__main__":
    main()
