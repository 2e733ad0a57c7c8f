"""After a person is erased no table names them, and the chain still tells who did what."""

import json
import shutil
from types import SimpleNamespace

import pytest
from allauth.mfa.models import Authenticator
from allauth.socialaccount.models import SocialAccount
from django.apps import apps
from django.contrib.sessions.models import Session
from django.core.management import CommandError, call_command
from django.db.models import Sum
from django.test import Client

from agentsite.accounts import erase_person, tokens
from audit import amendments, chain, export, log
from audit.models import Event, Payload, Spend
from chat.models import Attempt, Budget, Notification, Recording, Scenario
from chat.notifications import delivery
from tests.first_release import make
from tests.support import accounts, lab
from tests.support.forms import Page, signed_in, words
from tests.support.scripted import calls, say
from tools_admin.access import rights, roles
from tools_admin.catalog import versions
from tools_admin.models import Tool, User
from tools_admin.views import rights_grid

REFUND = ("refund", {"order_id": "A-1", "amount": 5})
TRACES = ["zelda", "zfitz", "fitzgerald", "montgomery.example", "5550109876", "c-7731", "divorce"]


def everything():
    """Each row of each table, each session's content, and each line of both exports."""
    for model in apps.get_models(include_auto_created=True):
        for row in model._base_manager.values_list():
            yield f"{model._meta.db_table} {row}"
    yield from (str(session.get_decoded()) for session in Session.objects.all())
    for lines in export.FORMATS.values():
        yield from lines(Event.objects.all())


def mentions(*traces):
    return [row for row in everything() if any(trace in row.lower() for trace in traces)]


def erase(name):
    call_command("audit", "erase", "--user", name)


def edit(admin, user, **fields):
    page = Page(admin, f"/admin/tools_admin/user/{user.pk}/change/")
    assert "was changed successfully" in page.press(**fields)
    user.refresh_from_db()


def chat_as(world, user, *steps, text="Hello"):
    world.new_conversation(user)
    world.turn(*steps, text=text)


@pytest.fixture
def zelda(world):
    """She has been a customer, an approver and an editor, under two names and two addresses."""
    admin, own = signed_in(world), Client()
    facts = {"email": "zelda@montgomery.example", "customer_id": "C-7731", "phone": "+15550109876"}
    groups = ["customers", roles.APPROVERS, roles.ADMINISTRATORS]
    # Past nine, allauth writes an id with letters.
    User.objects.bulk_create(User(username=f"user{number}") for number in range(9))
    user = world.add_user("zelda", *groups, staff=True, **facts)
    edit(admin, user, first_name="Zelda", last_name="Fitzgerald")
    user.set_password(accounts.PASSWORD)
    user.save()
    accounts.sign_in(Client(), "zelda", "wrong")
    accounts.sign_in(own, "zelda")
    Authenticator.objects.create(user=user, type="totp", data={"secret": "zelda's"})
    accounts.sign_in(Client(), "zelda")  # This one waits for a code.
    SocialAccount.objects.create(user=user, provider="oidc", uid="zelda-at-the-provider")
    token = tokens.issue(user, user, "Zelda's laptop")
    tokens.issue(world.approver, world.customer, "the shop's till")
    tool = Tool.objects.get(name="get_order")
    rights_grid.set_right(log.COMMAND_LINE, tool, user, "allow")
    budget = {"scope": "one", "user": user.pk, "period": "day", "tokens": 1}
    admin.post("/admin/chat/budget/add/", budget)
    chat_as(world, user, say("I am sorry."), text="My divorce is final")
    turn = world.conversation.last_turn().pk
    Budget.objects.filter(user=user).update(tokens=None)
    Page(admin, f"/admin/scenarios/new/?turn={turn}").press("save", user="customer", name="Sad")
    lab.add(
        lab.scenario("For Zelda Fitzgerald", say="Hi", expect=[]),
        lab.scenario("as her", user="zelda", say="Hi", expect=[]),
        lab.scenario("another's", say="Hi", expect=[]),
    )
    world.model.script(*[say("Hi.")] * 4)
    own.post("/admin/scenarios/runs/", {"repeat": 1})
    world.work()
    assert Recording.objects.count() == 4

    edit(admin, user, username="zfitz", email="z@montgomery.example", last_name="Sayre")
    chat_as(world, user, calls(("get_order", {"order_id": "A-1"})), say("Shipped."))
    chat_as(world, world.customer, calls(REFUND), say("Refunded."))
    told = Notification(call=world.waiting_call(), recipient=user, kind="requested")
    delivery.record(told, "550 <z@montgomery.example>: no such user")
    world.approve(user)
    world.work()
    reworded = tool.live.definition.model_copy(update={"description": "Finds an order."})
    versions.save_draft(user, tool, reworded)
    admin.get("/admin/audit/export.jsonl?user=zfitz&text=Fitzgerald")
    log.record_denial(log.VISITOR, "/accounts/oidc/", "Another account is already called ZFitz.")
    tried = {"bound": {"customer": "C-7731"}, "result": "A divorce lawyer's bill"}
    log.record("tool.tried", world.approver, "get_order", tried, user="zfitz")
    return SimpleNamespace(user=user, admin=admin, own=own, token=token)


def who_did_what():
    return list(Event.objects.order_by("number").values_list("kind", "actor_id", "at", "seal"))


@pytest.mark.parametrize("door", ["command", "console"])
def test_nothing_of_the_person_is_left_and_the_chain_verifies(world, zelda, door):
    assert all(map(mentions, TRACES))
    noted, before = chain.verify(), who_did_what()
    spent = Spend.objects.exclude(user="").aggregate(Sum("steps"), Sum("input"))
    if door == "command":
        erase("zfitz")
    else:
        page = Page(zelda.admin, f"/admin/people/{zelda.user.pk}/erase/")
        assert "Sad, For Zelda Fitzgerald What stays" in words(page.response)
        assert "only run as this person (1) stay" in words(page.response)
        assert "nothing was erased" in page.press(username="zelda")
        assert "has been erased" in page.press(username=" zfitz ")

    assert mentions(*TRACES, "sayre") == []
    chain.verify(noted)
    assert who_did_what()[: len(before)] == before
    pseudonym = f"(erased {zelda.user.pk})"
    assert accounts.actors_of("approval.approved") == [pseudonym]
    assert world.events("call.ended")[-1].details["arguments"] == REFUND[1]
    assert world.events("token.issued")[-1].details == {"name": "the shop's till"}
    assert world.events("user.erased")[0].subject == pseudonym
    assert Spend.objects.exclude(user="").aggregate(Sum("steps"), Sum("input")) == spent
    assert [str(one.scenario) for one in Attempt.objects.all()] == ["as her", "another's"]
    assert (Recording.objects.count(), Scenario.objects.count()) == (2, 2)
    assert not Budget.objects.exclude(user=None).exists()
    assert (accounts.is_signed_in(zelda.own), tokens.owner_of(zelda.token)) == (False, None)
    assert Session.objects.count() == 1
    change = f"/admin/tools_admin/user/{zelda.user.pk}/change/"
    assert zelda.admin.post(change, {"username": "again", "is_active": "on"}).status_code == 403
    world.model.respond_with(lambda body: say("Hi."))
    results = lab.run(world)
    assert len(results.rows) == 2
    for path in [change, "/admin/", "/admin/usage/", "/admin/audit/", "/admin/scenarios/"]:
        assert zelda.admin.get(path).status_code == 200


def test_an_erasure_that_is_cut_short_is_finished_by_the_next(world, zelda, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(chain, "BATCH", 5)
        patch.setattr(amendments.time, "sleep", lambda _: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            erase("zfitz")
    chain.verify()
    erase("zfitz")
    assert mentions(*TRACES) == []
    chain.verify()


def test_an_erasure_that_another_overtakes_records_nothing_twice(world, zelda, monkeypatch):
    def overtaken(identity):
        monkeypatch.setattr(erase_person, "scenarios_of", scenarios_of)
        found = scenarios_of(identity)
        erase("zfitz")
        return found

    scenarios_of = erase_person.scenarios_of
    monkeypatch.setattr(erase_person, "scenarios_of", overtaken)
    erase("zfitz")
    assert (len(world.events("scenario.removed")), len(world.events("user.erased"))) == (2, 1)
    assert mentions(*TRACES) == []
    chain.verify()


def test_others_who_had_the_name_and_an_agent_that_has_it_keep_it(world):
    admin = signed_in(world)
    first = world.add_user("support", "customers")
    chat_as(world, first, say("Hi."))
    edit(admin, first, username="first")
    second = world.add_user("support", "customers")
    chat_as(world, second, say("Hi."))
    edit(admin, second, username="second")
    chat_as(world, world.add_user("support", "customers", email="third@example.com"), say("Hi."))
    erase("second")
    names = ["support", f"(erased {second.pk})", "support"]
    sent = [(one.actor, one.user, one.subject) for one in world.events("message.sent")]
    assert sent == [(name, name, "support") for name in names]
    assert [one.subject for one in world.events("user.created")[-3:]] == names
    chain.verify()


def test_both_parties_to_an_event_can_be_erased(world):
    chat_as(world, world.customer, calls(REFUND), say("Refunded."))
    world.approve()
    world.work()
    erase("approver")
    noted = chain.verify()
    erase("customer")
    (event,) = world.events("approval.approved")
    assert (event.actor, event.user) == tuple(
        f"(erased {one.pk})" for one in [world.approver, world.customer]
    )
    chain.verify(noted)


def test_an_open_request_holds_the_erasure_up(world):
    world.turn(calls(REFUND))
    with pytest.raises(CommandError, match="deactivated but not erased"):
        erase("customer")
    page = Page(signed_in(world), f"/admin/people/{world.customer.pk}/erase/")
    assert "not erased yet" in page.press(username="customer")
    assert "still open: 1" in words(page.response)
    approver = Client()
    approver.force_login(world.approver)
    approver.post(f"/calls/{world.waiting_call().pk}/reject/")
    world.work()
    assert "has been erased" in page.press(username="customer")


def test_who_may_erase_whom(world):
    admin, url = signed_in(world), "/admin/people/%d/erase/"
    auditor = signed_in(world, roles.AUDITORS)
    assert auditor.post(url % world.customer.pk, {"username": "customer"}).status_code == 403
    own = url % User.objects.get(username="Administrators").pk
    assert "their own account" in words(admin.post(own, {"username": "Administrators"}))
    with pytest.raises(CommandError, match="the last administrator"):
        erase("Administrators")
    assert not User.objects.filter(is_active=False).exists()


def test_erasing_a_tools_only_approver_does_not_open_it_to_the_others(world):
    tool, named = Tool.objects.get(name="refund"), world.add_user("named", staff=True)
    tool.approver_users.set([named])
    erase("named")
    assert not rights.approvers_of(tool).exists()


def sent(world):
    return Event.objects.filter(pk=world.events("message.sent")[0].pk)


def forge_an_amendment(world):
    """What someone with the database and without the key can write."""
    genuine = world.events("audit.amended")[0]
    Payload.objects.filter(pk=genuine.payload_id).update(body='{"proofs": {}}')


@pytest.mark.parametrize(
    "tamper",
    [
        lambda world: sent(world).update(actor="approver"),
        lambda world: sent(world).update(actor_id=world.approver.pk),
        lambda world: sent(world).update(amended_in=None),
        lambda world: sent(world).update(seal="0" * 64),
        lambda world: Event.objects.filter(kind="user.created", subject="approver").update(
            subject="(erased 9)", amended_in=sent(world).get().amended_in
        ),
        forge_an_amendment,
    ],
)
def test_an_amendment_is_no_way_to_rewrite_the_log(world, tamper):
    world.turn(say("Hi."))
    erase("customer")
    tamper(world)
    with pytest.raises(chain.Altered):
        chain.verify()


def test_erasing_does_not_vouch_for_an_event_that_was_tampered_with(world):
    world.turn(say("Hi."))
    sent(world).update(actor=world.approver.username, actor_id=world.approver.pk)
    erase("approver")
    with pytest.raises(chain.Altered, match=f"event {sent(world).get().number} was .*altered"):
        chain.verify()


def test_swapping_names_in_the_database_does_not_move_an_erasure_to_someone_else(world):
    world.turn(say("Hi."))
    User.objects.filter(pk=world.customer.pk).update(username="hidden")
    User.objects.filter(pk=world.approver.pk).update(username="customer")
    erase("customer")
    assert list(sent(world).values_list("actor", "user")) == [("customer", "customer")]


@pytest.mark.slow
def test_a_person_is_erased_from_the_first_releases_site(site):
    shutil.unpack_archive(make.ARCHIVE, site.folder)
    lines = site.run("audit", "export").stdout.splitlines()
    last = json.loads(lines[-1])
    assert '"actor": "approver"' in "".join(lines)
    assert "(erased " in site.run("audit", "erase", "--user", "approver").stdout
    assert '"approver"' not in site.run("audit", "export").stdout
    site.run("audit", "verify", "--head", f"{last['number']}:{last['seal']}")
