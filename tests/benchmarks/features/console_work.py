"""The console's rows for daily work: approvals, the inbox, the audit log and the dashboard."""

import uuid
from datetime import timedelta

from django.test import override_settings
from django.utils import timezone

from audit import sealer
from chat.actions import handoffs
from chat.live.consumers import QueuePage
from chat.models import Call, Conversation, Handoff, Message, Turn
from chat.rendering.patches import Patcher
from tests.benchmarks.big_data import fill_log, fill_spend, insert
from tests.benchmarks.features.console_site import add_users, prose
from tests.support.scripted import calls, say
from tools_admin.models import Tool, User

REFUND = ("refund", {"order_id": "A-1", "amount": 120})


def columns_of(row):
    return {field.attname: getattr(row, field.attname) for field in row._meta.concrete_fields}


def copy_for_others(conversation, count):
    """Give each of `count` new users a copy of the conversation, and of all that is in it."""
    own = {"conversation": conversation}
    tables = {Conversation: [columns_of(Conversation.objects.get(pk=conversation.pk))]}
    for model in [Turn, Message, Call, Handoff]:
        tables[model] = list(map(columns_of, model.objects.filter(**own)))
    users = add_users(count, attributes={"customer_id": "C-2"})
    keys = {user: uuid.uuid4() for user in users}

    def copy(row, user):
        numbered = {key for key in ["id", "turn_id", "message_id"] if isinstance(row.get(key), int)}
        new = {"id": uuid.uuid4() if "conversation_id" in row else keys[user]}
        new |= {"user_id": user, "conversation_id": keys[user]}
        new |= {key: -(user * 1000 + row[key] % 1000) + 10**9 for key in numbered}
        return row | {key: value for key, value in new.items() if key in row}

    for model, rows in tables.items():
        if rows:
            insert(model, [copy(row, user) for user in users for row in rows])


def chat_a_little(world, turns=3):
    world.new_conversation()
    for _ in range(turns):
        world.turn(say(f"**{prose(4)}**\n\n- {prose(12)}\n- {prose(20)}"), text=prose(15))


def waiting_requests(site, count):
    world = site.world
    chat_a_little(world)
    world.turn(calls(REFUND), text=prose(20))
    copy_for_others(world.conversation, count - 1)
    return world.waiting_call()


def long_talks(site, messages):
    """A full page of requests, each at the end of a conversation."""
    world = site.world
    world.new_conversation()
    with override_settings(AGENTSITE_MESSAGES_PER_MINUTE=1000):
        for _ in range(messages // 2):
            world.turn(say(f"**{prose(4)}**\n\n{prose(150)}"), text=prose(25))
        world.turn(calls(REFUND), text=prose(20))
    copy_for_others(world.conversation, 29)
    return world.waiting_call()


def many_choices(site, count):
    """A full page of requests, with an argument that has so many allowed values."""
    values = [f"A-{number}" for number in range(count)]
    properties = {"order_id": {"type": "string", "enum": values}, "amount": {"type": "number"}}
    site.world.set_catalog(refund={"parameters": {"type": "object", "properties": properties}})
    return waiting_requests(site, 30)


def unknown_outcomes(site, count):
    call = waiting_requests(site, count)
    now = timezone.now()
    Call.objects.update(status="unknown", awaiting="", sends=1, sent_at=now, detail=prose(10))
    call.refresh_from_db()
    return call


def queue_frame(site, call):
    """What an open queue does when a request leaves it."""
    page = QueuePage()
    page.cards, page.regions, page.filters = Patcher(), Patcher(), {}
    page.refresh(site.admin)
    Call.objects.filter(pk=call.pk).update(status="expired", awaiting="")

    def action():
        assert str(call.pk) in page.refresh(site.admin)

    return action


def time_approvals(site):
    def approve(call, url):
        send = site.post(url, {"digest": call.digest})

        def action():
            send()
            assert Call.objects.get(pk=call.pk).status == "approved"

        return action

    def settle(call):
        send = site.post(f"/calls/{call.pk}/done/", {"case": call.case, "comment": prose(5)})

        def action():
            send()
            assert Call.objects.get(pk=call.pk).status == "done"

        return action

    row = site.rows(waiting_requests, "waiting", 3, 200)
    row("Approval queue", lambda call: site.get("/admin/approvals/", str(call.pk)))
    row("Approval queue", lambda call: site.get("/api/approvals", str(call.pk)), "API")
    row("Approval queue", lambda call: queue_frame(site, call), "live", changes=True)
    row("Approving", lambda call: approve(call, f"/calls/{call.pk}/approve/"), changes=True)
    row(
        "Approving",
        lambda call: approve(call, f"/api/approvals/{call.pk}/approve"),
        "API",
        changes=True,
    )
    for name, fill, unit, usual in [
        ("Approval queue after long talks", long_talks, "messages each", 6),
        ("Approval queue with a long enum", many_choices, "values", 200),
    ]:
        row = site.rows(fill, unit, 2, usual)
        row(name, lambda call: site.get("/admin/approvals/", str(call.pk)))
    row = site.rows(unknown_outcomes, "unknown", 3, 30)
    row("Unknown outcomes", lambda call: site.get("/admin/approvals/", str(call.pk)))
    row("Settling an outcome", settle, changes=True)


def waiting_people(site, count):
    world = site.world
    chat_a_little(world)
    handoffs.ask_for_a_person(world.customer, world.conversation.pk)
    copy_for_others(world.conversation, count - 1)
    return world.conversation.pk


def long_handoff(site, count):
    """`count` messages: each user's is followed by a call and an answer."""
    world = site.world
    world.new_conversation()
    world.turn(calls(("get_order", {"order_id": "A-1"})), say(prose(60)), text=prose(15))
    own, key = {"conversation": world.conversation}, world.conversation.pk
    messages = list(map(columns_of, Message.objects.filter(**own)))
    call = columns_of(Call.objects.get(**own))
    shifts = [-len(messages) * number + 10**6 for number in range(count // len(messages))]
    insert(Message, [row | {"id": row["id"] + shift} for shift in shifts for row in messages])
    copies = [{"id": uuid.uuid4(), "message_id": call["message_id"] + shift} for shift in shifts]
    insert(Call, [call | copy for copy in copies])
    handoffs.ask_for_a_person(world.customer, key)
    return key


def time_inbox(site):
    row = site.rows(waiting_people, "waiting", 3, 200)
    row("Inbox", lambda key: site.get("/admin/inbox/", str(key)))
    row("Inbox", lambda key: site.get("/api/inbox", str(key)), "API")
    row(
        "Taking a conversation",
        lambda key: site.post(f"/api/conversations/{key}/take", {}),
        "API",
        changes=True,
    )
    row = site.rows(long_handoff, "messages", 6, 60)
    row("A conversation in the inbox", lambda key: site.get(f"/admin/inbox/{key}/", "A-1"))


def big_result(site, kilobytes):
    """A turn whose tool returned so much. Return the event of that, and the last request's."""
    world = site.world
    items = [
        {"id": number, "note": prose(8), "price": {"amount": 12.5, "tags": ["a", "б"]}}
        for number in range(kilobytes * 7)
    ]
    world.service.answer = lambda request: {"items": items}
    world.new_conversation()
    world.turn(calls(("get_order", {"order_id": "A-1"})), say(prose(60)))
    world.service.reset()
    sealer.seal()
    return world.events("call.ended")[-1], world.events("model.asked")[-1]


def busy_days(site, events):
    users = list(User.objects.filter(pk__in=add_users(max(events // 100, 10))))
    fill_log(users, events, events // 10)
    fill_spend(users)
    return Tool.objects.get(name="refund").pk


def time_log(site):
    row = site.rows(big_result, "kB of result", 1, 90)
    row("Trace of a turn", lambda made: site.get(f"/admin/audit/turn/{made[0].turn}/", "A-1"))
    row("An audit event", lambda made: site.get(f"/admin/audit/event/{made[0].number}/", "items"))
    row(
        "A stored request",
        lambda made: site.get(f"/admin/audit/event/{made[1].number}/request/", "A-1"),
    )
    row = site.rows(busy_days, "events", 100, 5000)
    row("Dashboard", lambda _: site.get("/admin/?days=90"))
    row("Usage by user", lambda _: site.get("/admin/usage/?by=user"))
    row("Audit log, searched", lambda _: site.get("/admin/audit/?text=nowhere"))
    row("A tool's usage", lambda tool: site.get(f"/admin/catalog/tool/{tool}/usage/"))


def past_refunds(site, count):
    call = waiting_requests(site, count)
    ended = timezone.now() - timedelta(hours=1)
    Call.objects.update(status="done", awaiting="", ended_at=ended)
    rules = [
        {"when": {"amount": {"maximum": limit}}, "then": "user"} for limit in range(10, 60, 10)
    ]
    site.world.set_catalog(refund={"rules": rules})
    return f"/admin/catalog/tool/{call.tool_id}/rules/"


def time_rows(site):
    time_approvals(site)
    row = site.rows(past_refunds, "past calls", 5, 200)
    row("Trying rules", lambda url: site.press(url, "try", "A-1"))
    time_inbox(site)
    time_log(site)
