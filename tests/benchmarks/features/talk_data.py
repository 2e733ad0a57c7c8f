"""Made-up texts, results and past conversations, in English and Russian."""

import random
import uuid
from datetime import timedelta
from itertools import count

from django.core.management.color import no_style
from django.db import connection
from django.db.models import Max
from django.utils import timezone

from audit.lib.text import to_json
from chat.models import Call, Conversation, Message, Turn
from tests.benchmarks.big_data import insert
from tools_admin.models import Agent, Tool

WORDS = """the order was sent from our warehouse on Monday and should reach your address within days
please check invoice payment parcel courier discount заказ уже отправлен со склада и придёт по
вашему адресу через несколько дней проверьте счёт оплату посылку курьера скидку""".split()  # noqa: SIM905
# Of every 20 calls: the tool, and how the call ended.
OUTCOMES = [("get_order", "done")] * 14 + [("add_note", "done")] * 2
OUTCOMES += [("get_order", "failed"), ("get_order", "invalid")]
OUTCOMES += [("refund", "rejected"), ("refund", "expired")]
CALLS = count()
# The share of results that are lists, of about 11 kB.
LISTS = 0.15
# Older than any limit on rates looks.
LONG_AGO = timezone.now() - timedelta(days=30)


def prose(words):
    return " ".join(random.choices(WORDS, k=words)).capitalize() + "."


def table(rows):
    lines = (f"| A-{n} | {prose(3)} | **{random.randint(5, 900)}.50** |" for n in range(rows))
    return "\n".join(["| Order | State | Total |", "|---|---|--:|", *lines])


def code(lines):
    body = (f'    total_{n} = price("A-{n}") * {n}  # {prose(2)}' for n in range(lines))
    return "\n".join(["```python", "def totals():", *body, "```"])


def answer(length):
    """Markdown of so many characters, or a block more."""
    kinds = [
        lambda: f"{prose(30)} See [the order](https://shop.example/orders/7). {prose(12)}",
        lambda: table(random.randint(3, 25)),
        lambda: "\n".join(f"- **{prose(1)}** {prose(8)}" for _ in range(4)),
        lambda: code(random.randint(3, 20)),
        lambda: f"## {prose(3)}\n\n{prose(40)}",
    ]
    text = prose(10)
    while len(text) < length:
        text += "\n\n" + random.choice(kinds)()
    return text


def record(number):
    lines = [{"sku": f"S-{n}", "title": prose(3), "price": 12.5 + n} for n in range(2)]
    address = {"city": prose(1), "street": prose(2)}
    return {"id": f"A-{number}", "paid": True, "note": prose(8), "to": address, "lines": lines}


def records(how_many):
    return {"orders": [record(number) for number in range(how_many)]}


def nested(depth):
    return {"title": prose(3), "parts": [nested(depth - 2)] if depth > 2 else []}


def past_call(tools, number):
    name, status = OUTCOMES[next(CALLS) * 7 % len(OUTCOMES)]
    arguments = {"text": prose(9)} if name == "add_note" else {"order_id": f"A-{number}"}
    error = "" if status == "done" else f"Order A-{number} is closed."
    found = records(30) if random.random() < LISTS else record(number)
    return {
        "id": uuid.uuid4(),
        "name": name,
        "wire_id": f"call_{uuid.uuid4().hex}",
        "tool_id": tools[name].pk,
        "version_id": tools[name].published_id,
        "is_read": name == "get_order",
        "asked": arguments,
        "arguments": arguments,
        "status": status,
        "result_status": status,
        "result": to_json({"status": status, "error": error} if error else found),
        "error": error,
        "sends": int(status in {"done", "failed"}),
    }


def conversations(user, how_many, exchanges, answer_length=300):
    """Each exchange is a question, a reply with two calls, and an answer. Return their ids."""
    agent, tools = Agent.objects.get(name="support"), {one.name: one for one in Tool.objects.all()}
    turn_ids, message_ids = (
        count((model.objects.aggregate(last=Max("pk"))["last"] or 0) + 1)
        for model in [Turn, Message]
    )
    talks, turns, messages, calls = [], [], [], []
    for number in range(how_many):
        at, key = LONG_AGO + timedelta(minutes=number), uuid.uuid4()
        talks.append({"id": key, "title": prose(4), "created_at": at, "active_at": at})
        for _ in range(exchanges):
            where = {"conversation_id": key, "created_at": at}
            turns.append(where | {"id": (turn := next(turn_ids))})
            where["turn_id"] = turn
            said = [("user", prose(15)), ("assistant", ""), ("assistant", answer(answer_length))]
            messages += [where | {"id": next(message_ids), "role": r, "text": t} for r, t in said]
            where |= {"message_id": messages[-2]["id"], "ended_at": at}
            calls += [where | past_call(tools, turn) | {"position": n} for n in range(2)]
    own = {"user_id": user.pk}
    ended = {"status": "done", "started_by_user": True, "language": "en"}
    insert(Conversation, [one | own | {"agent_id": agent.pk} for one in talks])
    insert(Turn, [one | own | ended | {"agent_version_id": agent.published_id} for one in turns])
    insert(Message, messages)
    insert(Call, [one | own for one in calls])
    settle()
    return [one["id"] for one in talks]


def outside_calls(user, how_many):
    """As an outside agent would have left them, 500 to a hidden conversation."""
    agent, tools = Agent.objects.get(name="support"), {one.name: one for one in Tool.objects.all()}
    keys = [uuid.uuid4() for _ in range(0, how_many, 500)]
    own = {"user_id": user.pk, "created_at": LONG_AGO}
    insert(Conversation, [own | {"id": key, "agent_id": agent.pk, "via": "mcp"} for key in keys])
    places = (own | {"conversation_id": keys[n // 500]} for n in range(how_many))
    insert(Call, [place | past_call(tools, n) for n, place in enumerate(places)])
    settle()


def settle():
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            for statement in connection.ops.sequence_reset_sql(no_style(), [Turn, Message]):
                cursor.execute(statement)
            cursor.execute("ANALYZE")  # As autovacuum would have.
