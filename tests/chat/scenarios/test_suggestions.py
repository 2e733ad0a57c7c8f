import json
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import Sum
from django.utils import timezone

from audit import log
from audit.models import Payload, Spend
from chat.models import Attempt, Budget, Run, Scenario, Suggestion
from chat.scenarios import store, suggestions
from tests.support import catalogs, lab
from tests.support.forms import Page, signed_in, words
from tests.support.scripted import fail, say
from tools_admin.access import roles
from tools_admin.catalog import versions
from tools_admin.definitions.tool_and_agent import digest
from tools_admin.models import Tool

SPOILT, MENDED = "Does something.", "Does get_order, by its number."
UNSEEN = "\u202e\U000e0041\U000e0100\u2028\u3164"
PARAMETERS = {
    "type": "object",
    "properties": {
        "order_id": catalogs.ORDER_ID | {"enum": ["A-1"]},
        "detail": {"type": "string", "enum": ["short"]},
    },
    "required": ["order_id"],
}


@pytest.fixture
def editor(world):
    world.set_catalog(get_order={"description": SPOILT, "parameters": PARAMETERS})
    lab.add(lab.scenario(), lab.scenario("again", say="Any news of A-1?"))
    world.model.respond_with(lab.by_description)
    lab.run(world)
    return signed_in(world, roles.CATALOG_EDITORS)


def tool():
    return Tool.objects.get(name="get_order")


def address():
    return f"/admin/scenarios/attempts/{Attempt.objects.first().pk}/"


def press(client, name="get_order"):
    return client.post(f"{address()}wording/", {"tool": Tool.objects.get(name=name).pk})


def proposal(description="", **enums):
    changed = [{"name": name, "description": "", "enum": one} for name, one in enums.items()]
    return say(json.dumps({"description": description, "parameters": changed}))


def suggest(world, client, step):
    world.model.script(step)
    press(client)
    world.work()
    return words(client.get(address()))


def edit_by_hand():
    definition = tool().live.definition.model_copy(update={"description": "By hand."})
    versions.save_draft(log.COMMAND_LINE, tool(), definition)


def test_it_becomes_a_draft_that_the_gate_tries_and_a_person_publishes(world, editor):
    assert "Suggest a wording" in words(editor.get(address()))
    asked = len(world.model.requests)
    world.model.script(proposal(MENDED + UNSEEN, detail=["short", "<b>full"]))
    press(editor), press(editor)
    assert "The model is rewording get_order" in words(editor.get(address()))
    world.queue.append(world.queue[0])
    world.work()

    assert "now the draft of get_order" in words(press(editor))
    assert Suggestion.objects.count() == 1
    question = world.model.requests[asked]["messages"][-1]["content"]
    assert all(one in question for one in [SPOILT, "Any news", "add_note instead of get_order"])
    assert "customer" not in question
    assert (tool().live.definition.description, tool().draft.definition.description) == (
        SPOILT,
        MENDED,
    )
    billed = Spend.objects.filter(user=tool().draft.author, purpose="chat")
    assert billed.aggregate(n=Sum("output"))["n"] == 5
    for kind in ["asked", "billed", "replied", "ended"]:
        assert len(world.events(f"wording.{kind}")) == 1

    gate = Page(editor, f"/admin/catalog/tool/{tool().pk}/gate/")
    assert gate.response.content.count(b'data-verdict="fixed"') == 2
    assert b"detail could not be this before: &lt;b&gt;full" in gate.response.content
    assert b"do less" not in gate.response.content
    gate.press("publish")
    assert tool().live.definition.description == MENDED
    Run.objects.all().delete()
    assert not Suggestion.objects.exists()


def test_what_is_unusable_is_said_and_changes_nothing(world, editor):
    smuggled = json.dumps({"description": MENDED, "parameters": [], "effect": "write"})
    for step, reason in [
        (say("Try something clearer."), "not in the form"),
        (say(smuggled), "not in the form"),
        (proposal(SPOILT), "leave the tool as it is"),
        (proposal(MENDED, customer=["C-2"]), "was not shown"),
        (proposal(MENDED, order_id=["A-1", "A-2"]), "more than wording"),
        (proposal("x" * 10_001), "offered nothing usable"),
        (fail(401, "No such key."), "refused the API key"),
    ]:
        said = suggest(world, editor, step)
        assert reason in said
        assert "Suggest a wording" in said
        assert not tool().draft


def test_the_gate_warns_of_values_that_are_no_longer_allowed(world, editor):
    properties = PARAMETERS["properties"] | {"order_id": catalogs.ORDER_ID}
    parameters = PARAMETERS | {"properties": properties}
    world.set_catalog(get_order={"description": SPOILT, "parameters": parameters})
    suggest(world, editor, proposal(MENDED, order_id=["A-1"], detail=["full"]))
    said = words(editor.get(f"/admin/catalog/tool/{tool().pk}/gate/"))
    assert "order_id can now only be: A-1" in said
    assert "detail can now only be: full" in said


def test_what_was_asked_and_answered_is_kept_until_a_scenario_in_it_is_removed(world, editor):
    answer = "<script>Any news?</script>"
    suggest(world, editor, say(answer))
    question = Suggestion.objects.get(answer=answer).question
    assert world.model.requests[-1]["messages"][-1]["content"].startswith(question)
    assert world.events("wording.asked")[0].details["digest"] == digest(question)
    assert world.events("wording.replied")[0].details["digest"] == digest(answer)
    page = editor.get(address()).text
    assert "Any news of A-1?" in page
    assert "&lt;script&gt;Any news?" in page
    assert "Any news" not in str(list(Payload.objects.values()))

    assert Suggestion.objects.get().attempt.scenario.name != "again"
    store.remove(log.COMMAND_LINE, Scenario.objects.get(name="again"))
    assert not Suggestion.objects.exists()


def test_a_draft_is_never_overwritten(world, editor):
    def edit_meanwhile(body):
        edit_by_hand()
        connection.close()  # This is the scripted model's thread.
        return proposal(MENDED)

    world.model.respond_with(edit_meanwhile)
    press(editor)
    world.work()
    assert "changed meanwhile" in words(editor.get(address()))
    assert "get_order has a draft" in words(press(editor))
    assert tool().draft.definition.description == "By hand."


def test_it_needs_the_right_a_budget_and_a_tool_of_the_failure(world, editor):
    asked = len(world.model.requests)
    assert "not about that tool" in words(press(editor, "refund"))
    Budget.objects.update(tokens=0)
    assert "used up your daily budget" in words(press(editor))
    Budget.objects.all().delete()
    press(editor)
    Suggestion.objects.get().actor.groups.clear()
    world.work()
    assert "may no longer edit" in Suggestion.objects.get().problem
    assert press(editor).status_code in {302, 403}
    assert len(world.model.requests) == asked


def test_a_lost_task_is_sent_again_and_a_dead_workers_is_ended(world, editor):
    past = timezone.now() - timedelta(seconds=1)
    press(editor)
    world.queue.clear()
    Suggestion.objects.update(lease_until=past)
    suggestions.sweep()
    assert len(world.queue) == 1
    Suggestion.objects.update(lease_until=past, status="running")
    suggestions.sweep()
    world.work()
    assert "interrupted" in words(editor.get(address()))
