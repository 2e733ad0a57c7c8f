"""Staff make one of the agent's calls for the customer."""

import json

import pytest

from chat.actions import approvals
from chat.exceptions import NotFound
from chat.models import Call, Notification, approval_queue
from tests.support import catalogs
from tests.support.forms import words
from tests.support.scripted import say
from tests.support.service import Answer
from tools_admin.access import roles
from tools_admin.models import Tool

pytestmark = pytest.mark.usefixtures("taken")


def make(staff, name, key="", **arguments):
    typed = {f"argument.{field}": value for field, value in arguments.items()}
    why_not = staff.press("call", tool=Tool.objects.get(name=name).pk, key=key, **typed)
    staff.world.work()
    return why_not


def refund(staff, key="", amount="20"):
    return make(staff, "refund", key, order_id="A-1", amount=amount)


def test_the_form_offers_the_customers_tools_without_what_is_bound(world, ann):
    form = ann.client.get(f"{ann.address}tools/?tool={Tool.objects.get(name='refund').pk}").text
    assert "argument.amount" in form
    assert "argument.customer" not in form
    assert "Wipe" not in form


def test_a_read_runs_as_the_customers_and_the_model_learns_of_it(world, ann):
    world.service.answer = lambda request: {"state": "shipped"}
    assert make(ann, "get_order", order_id="A-1", customer="C-2") == ""
    assert [one.query for one in world.service.ledger] == [{"customer": ["C-1"]}]
    assert [(one.actor, one.user) for one in world.events("call.made")] == [
        ("ann@shop.example", "customer")
    ]
    assert "shipped" in ann.reads()
    assert world.model.requests == []
    ann.press("release")
    world.turn(say("Yes."), text="Is it on its way?")
    history = json.dumps(world.model.requests[0]["messages"])
    assert all(one in history for one in ["member of staff", "get_order", "A-1", "shipped"])


def test_what_cannot_be_a_call_is_refused_in_the_form(world, ann, bob):
    assert "amount" in refund(ann, amount="-1")
    assert make(ann, "wipe_accounts") == "The user does not have this tool."
    assert "has taken" in refund(bob)
    assert (Call.objects.count(), world.service.ledger) == (0, [])


def test_one_form_makes_one_call_and_a_second_form_meets_the_duplicate_check(world, ann):
    assert [refund(ann, "one"), refund(ann, "one")] == ["", ""]
    assert "already" in refund(ann, "one", amount="21")
    assert world.statuses == ["waiting"]
    refund(ann, "two")
    assert world.statuses == ["waiting", "denied"]


def test_rules_and_totals_apply_and_the_customer_confirms(world, ann, client):
    limit = {"sum": "amount", "total": 30, "per": "user", "hours": 24}
    rules = [{"when": {}, "then": "user", "up_to": limit}, {"when": {}, "then": "deny"}]
    world.set_catalog(refund={"rules": rules}, support=catalogs.HANDOFF)
    refund(ann)
    refund(ann, amount="15")
    world.send("Thanks")
    assert world.statuses == ["waiting", "denied"]
    client.force_login(world.customer)
    assert "ann asked for this on your behalf" in words(
        client.get(f"/chat/{world.conversation.pk}/")
    )
    with pytest.raises(NotFound):
        world.approve(ann.user)
    world.approve(world.customer)
    world.work()
    assert (world.statuses, len(world.service.changes)) == (["done", "denied"], 1)


def test_whoever_made_it_has_no_say_in_it(world, ann, client, settings):
    settings.AGENTSITE_EMAIL_URL = "smtp://mail.invalid"
    settings.EMAIL_BACKEND = "django.core.mail.backends.locmem.EmailBackend"
    world.add_user("ann@shop.example", roles.ADMINISTRATORS, staff=True)
    second = world.add_user("second", roles.APPROVERS, staff=True)
    type(second).objects.filter(is_staff=True).update(email="staff@shop.example")
    world.set_catalog(
        refund={"rules": [{"when": {}, "then": "two_staff"}]}, support=catalogs.HANDOFF
    )
    world.send("Refund 20 for A-1")
    refund(ann)
    call = world.waiting_call()

    def is_refused(*actions):
        assert not approval_queue.open_to(ann.user)
        assert ann.client.get(f"/admin/approvals/{call.pk}/").status_code == 404
        for action in actions:
            with pytest.raises(NotFound):
                action()

    client.force_login(world.approver)
    card = words(client.get("/admin/approvals/"))
    assert "Made byann@shop.example" in card
    assert "20typed by staff" in card
    assert "typed by the user" not in card
    world.service.answer = lambda request: Answer(status=500)
    for approver in [world.approver, second]:
        is_refused(
            lambda: world.approve(ann.user),
            lambda: world.approve(ann.user, {"order_id": "A-1", "amount": 5}),
            lambda: approvals.reject(ann.user, call.pk),
        )
        world.approve(approver)
    world.work()
    call.refresh_from_db()
    assert call.status == "unknown"
    is_refused(
        lambda: approvals.settle(ann.user, call.pk, call.case, happened=True),
        lambda: approvals.send_again(ann.user, call.pk, call.case),
    )
    told = set(Notification.objects.filter(call=call).values_list("recipient", flat=True))
    assert second.pk in told
    assert ann.user.pk not in told


def test_its_maker_is_told_when_nobody_else_could_approve(world, ann):
    refund(ann)
    assert "no other approver" not in ann.reads()
    world.approver.groups.clear()
    assert "no other approver" in ann.reads()


def test_only_its_maker_takes_back_a_waiting_call(world, ann, bob):
    refund(ann)
    button = f"withdraw/{world.waiting_call().pk}"
    assert "only a call that you made" in bob.press(button)
    assert (ann.press(button), world.statuses) == ("", ["cancelled"])


def test_the_customers_own_account_is_not_used_without_their_click(world, ann):
    source = catalogs.shop(world.service.url)["sources"][0]
    world.import_catalog({"sources": [source | {"user_headers": {"Sudo": "user.username"}}]})
    world.service.answer = lambda request: {"state": "shipped"}
    make(ann, "get_order", order_id="A-1")
    assert (world.waiting_call().awaiting, world.service.ledger) == ("user", [])
    world.approve(world.customer)
    world.work()
    assert [one.headers["Sudo"] for one in world.service.ledger] == ["customer"]
    assert "shipped" in ann.reads()
