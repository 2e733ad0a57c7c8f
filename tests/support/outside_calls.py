"""Making calls through the gateway as the world's customer."""

import json
from datetime import timedelta

import pytest
from django.db.models import F

from chat.actions import approvals, gateway
from chat.engine import tool_step
from chat.models import Call, Conversation

CLAUDE, SCRIPT = gateway.Client("1", "Claude", "mcp"), gateway.Client("2", "Script", "api")
ORDER = {"order_id": "A-1"}
REFUND = {"order_id": "A-1", "amount": 20}
OPEN = {"gateway": True}


@pytest.fixture(autouse=True)
def gateway_on(world, monkeypatch):
    monkeypatch.setattr(gateway, "PROMPT_SECONDS", 30)
    monkeypatch.setattr(tool_step, "WORKERS_WAIT_SECONDS", 30)
    world.set_agent(**OPEN)


def call(world, name, arguments, key="", client=CLAUDE):
    return gateway.call(world.customer, client, "support", name, json.dumps(arguments), key)


def told(world, made):
    return gateway.outcome(gateway.get(world.customer, made.pk))


def approve(world, made, actor=None, edited=None):
    approvals.approve(actor or world.approver, made.pk, made.digest, edited)
    world.work()
    return told(world, made)


def let_pass(**time):
    gone = timedelta(**time)
    Conversation.objects.update(created_at=F("created_at") - gone, active_at=F("active_at") - gone)
    Call.objects.update(created_at=F("created_at") - gone, ended_at=F("ended_at") - gone)
