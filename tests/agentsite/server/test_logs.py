import io
import json
import logging
from decimal import Decimal

import pytest
from django.db import OperationalError
from django.test import Client

from agentsite.server import log_format
from chat.actions import messaging
from chat.models import Turn
from tests.support.scripted import calls, say

PLANTED = "planted-4111"


@pytest.fixture
def written(caplog):
    """What each format writes."""
    caplog.set_level(logging.INFO, "chat")
    streams = {}
    for formatter in [log_format.Json, log_format.Plain]:
        handler = logging.StreamHandler(streams.setdefault(formatter, io.StringIO()))
        handler.setFormatter(formatter())
        logging.root.addHandler(handler)
    yield streams
    del logging.root.handlers[-2:]


def lines_in(written):
    assert all(PLANTED not in stream.getvalue() for stream in written.values())
    return [json.loads(line) for line in written[log_format.Json].getvalue().splitlines()]


def crash(*_, **__):
    try:
        {}[PLANTED]
    except KeyError as error:
        raise ValueError(f"Cannot read {PLANTED}") from error


def test_each_end_of_a_turn_is_one_line(world, written):
    world.turn(say(PLANTED), text=PLANTED)
    world.turn(calls(("send_mail", {"text": PLANTED})))
    messaging.stop(world.customer, world.conversation.pk)
    first, second = Turn.objects.order_by("pk").values_list("pk", flat=True)
    assert [(line["turn"], line["status"]) for line in lines_in(written)] == [
        (first, "done"),
        (second, "waiting"),
        (second, "stopped"),
    ]
    assert f"A turn ended. turn={first} " in written[log_format.Plain].getvalue()


def test_a_crash_names_its_turn_and_place_but_quotes_nothing(world, written, monkeypatch):
    monkeypatch.setattr("chat.prompt.history.request_for", crash)
    world.turn(text=PLANTED)
    failure, end = lines_in(written)
    assert failure["turn"] == end["turn"] == Turn.objects.get().pk
    assert all(part in failure["traceback"] for part in ["KeyError", "ValueError", "in crash"])
    assert end["status"] == "failed"


@pytest.mark.django_db
def test_a_crashed_page_is_named_by_its_route(written, monkeypatch):
    monkeypatch.setattr("agentsite.accounts.views.passwords.SetPassword.dispatch", crash)
    Client(raise_request_exception=False).get(f"/accounts/password/MQ/{PLANTED}/")
    (line,) = lines_in(written)
    assert line["route"] == "/accounts/password/<uidb64>/<token>/"


def test_a_librarys_values_are_left_out_unless_debugging(written, settings):
    complain = logging.getLogger("library").error
    complain("In the application: %s", ValueError(PLANTED))
    complain("Task %(name)s raised %(exc)s", {"name": "x", "exc": f"ValueError({PLANTED})"})
    complain("Got %s", {"text": PLANTED})
    complain(f"Never retrieved\nfuture: {PLANTED}")
    complain(ValueError(PLANTED))
    complain("Paid %d", Decimal(4111))
    complain("Try %d: %s", 2, OperationalError("database is locked"))
    complain("%s", OSError(28, PLANTED))
    assert [line["message"] for line in lines_in(written)] == [
        "In the application: ValueError",
        "Task ... raised ...",
        "Got ...",
        "Never retrieved",
        "ValueError",
        "Paid %d",
        "Try 2: django.db.utils.OperationalError: database is locked",
        "OSError: No space left on device",
    ]
    settings.AGENTSITE_LOG_LEVEL = "debug"
    complain("Failed", exc_info=ValueError(PLANTED))
    assert PLANTED in written[log_format.Plain].getvalue()
