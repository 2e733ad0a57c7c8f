"""What staff can still read of a conversation that its user has deleted."""

import io
import zipfile
from importlib import import_module

import pytest
from django.apps import apps
from django.core.management import CommandError, call_command
from django.test import Client

from audit import log
from chat.actions import erasure
from chat.models import Conversation, Scenario
from chat.scenarios.formats import scenario_file
from tests.support import lab
from tests.support.forms import Page, signed_in, words
from tests.support.scripted import calls, say
from tools_admin.access import roles

WORDS = "My divorce is final, so refund it"


def client_of(user):
    client = Client()
    client.force_login(user)
    return client


def delete(world):
    client_of(world.customer).post(f"/chat/{world.conversation.pk}/delete/")
    assert Conversation.objects.get(pk=world.conversation.pk).is_deleted


def examples(admin):
    archive = zipfile.ZipFile(io.BytesIO(admin.post("/admin/scenarios/training/").content))
    return b"".join(map(archive.read, archive.namelist())).decode()


def test_a_decided_card_keeps_the_request_and_loses_the_messages(world):
    world.turn(calls(("refund", {"order_id": "A-77", "amount": 5})), say("Done."), text=WORDS)
    card, approver = f"/admin/approvals/{world.waiting_call().pk}/", client_of(world.approver)
    world.approve()
    world.work()
    assert WORDS in words(approver.get(card))
    delete(world)
    shown = words(approver.get(card))
    assert ("divorce" in shown, "A-77" in shown, "has deleted it" in shown) == (False, True, True)


def test_it_cannot_be_chosen_for_training_or_made_a_scenario(world, tmp_path):
    world.turn(say("Hi."), text=WORDS)
    admin, turn = signed_in(world), world.conversation.last_turn().pk
    buttons = f"/admin/scenarios/training/{turn}/"
    assert "Save as scenario" in admin.post(buttons, {"chosen": "yes"}).text
    assert WORDS in examples(admin)
    delete(world)
    assert words(admin.post(buttons, {"chosen": "yes"})) == ""
    assert examples(admin) == ""
    assert admin.get(f"/admin/scenarios/new/?turn={turn}").status_code == 404
    with pytest.raises(CommandError, match="was deleted by its user"):
        call_command(
            "scenarios", "training", tmp_path, "--conversation", str(world.conversation.pk)
        )


def test_a_scenario_saved_from_it_is_not_exported_for_training(world):
    world.turn(say("Hi."), text=WORDS)
    admin = signed_in(world)
    Page(admin, f"/admin/scenarios/new/?turn={world.conversation.last_turn().pk}").press("save")
    lab.add(lab.scenario("written", say="Good morning", expect=[]))
    lab.run(world, say("Hi."), say("Hi."))
    assert WORDS in examples(admin)
    delete(world)
    erasure.erase(log.SYSTEM, Conversation.objects.all())
    assert (WORDS in examples(admin), "Good morning" in examples(admin)) == (False, True)


def test_an_upgrade_finds_the_conversations_that_scenarios_were_saved_from(world):
    admin, other = world.add_user("admin", roles.ADMINISTRATORS), world.add_user("other")

    def add(name, said, user=other, by=admin):
        entry = lab.scenario(name, say=said, user=user.username, expect=[])
        scenario_file.import_content(by, {"scenarios": [entry]}, "test.yaml")

    add("written first", WORDS)
    world.turn(say("Hi."), text=WORDS)
    world.turn(say("Hi."), text="Hello")
    add("commonplace", "Hello")
    add("from a file", WORDS, by=log.COMMAND_LINE)
    add("for another user", ["Hello", WORDS])
    add("for the same user", "Hello", world.customer)
    add(f"Turn {world.conversation.last_turn().pk}", "Reworded")
    first = world.conversation.pk
    world.new_conversation()
    world.turn(say("Hi."), text="Soon erased")
    add("of an erased one", "Soon erased", world.customer)
    erasure.erase(log.SYSTEM, Conversation.objects.exclude(pk=first))
    import_module("chat.migrations.0002_scenario_from_conversation").find_conversations(apps, None)
    found = [one.from_conversation for one in Scenario.objects.all()]
    assert found == [None] * 3 + [first] * 3 + [world.conversation.pk]
