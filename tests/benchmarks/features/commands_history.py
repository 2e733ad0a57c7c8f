"""The rows for what grows with a site's past: the log, backups, starting, and the sweeper."""

import random
import tempfile
import uuid
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path

from asgiref.sync import async_to_sync
from django.test import override_settings
from django.utils import timezone

from agentsite.server import run
from chat import sweeper
from chat.actions import erasure
from chat.models import Conversation, Handoff, Notification
from chat.notifications import delivery
from tests.benchmarks.big_data import fill_log
from tests.support import catalogs
from tests.support.scripted import calls
from tools_admin import storage
from tools_admin.models import Document, Source, User


def history(bench, events):
    """With a user and a stored file for each 100 events. The customer wrote a fiftieth of it."""
    hundreds = events // 100
    users = User.objects.bulk_create(User(username=f"user{number}") for number in range(hundreds))
    fill_log(users * 49 + [bench.world.customer] * hundreds, events, events // 10)
    bench.world.import_catalog({"sources": [{"name": "help", "kind": "documents"}]})
    done = {"source": Source.objects.get(name="help"), "status": "done", "size": 100_000}
    Document.objects.bulk_create(
        Document(name=f"{number}.pdf", key=storage.put(random.randbytes(100_000)), **done)
        for number in range(hundreds)
    )
    return events


def time_log(bench, row):
    def command(*words, says):
        return lambda _: bench.command(*words, says=says)

    async def lines_in(response):
        return sum([piece.count(b"\n") async for piece in response.streaming_content])

    def downloading(events):
        def download():
            response = bench.client.get("/admin/audit/export.jsonl")
            assert async_to_sync(lines_in)(response) > events * 0.8

        return download

    def erasing(_):
        address = f"/admin/people/{bench.world.customer.pk}/erase/"
        return bench.page(address, {"username": "customer"}, says="has been erased")

    row("Adding a user", "command", command("adduser", "anna", "--token", says="API token"))
    row("Verifying the log", "command", command("audit", "verify", says="intact"))
    row("Exporting the log", "command", command("audit", "export", says="call.ended"))
    row("Exporting the log", "page", downloading)
    as_csv = command("audit", "export", "--format=csv", says="call.ended")
    row("Exporting the log as CSV", "command", as_csv)
    erase = command("audit", "erase", "--user=customer", says="The account is erased")
    row("Erasing a person", "command", erase)
    row("Erasing a person", "page", erasing)


def time_backups(bench, row, empty_site):
    def backing_up(events):
        (bench.site.folder / f"{events}.gz").unlink(missing_ok=True)
        return bench.command("backup", f"{events}.gz", says="stored files")

    def restoring(events):
        if not (backup := bench.site.folder / f"{events}.gz").exists():
            backing_up(events)()
        new = sites.enter_context(empty_site(Path(tempfile.mkdtemp(dir=bench.site.folder))))

        def restore():
            assert "Stored files restored" in new.run("restore", backup).stdout

        return restore

    row("Backup", "command", backing_up)
    with ExitStack() as sites:
        row("Restore", "command", restoring)


def idle_site(bench, events):
    """With a hand-off that waits for each 1,000 events."""
    history(bench, events)
    bench.world.add_user("agent", "support", staff=True)
    bench.world.set_agent(**catalogs.HANDOFF)
    Handoff.objects.bulk_create(
        Handoff(conversation=one, agent_id=one.agent_id, cause="user")
        for one in Conversation.objects.all()[: events // 1000 + 1]
    )


def sweep_for_a_minute():
    schedule = sweeper.Schedule(sweeper.own_jobs() | run.JOBS)
    for second in range(0, 60, sweeper.OFTEN):
        schedule.run_due(second)
    assert not Handoff.objects.exclude(status="waiting").exists()


def old_conversations(bench, count):
    fill_log([bench.world.customer], count * 20, count)
    Conversation.objects.update(active_at=timezone.now() - timedelta(days=31))


@override_settings(AGENTSITE_RETENTION_DAYS=30)
def apply_retention():
    while erasure.apply_retention():
        pass
    assert not Conversation.objects.exists()


def outbox(bench, count):
    """Copies of the news that a refund waits."""
    bench.model.script(calls(("refund", {"order_id": "A-1", "amount": 20})))
    assert bench.site.run("ask", "--user=customer", "Refund A-1", check=False).returncode == 3
    news = Notification.objects.filter(transport="webhook", kind="requested").values().get()
    Notification.objects.all().delete()
    due = {"due_at": timezone.now()}
    copies = (Notification(**news | due | {"id": uuid.uuid4()}) for _ in range(count))
    Notification.objects.bulk_create(copies)
    return count


def time_background(bench):
    def delivering(count):
        def deliver():
            delivery.drain(*delivery.due_lanes())
            assert len(bench.service.ledger) == count

        bench.service.reset()
        return deliver

    row = bench.rows(idle_site, "events", 200, 3000)
    row("An idle minute", "sweeper", lambda _: sweep_for_a_minute)
    row = bench.rows(old_conversations, "conversations", 2, 20)
    row("Retention", "sweeper", lambda _: apply_retention)
    bench.rows(outbox, "notifications", 2, 20)("Delivering webhooks", "sweeper", delivering)


def time_all(bench, empty_site):
    def start_and_stop():
        bench.site.port = 0
        bench.site.start().kill()

    row = bench.rows(history, "events", 200, 3000)
    time_log(bench, row)
    time_backups(bench, row, empty_site)
    row("Serving, up to the first answer", "command", lambda _: start_and_stop)
    time_background(bench)
