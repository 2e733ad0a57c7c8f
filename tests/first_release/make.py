"""Store a data folder and its backup for later versions: python -m tests.first_release.make

Run it only for the first release: the point of the archive is that it stays as it is.
"""

import os
import sqlite3
import tempfile
import zipfile
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import django
from django.utils import timezone

from tests.support.scripted import ScriptedModel, calls, say
from tests.support.service import Answer, Service

ARCHIVE = Path(__file__).with_name("site.zip")
TOOLS = "tests.first_release.tools"
TOTP_SECRET = "JBSWY3DPEHPK3PXPJBSWY3DPEHPK3PXP"
MODEL_KEY = "model-key-51c2"
CARD = "4111111111111111"


def set_up(folder, model_url):
    for name in [name for name in os.environ if name.startswith(("AGENTSITE_", "OPENAI_"))]:
        del os.environ[name]
    os.environ.update(
        DJANGO_SETTINGS_MODULE="agentsite.settings",
        DATABASE_URL="",
        REDIS_URL="",
        AGENTSITE_DATA_DIR=str(folder / "data"),
        AGENTSITE_TOOL_MODULES=TOOLS,
        OPENAI_BASE_URL=model_url,
        OPENAI_MODEL="scripted",
        # With this and a clock in the past, the site is the same on any day that it is opened.
        AGENTSITE_APPROVAL_HOURS=str(200 * 365 * 24),
    )
    shift = datetime.now(UTC) - datetime(2020, 1, 6, tzinfo=UTC)
    timezone.now = lambda: datetime.now(UTC) - shift
    django.setup()


def add_accounts(world):
    from allauth.mfa.recovery_codes.internal.auth import RecoveryCodes
    from allauth.mfa.totp.internal.auth import TOTP

    from agentsite.accounts import tokens
    from audit import log
    from tests.support.accounts import PASSWORD
    from tools_admin.access import roles

    admin = world.add_user("admin", roles.ADMINISTRATORS, roles.APPROVERS, staff=True)
    for user in [admin, world.customer]:
        user.set_password(PASSWORD)
        user.save()
    TOTP.activate(admin, TOTP_SECRET)
    RecoveryCodes.activate(admin)
    people = [world.customer, world.approver]
    return {user.username: tokens.issue(log.COMMAND_LINE, user, "stored") for user in people}


def add_catalog(world):
    from agentsite.demo import load
    from audit import log
    from chat.models import Budget
    from tests.support import catalogs
    from tools_admin.catalog import versions
    from tools_admin.models import Tool

    load.stock_the_shop()
    world.set_catalog(send_mail={"sensitive": ["text"]})
    world.import_catalog({"tools": [{"name": "pay_out", "grants": catalogs.CUSTOMERS}]})
    world.set_agent(tools=["get_order", "refund", "send_mail", "pay_out"])
    world.add_model("stored", "https://models.example.com/v1", MODEL_KEY, input_price="0.25")
    Budget.objects.create(scope="one", user=world.customer, period="month", money="12.3456")
    tool = Tool.objects.get(name="get_order")
    draft = tool.live.definition.model_copy(update={"description": "A draft's wording."})
    versions.save_draft(log.COMMAND_LINE, tool, draft)


def run_a_scenario(world):
    from tests.support import lab

    lab.add(lab.scenario())
    lab.run(world, calls(("get_order", {"order_id": "A-1"})), say("It has shipped."))


def have_conversations(world):
    from audit import log
    from chat.actions import erasure
    from chat.models import Conversation

    def approved(call, text):
        world.new_conversation()
        world.turn(calls(call), say("That is all I know."), text=text)
        world.approve()
        world.work()

    world.service.answer = lambda request: {"notes": "Long. " * 4000}
    world.turn(calls(("get_order", {"order_id": "A-1"})), say("Уже в пути."), text="Где A-1?")
    world.service.answer = lambda request: {"ok": True}
    approved(("send_mail", {"text": CARD}), f"Mail {CARD}")
    world.service.answer = lambda request: Answer({}, 500)
    approved(("refund", {"order_id": "A-1", "amount": 19.99}), "Refund A-1")
    world.new_conversation()
    world.turn(calls(("pay_out", {"amount": 20})), text="Pay me")
    # Last, so that the highest turn id is one that only the audit log remembers.
    world.new_conversation()
    world.turn(say("Forgotten."), text="Forget this")
    erasure.erase(log.COMMAND_LINE, Conversation.objects.filter(pk=world.conversation.pk))


def pack(folder, tokens):
    from agentsite.backups import dump

    dump.back_up(folder / "site.backup", lambda: None)
    with closing(sqlite3.connect(folder / "data/db.sqlite3")) as database:
        database.execute("VACUUM INTO ?", [str(folder / "whole.sqlite3")])
    assert str(Path.cwd()).encode() not in (folder / "whole.sqlite3").read_bytes()
    assert str(folder).encode() not in (folder / "whole.sqlite3").read_bytes()
    with zipfile.ZipFile(ARCHIVE, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(folder / "whole.sqlite3", "data/db.sqlite3")
        for path in [*sorted(folder.glob("data/*.key")), folder / "site.backup"]:
            archive.write(path, path.relative_to(folder))
        for name, token in tokens.items():
            archive.writestr(f"{name}.token", token)


def main():
    with tempfile.TemporaryDirectory() as name, ScriptedModel() as model, Service() as service:
        folder = Path(name)
        set_up(folder, model.url)
        from agentsite.server import startup
        from chat.runtime import dispatch
        from tests.support.world import World

        startup.prepare(check_keys=True)
        world = World(folder, model, service)
        dispatch.send = lambda *task: world.queue.append(task)
        startup.load_python_tools()
        run_a_scenario(world)
        add_catalog(world)
        tokens = add_accounts(world)
        have_conversations(world)
        pack(folder, tokens)
    print(f"Wrote {ARCHIVE.name}: {ARCHIVE.stat().st_size:,} bytes.")


if __name__ == "__main__":
    main()
