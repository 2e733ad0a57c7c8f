"""Gives a site this many waiting hand-offs, as many closed ones, and one long conversation.

It prints what a member of staff needs to open them.
"""

import json
import math
import os
import sys
from datetime import timedelta

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "agentsite.settings"
django.setup()

from django.conf import settings  # noqa: E402
from django.db import connection  # noqa: E402
from django.test import Client  # noqa: E402
from django.utils import timezone  # noqa: E402

from chat.models import Conversation, Handoff, Message, Turn  # noqa: E402
from chat.rendering.timeline import page_before  # noqa: E402
from chat.views.inbox.listing import ROWS_A_PAGE  # noqa: E402
from tools_admin.models import Agent, User  # noqa: E402

SAID = [("user", "My lamp came broken. " * 5), ("assistant", "I am **sorry** to hear that. " * 9)]

waiting, length = map(int, sys.argv[1:])
agent, now = Agent.objects.get(name="support"), timezone.now()
staff = User.objects.create(username="helper", is_staff=True)
agent.handoff_users.add(staff)


def made(model, rows):
    return model.objects.bulk_create((model(**row) for row in rows), batch_size=1000)


people = made(User, ({"username": f"customer{n}"} for n in range(2 * waiting)))
conversations = made(
    Conversation,
    (
        {"user": one, "agent": agent, "handoff_status": "waiting" if n % 2 else ""}
        for n, one in enumerate(people)
    ),
)
same = {"agent_version": agent.live, "status": "done", "started_by_user": True}
turns = made(Turn, ({"conversation": one, "user": one.user, **same} for one in conversations))
long = conversations[-1]
made(
    Message,
    (
        {"conversation": turn.conversation, "turn": turn, "role": role, "text": text}
        for turn in turns
        for role, text in SAID * (length // 2 if turn.conversation == long else 2)
    ),
)
made(
    Handoff,
    (
        {"conversation": one, "agent": agent, "opened_at": now - timedelta(seconds=n)}
        | ({} if one.handoff_status else {"status": "closed", "closed_at": now})
        for n, one in enumerate(conversations)
    ),
)
if connection.vendor == "postgresql":  # As its autovacuum would have by now.
    connection.cursor().execute("ANALYZE")

client = Client()
client.force_login(staff)
facts = {
    "cookie": f"{settings.SESSION_COOKIE_NAME}={client.session.session_key}",
    "conversation": str(long.pk),
    "first": page_before(long)[0],
    "last_page": math.ceil(waiting / ROWS_A_PAGE),
}
print(json.dumps(facts))
