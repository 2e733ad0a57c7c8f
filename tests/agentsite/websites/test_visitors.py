from datetime import timedelta

import pytest
from django.utils import timezone

from agentsite.accounts.models import Token
from agentsite.websites import cleanup
from chat.actions import messaging
from chat.exceptions import TooFast
from chat.models import Turn
from tests.support.scripted import calls, say
from tests.support.waiting import until
from tests.support.websites import Session, ask, set_website, signed
from tools_admin.models import User

EVERYONE = {"grants": ["group:customers", "group:visitors"]}
HERE, ELSEWHERE = {"X-Forwarded-For": "192.0.2.1"}, {"X-Forwarded-For": "192.0.2.2"}


@pytest.fixture(autouse=True)
def shop(world):
    unbound = EVERYONE | {"bound": {}}
    by_id = EVERYONE | {"bound": {"customer": "user.id"}}
    world.set_catalog(support=EVERYONE, get_order=unbound, add_note=unbound, wipe_accounts=by_id)
    set_website(world, visitors=True)


def visit(world, headers=None):
    session = Session(headers=headers)
    world.new_conversation(session.user)
    return session


def test_a_visitor_has_only_reads_that_are_bound_to_nobody(world):
    visitor = visit(world)
    assert visitor.user.tokens.get().expires_at - timezone.now() > timedelta(days=29)
    world.turn(calls(("add_note", {"text": "x"})), say("I cannot."))
    assert (list(world.offered), world.service.ledger) == (["get_order"], [])

    person = Session(signed())
    set_website(world)
    set_website(world, visitors=True)
    assert (visitor.is_open, person.is_open) == (False, True)


def test_an_address_has_limited_visitors_and_messages(world):
    set_website(world, visitors=True, new_visitors_per_hour=2, visitor_messages_per_hour=2)
    for _ in range(2):
        visitor = visit(world, HERE)
        world.turn(say("Hello."))
        visitor.client.delete("/api/sessions/current")
    refused = ask(headers=HERE)
    assert (refused.status_code, int(refused["Retry-After"]) > 3500) == (429, True)
    with pytest.raises(TooFast, match="60 min"):
        world.send()
    with pytest.raises(TooFast):
        world.new_conversation(visitor.user)
    assert "192.0.2" not in str(list(User.objects.values()))

    Turn.objects.update(created_at=timezone.now() - timedelta(hours=1))
    world.turn(say("Again."))
    visit(world, ELSEWHERE)
    world.turn(say("Welcome."))
    assert world.last_text == "Welcome."


def test_a_websites_visitors_share_a_daily_budget(world):
    set_website(world, visitors=True, visitor_tokens_per_day=1)
    set_website(world, name="blog", visitors=True, visitor_tokens_per_day=1)
    visit(world, HERE)
    world.turn(say("Hello."))
    visit(world, ELSEWHERE)
    world.turn()
    assert (world.status, "budget for visitors" in world.last_text) == ("failed", True)
    for session in [Session(signed()), Session(website="blog")]:
        world.new_conversation(session.user)
        world.turn(say("Welcome."))
        assert world.last_text == "Welcome."


def test_signing_in_carries_conversations_over_and_stops_a_running_turn(world):
    person = Session(signed()).user
    world.model.script(say("Earlier."))
    messaging.start_with_message(person, "support", "Hello", key="1")
    world.work()

    visitor = visit(world)
    world.service.hang()
    world.model.script(calls(("get_order", {"order_id": "A-1"})))
    messaging.send_message(visitor.user, world.conversation.pk, "Where is A-1?", key="1")
    working = world.work_in_background()
    until(lambda: world.service.ledger)
    Session(signed(), visitor=visitor.token)
    world.service.released.set()
    working.result(30)

    world.conversation.refresh_from_db()
    assert (world.conversation.user, world.statuses) == (person, ["cancelled"])
    assert {one.user for one in [*Turn.objects.all(), *world.conversation.calls.all()]} == {person}
    assert not visitor.is_open
    (event,) = world.events("conversation.carried_over")
    assert (event.actor, event.details) == ("shop:42", {"from": visitor.user.username})
    world.turn(say("Welcome back."))
    assert "refund" in world.offered
    assert Session(signed(), visitor=visitor.token).is_open


def test_only_this_websites_visitors_are_carried_over(world):
    set_website(world, name="blog", visitors=True)
    for other in [Session(website="blog"), Session(signed(sub="43"))]:
        world.new_conversation(other.user)
        assert not Session(signed(), visitor=other.token).user.conversations.exists()
        assert other.is_open


def test_what_is_left_of_visitors_is_deleted_in_time(world):
    silent, staying, writer = (visit(world).user for _ in range(3))
    world.turn(say("Hello."))
    person = Session(signed()).user
    Token.objects.exclude(user=staying).update(expires_at=timezone.now())

    def left():
        cleanup.sweep()
        return {one: bool(one.network) for one in User.objects.exclude(website=None)}

    assert left() == {silent: True, staying: True, writer: True, person: False}
    assert Token.objects.get().user == staying
    earlier = timezone.now() - timedelta(hours=2)
    User.objects.update(date_joined=earlier)
    Turn.objects.update(created_at=earlier)
    assert left() == {staying: True, writer: False, person: False}
    assert world.events("visitors.deleted")[0].details == {"count": 1}
