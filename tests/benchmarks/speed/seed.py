"""In a site's environment, makes and prints signed-in users who each have a conversation."""

import json
import os
import sys
import uuid

import django

os.environ["DJANGO_SETTINGS_MODULE"] = "agentsite.settings"
django.setup()

from django.conf import settings  # noqa: E402
from django.contrib.auth.models import Group  # noqa: E402
from django.db import transaction  # noqa: E402
from django.test import Client  # noqa: E402

from chat.actions import messaging  # noqa: E402
from chat.models import Message  # noqa: E402
from tests.benchmarks.speed.standard import earlier_messages  # noqa: E402
from tools_admin.models import User  # noqa: E402


def person(earlier):
    user = User.objects.create(username=uuid.uuid4().hex)
    user.groups.add(Group.objects.get(name="customers"))
    conversation = messaging.start_conversation(user, "support")
    if earlier:
        turn = conversation.turns.create(
            user=user, agent_version=conversation.agent.live, status="done", started_by_user=True
        )
        Message.objects.bulk_create(
            Message(conversation=conversation, turn=turn, role=one["role"], text=one["content"])
            for one in earlier_messages(earlier)
        )
    client = Client()
    client.force_login(user)
    first = conversation.messages.order_by("-pk").values_list("pk", flat=True)[29:30].first() or 0
    cookie = f"{settings.SESSION_COOKIE_NAME}={client.session.session_key}"
    return {"path": f"/ws/chat/{conversation.pk}/?message={first}", "cookie": cookie}


with transaction.atomic():
    print(json.dumps([person(int(sys.argv[2])) for _ in range(int(sys.argv[1]))]))
