"""In a site's environment, makes signed-in users who each have a conversation.

Each line of input asks for some, and each line of output lists them. It uses only what this tree
and the released commit both have.
"""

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

from agentsite.accounts import tokens  # noqa: E402
from chat.models import Message  # noqa: E402
from tests.benchmarks.speed.standard import earlier_messages  # noqa: E402
from tools_admin.models import User  # noqa: E402

try:
    from chat.actions.messaging import start_conversation
except ImportError:  # The released tree.
    from chat.actions import start_conversation


def person(agent, earlier):
    user = User.objects.create(username=uuid.uuid4().hex)
    user.groups.add(Group.objects.get(name="customers"))
    conversation = start_conversation(user, agent)
    if earlier:
        turn = conversation.turns.create(
            user=user, agent_version=conversation.agent.live, status="done", started_by_user=True
        )
        Message.objects.bulk_create(
            Message(conversation=conversation, turn=turn, role=one["role"], text=one["content"])
            for one in earlier_messages(earlier)
        )
    user.tokens.create(hash=tokens.hashed(token := f"ags_{uuid.uuid4().hex}"))
    tools_token = f"ags_{uuid.uuid4().hex}"
    if getattr(conversation.agent.live.definition, "gateway", False):
        user.tokens.create(hash=tokens.hashed(tools_token), scope="tools")
    client = Client()
    client.force_login(user)
    first = conversation.messages.order_by("-pk").values_list("pk", flat=True)[29:30].first() or 0
    return {
        "conversation": str(conversation.pk),
        "path": f"/ws/chat/{conversation.pk}/?message={first}",
        "cookie": f"{settings.SESSION_COOKIE_NAME}={client.session.session_key}",
        "token": token,
        "tools_token": tools_token,
    }


assert tokens.__file__.startswith(sys.argv[1]), f"{tokens.__file__} is of another tree"
for line in sys.stdin:
    count, agent, earlier = json.loads(line)
    with transaction.atomic():
        made = [person(agent, earlier) for _ in range(count)]
    print(json.dumps(made), flush=True)
