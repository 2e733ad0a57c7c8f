"""Every version must open the first release's data folder, and restore its backup."""

import gzip
import json
import shutil
import stat
from pathlib import Path

import pytest

from tests.first_release import make
from tests.support import catalogs
from tests.support.accounts import code_for
from tests.support.scripted import say
from tests.support.site import SEVERAL, Api, Site
from tests.support.visitor import Visitor

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
READ_SECRETS = """
from tools_admin.models import LanguageModel, Source
print(LanguageModel.objects.get().read_key(), Source.objects.get(name="shop").access().__dict__)
"""
PAGES = {
    "/admin/": "Agentsite",
    "/admin/approvals/": "Pay out",
    "/admin/audit/?text=erased": "audit.erased",
    "/admin/audit/turn/1/": "Где A-1?",
    "/admin/catalog/source/1/": "shop",
    "/admin/catalog/tool/1/": "A draft",
    "/admin/catalog/agent/1/": "You help with orders.",
    "/admin/chat/budget/": "customer",
    "/admin/models/": "stored",
    "/admin/scenarios/": "tracks",
    "/admin/scenarios/runs/1/": "tracks",
    "/admin/scenarios/attempts/1/": "It has shipped.",
    "/admin/tools_admin/user/": "approver",
    "/admin/usage/?since=2020-01-01&until=2020-01-31": "customer",
}
MIGRATION = """
from django.db.migrations import *
from django.db.models import *

class Migration(Migration):
    dependencies = [("tools_admin", "0001_initial"), {after}]
    operations = [{operations}]
"""
OLDER = MIGRATION.format(
    after="",
    operations="""
        CreateModel("Note", [
            ("id", AutoField(primary_key=True)),
            ("user", ForeignKey("tools_admin.User", CASCADE)),
            ("text", TextField()),
        ]),
        RunSQL("INSERT INTO notes_note (user_id, text) SELECT id, username FROM tools_admin_user"),
    """,
)
NEWER = MIGRATION.format(
    after='("notes", "0001")', operations='RenameField("Note", "text", "body")'
)


def unpack(site):
    shutil.unpack_archive(make.ARCHIVE, site.folder)
    site.env |= {"AGENTSITE_TOOL_MODULES": make.TOOLS, "PYTHONPATH": str(ROOT)}


def check_is_whole(site, model):
    site.start()
    secrets = site.run("shell", "-v0", "-c", READ_SECRETS).stdout
    assert make.MODEL_KEY in secrets
    assert catalogs.TOKEN in secrets

    admin, customer = Visitor(site.url), Visitor(site.url)
    admin.submit(admin.sign_in("admin"), code=code_for(make.TOTP_SECRET))
    for path, text in PAGES.items():
        page = admin.get(path).raise_for_status()
        assert (page.history, text in page.text) == ([], True), path
    assert make.CARD not in admin.get("/admin/audit/export.jsonl").raise_for_status().text

    asker, approver = (
        Api(site, (site.folder / f"{name}.token").read_text()) for name in ["customer", "approver"]
    )
    (waiting,) = approver.get("/approvals")["items"]
    model.respond_with(lambda body: say("It is paid."))
    approver.approve_the_only_request()
    assert asker.wait_for(waiting["conversation"], "idle")["calls"][0]["status"] == "done"
    assert model.requests[-1]["messages"][-1]["content"] == '"Paid 20."'
    assert "Где A-1?" in customer.sign_in("customer").text
    assert "It is paid." in customer.get(f"/chat/{waiting['conversation']}/").text

    # The new turn must not take the id of the erased one.
    asker.wait_for(asker.say("Hello"), "idle")
    events = map(json.loads, admin.get("/admin/audit/export.jsonl").text.splitlines())
    begun = [event["turn"] for event in events if event["kind"] == "message.sent"]
    assert len(set(begun)) == len(begun) == 6
    assert "intact" in site.run("audit", "verify").stdout
    assert "Traceback" not in site.all_output


def contents_of(backup):
    """For each table, its id counter and its rows in any order."""
    tables = {}
    for line in map(json.loads, gzip.decompress(backup.read_bytes()).splitlines()[1:-1]):
        if isinstance(line, dict):
            rows = tables[line["table"]] = {line["last_id"] or 0}
        else:
            rows.add(json.dumps(line, sort_keys=True))
    return tables


def test_the_data_folder_opens_whole(site, model):
    unpack(site)
    check_is_whole(site, model)


def test_the_backup_is_restored_only_whole_and_only_into_an_empty_site(site, model):
    unpack(site)
    shutil.rmtree(site.data)
    whole = (site.folder / "site.backup").read_bytes()
    (site.folder / "cut.backup").write_bytes(whole[:-2000])
    refused = site.run("restore", "cut.backup", check=False)
    assert refused.stderr == "cut.backup is damaged, or is not an Agentsite backup.\n"

    assert "as they were" in site.run("restore", "--planned-move", "site.backup").stdout
    assert "not empty" in site.run("restore", "site.backup", check=False).stderr
    check_is_whole(site, model)
    site.run("backup", "new.backup")
    for path in [site.folder / "new.backup", site.data / "db.sqlite3", *site.data.glob("*.key")]:
        assert stat.S_IMODE(path.stat().st_mode) == 0o600


@pytest.mark.parametrize("options", [[], ["--check-waiting"]])
def test_a_restore_ends_the_request_and_the_tokens_in_the_backup(site, options):
    unpack(site)
    shutil.rmtree(site.data)
    printed = site.run("restore", "site.backup", *options).stdout
    assert "for staff to check under Approvals: 2\n" in printed
    assert "--token`): 2\n" in printed

    site.start()
    admin = Visitor(site.url)
    admin.submit(admin.sign_in("admin"), code=code_for(make.TOTP_SECRET))
    queue = admin.get("/admin/approvals/").text
    assert ("Pay out" in queue, "/approve/" in queue) == (True, False)
    assert make.MODEL_KEY in site.run("shell", "-v0", "-c", READ_SECRETS).stdout
    assert "intact" in site.run("audit", "verify").stdout


@pytest.mark.services
def test_the_site_moves_to_postgresql_and_to_a_later_schema(tmp_path, model):
    with Site(tmp_path, model.url, SEVERAL) as site:
        unpack(site)
        site.env["AGENTSITE_APPS"] = "notes"
        migrations = tmp_path / "notes/migrations"
        migrations.mkdir(parents=True)
        (migrations / "__init__.py").touch()
        (migrations / "0001.py").write_text(OLDER)
        site.run("backup", "before.backup", DATABASE_URL="")
        (migrations / "0002.py").write_text(NEWER)
        site.run("restore", "--planned-move", "before.backup")
        site.run("backup", "after.backup")
        before, after = (contents_of(tmp_path / f"{name}.backup") for name in ["before", "after"])
        # The restore's own event.
        changed = {table for table in before if before[table] != after[table]}
        assert changed == {"audit_event", "audit_head", "audit_payload"}
        assert '1, "customer"]' in str(after["notes_note"])
        assert b'["id","user_id","body"]' in gzip.decompress(
            (tmp_path / "after.backup").read_bytes()
        )
        check_is_whole(site, model)
