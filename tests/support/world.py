"""The engine in this process, with Celery's queue in the test's hands, so races can be staged."""

import json
from collections import deque
from datetime import timedelta

from django.db.models import F
from django.utils import timezone

from agentsite.documents import tasks as document_tasks
from audit import log
from audit.models import Event
from chat import sweeper, tasks
from chat.actions import approvals, messaging
from chat.billing import budgets
from chat.models import Call, Failure, Notification, Turn, status_after
from chat.notifications import delivery
from chat.runtime import dispatch
from tests.support import catalogs
from tests.support.snapshot import Snapshot
from tools_admin.access import people, roles
from tools_admin.catalog import importer
from tools_admin.lib import threads
from tools_admin.models import LanguageModel, Source, User

TASKS = {
    dispatch.EMBED: tasks.embed,
    dispatch.RUN_TURN: tasks.run_turn,
    dispatch.RUN_CALL: tasks.run_call,
    dispatch.REHEARSE: tasks.rehearse,
    dispatch.SUGGEST: tasks.suggest,
    dispatch.INDEX_DOCUMENTS: document_tasks.index_documents,
}


class World:
    # The first world is kept and copied, which is much quicker than building each.
    snapshot = None

    def __init__(self, folder, model, service):
        self.folder, self.model, self.service = folder, model, service
        self.queue, self.delays = deque(), []
        if World.snapshot:
            self.restore()
        else:
            self.build()
        self.customer, self.approver = User.objects.order_by("pk")
        self.conversation = messaging.start_conversation(self.customer, "support")

    def build(self):
        roles.ensure_roles()
        budgets.ensure_default()
        self.add_user("customer", "customers", customer_id="C-1")
        self.add_user("approver", roles.APPROVERS, staff=True)
        self.set_catalog()
        World.snapshot = Snapshot()

    def restore(self):
        World.snapshot.restore()
        shop = Source.objects.get()
        moved = shop.connection.model_copy(update={"base_url": self.service.url})
        Source.objects.update(**Source.columns_for(moved, shop.read_values()))

    def add_user(self, name, *groups, staff=False, **attributes):
        return people.save_user(
            log.COMMAND_LINE, name, groups=groups, staff=staff, attributes=attributes
        )

    def add_model(self, name, url, key="", **fields):
        row = LanguageModel(
            name=name, base_url=url, model=name, **{"preset": "other", "window": 32_768} | fields
        )
        row.set_key(key)
        row.save()
        return row

    def set_agent(self, **changes):
        self.import_catalog({"agents": [catalogs.shop("")["agents"][0] | changes]})

    def set_catalog(self, **changes):
        self.import_catalog(catalogs.shop(self.service.url, **changes))

    def import_catalog(self, catalog):
        (self.folder / "catalog.json").write_text(json.dumps(catalog))
        importer.import_file(log.COMMAND_LINE, self.folder / "catalog.json")

    def work(self):
        while self.queue:
            self.do_one_task()

    def do_one_task(self):
        """A task that was put off is done at once, as if its time had come."""
        task, key, delay = self.queue.popleft()
        if delay:
            self.delays.append(delay)
            Turn.objects.filter(pk=key).update(not_before=timezone.now())
        TASKS[task](key)

    def deliver(self, **time_passed):
        """Deliver the notifications that are due once so much time has passed."""
        Notification.objects.update(due_at=F("due_at") - timedelta(**time_passed))
        Failure.objects.update(paused_until=F("paused_until") - timedelta(**time_passed))
        for lane in delivery.due_lanes():
            delivery.drain(lane)

    def work_in_background(self):
        return threads.in_background(self.work)

    def send(self, text="Hello", page=""):
        messaging.send_message(self.conversation.user, self.conversation.pk, text, page=page)

    def turn(self, *steps, text="Hello", page=""):
        """Send a message, which the model answers with these steps, and do all the work."""
        self.model.script(*steps)
        self.send(text, page)
        self.work()

    def new_conversation(self, user=None):
        self.conversation = messaging.start_conversation(user or self.customer, "support")

    def approve(self, actor=None, edited=None):
        call = self.waiting_call()
        approvals.approve(actor or self.approver, call.pk, call.digest, edited)

    def waiting_call(self):
        return self.conversation.calls.get(status="waiting")

    def let_leases_lapse(self):
        past = timezone.now() - timedelta(seconds=1)
        for model in (Turn, Call):
            model.objects.exclude(lease_until=None).update(lease_until=past)
        sweeper.sweep()

    @property
    def status(self):
        return status_after(self.conversation.last_turn())

    @property
    def statuses(self):
        return [call.status for call in self.conversation.calls.all()]

    @property
    def last_text(self):
        return self.conversation.messages.last().text

    @property
    def cause_in_log(self):
        """Why the last failed turn did, as an administrator reads it."""
        details = self.events("turn.failed")[-1].details
        return details.get("detail", details["notice"])

    @property
    def told(self):
        """The tool results in the last request to the model."""
        messages = self.model.requests[-1]["messages"]
        return [json.loads(one["content"]) for one in messages if one["role"] == "tool"]

    @property
    def offered(self):
        tools = self.model.requests[-1].get("tools", [])
        return {tool["function"]["name"]: tool["function"] for tool in tools}

    def events(self, kind):
        return list(Event.objects.filter(kind=kind).order_by("number"))
