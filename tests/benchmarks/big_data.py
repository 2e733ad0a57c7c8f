"""Ninety made-up days of a busy site, written straight into its tables."""

import random
import uuid
from collections import Counter, defaultdict
from datetime import timedelta
from types import SimpleNamespace

from django.core.management.color import no_style
from django.db import connection, connections, transaction
from django.utils import timezone

from audit import chain, sealer
from audit.models import Event, Head, Payload, Spend
from chat.billing.report import first_of_last
from chat.models import Call, Conversation, Message, Turn
from tools_admin.models import Agent, Tool, User

DAYS = 90
MODELS = {"large": 2500, "small": 300}  # Billionths for an input token.
FILLER = "word " * 30


def insert(model, rows):
    """Rows are dicts with the same keys. Many times quicker than `bulk_create`."""
    connection, blank = connections["default"], model()
    given = [field for field in model._meta.concrete_fields if field.attname in rows[0]]
    rest = [f for f in model._meta.concrete_fields if f not in given and not f.primary_key]
    defaults = [field.get_db_prep_save(field.pre_save(blank, True), connection) for field in rest]
    columns = ", ".join(f'"{field.column}"' for field in given + rest)
    table = f"{model._meta.db_table} ({columns})"
    values = (
        [field.get_db_prep_save(row[field.attname], connection) for field in given] + defaults
        for row in rows
    )
    with transaction.atomic(), connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("PRAGMA cache_size=-1000000")
            marks = ", ".join(["%s"] * len(given + rest))
            cursor.executemany(f"INSERT INTO {table} VALUES ({marks})", values)
        else:
            with cursor.copy(f"COPY {table} FROM STDIN") as copy:
                for row in values:
                    copy.write_row(row)


def busyness(day, age):
    return (0.45 if day.weekday() > 4 else 1) * (1.6 - age / DAYS) * random.uniform(0.85, 1.15)


def events_of_turn(tool, status, is_decided):
    """Each is a kind, an actor (None for the user), a status, and seconds since the last."""
    yield "message.sent", None, "", 0
    yield "model.asked", "(system)", "", 0
    if random.random() < 0.015:
        yield "model.failed", "(system)", "failed", 1
        yield "turn.failed", "(system)", "failed", 0
        return
    yield "model.replied", "(model)", "", 2
    if tool:
        if is_decided:
            yield "approval.requested", "(system)", "", 0
            yield "approval.approved", "approver", "", random.lognormvariate(6, 1)
        yield "call.started", "(system)", "", 0
        yield "call.ended", "(system)", status, 1
        yield "model.asked", "(system)", "", 0
        yield "model.replied", "(model)", "", 2


def fill_log(users, events, conversations):
    now, agent, tools = timezone.now(), Agent.objects.get(), list(Tool.objects.all())
    sealer.seal()
    head, rows, turns = Head.objects.get(), defaultdict(list), events // 6
    approver = User.objects.get(username="approver")
    weights = [busyness(now - timedelta(days=age), age) for age in range(DAYS)]
    ages = [age + random.random() for age in random.choices(range(DAYS), weights, k=turns)]
    for turn, age in enumerate(sorted(ages, reverse=True), 1):
        at = now - timedelta(days=age)
        if len(rows[Conversation]) < turn * conversations / turns:
            user, conversation = random.choice(users), uuid.uuid4()
            row = {"id": conversation, "user_id": user.pk, "agent_id": agent.pk, "active_at": at}
            rows[Conversation].append(row)
        within = {"conversation_id": conversation, "created_at": at}
        rows[Turn].append(
            within
            | {"id": turn, "user_id": user.pk, "agent_version_id": agent.published_id}
            | {"status": "done", "started_by_user": True}
        )
        rows[Message].append(within | {"id": turn, "turn_id": turn, "role": "assistant"})
        tool, call = random.random() < 0.72 and random.choice(tools), uuid.uuid4()
        status = random.choices(["done", "failed", "invalid", "unknown"], [950, 28, 20, 2])[0]
        if tool:
            rows[Call].append(
                within
                | {"id": call, "turn_id": turn, "message_id": turn, "user_id": user.pk}
                | {"result": "{}", "position": 0, "name": tool.name, "tool_id": tool.pk}
                | {"version_id": tool.published_id, "status": status.replace("unknown", "done")}
            )
        for kind, actor, outcome, seconds in events_of_turn(tool, status, random.random() < 0.2):
            at, head.number = min(now, at + timedelta(seconds=seconds)), head.number + 1
            of_call = kind.startswith(("call.", "approval."))
            body = f'{{"text": "{head.number} {FILLER}"}}'
            payload = chain.payload_digest(body, conversation)
            rows[Payload].append({"digest": payload, "body": body})
            event = SimpleNamespace(
                nonce=None,
                number=head.number,
                at=at,
                kind=kind,
                status=outcome,
                actor=actor or user.username,
                actor_id={None: user.pk, "approver": approver.pk}.get(actor),
                user=user.username,
                turn=turn,
                subject=tool.name if of_call else agent.name,
                conversation=conversation,
                call=call if of_call else None,
                payload_id=payload,
            )
            event.seal = sealer.seal_of(event, head.link, head.number)
            head.link = sealer.link_after(event.seal)
            rows[Event].append(vars(event))
    for model in [Conversation, Turn, Message, Call, Payload, Event]:
        insert(model, rows[model])
    head.save()
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), [Turn, Message]):
            cursor.execute(statement)


def fill_spend(users):
    """A fifth of the users spend something on any day."""
    rows = []
    for age in reversed(range(DAYS)):
        day, totals = first_of_last(age + 1), defaultdict(Counter)
        busy, cached = busyness(day, age), random.uniform(0.7, 0.8) - age / 300
        spenders = [(user, "chat") for user in random.sample(users, len(users) // 5)]
        for user, purpose in spenders + [(user, "lab") for user in users[: age % 5]]:
            model, steps = random.choice(list(MODELS)), random.randint(1, 9)
            steps *= 40 if purpose == "lab" else 1
            tokens = int(steps * busy * random.randint(1500, 4000))
            amounts = {"steps": steps, "input": tokens, "cached": int(tokens * cached)}
            amounts |= {"output": tokens // 20, "reasoning": tokens // 60}
            amounts |= {"cost": tokens * MODELS[model]}
            totals[purpose, model].update(amounts)
            names = {"day": day, "purpose": purpose, "agent": "support", "model": model}
            rows.append(names | amounts | {"user": user.username})
        for (purpose, model), amounts in totals.items():
            names = {"day": day, "purpose": purpose, "agent": "support", "model": model}
            rows.append(names | amounts | {"user": ""})
    insert(Spend, rows)
