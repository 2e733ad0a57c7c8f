import pytest
from django.core.exceptions import PermissionDenied

from audit import log
from chat.models import Attempt, Run, Scenario
from chat.scenarios import fixtures, publish_gate, report, store
from tests.support import lab
from tests.support.forms import Page, signed_in, words
from tests.support.lab import scenario
from tests.support.scripted import calls, fail, say
from tests.support.statements import statements_made
from tools_admin.access import roles
from tools_admin.catalog import agents, plans, versions
from tools_admin.models import Agent, Tool, User
from tools_admin.views import rights_grid

SPOILT = "Does something."


@pytest.fixture
def editor(world):
    lab.add(scenario(), scenario("asks", say="Hi", expect=[], asks=True))
    world.model.respond_with(lab.by_description)
    return signed_in(world, roles.CATALOG_EDITORS)


def tool():
    return Tool.objects.get(published__text__contains="/orders/")


def publish(world, client, **typed):
    """Press Publish in the editor, let the scenarios run, and return the gate's page."""
    page = Page(client, f"/admin/catalog/tool/{tool().pk}/")
    page.press("publish", **typed)
    world.work()
    return Page(client, page.url)


def test_a_regression_is_shown_explained_and_held_until_an_admin_gives_a_reason(world, editor):
    page = publish(world, editor, description=SPOILT)
    said = words(page.response)
    assert "Scenarios that this draft breaks: 1." in said
    assert "It called add_note instead of get_order." in said
    for button in ["publish", "override"]:
        page.press(button, reason="Trust me")
        assert tool().live.definition.description == "Does get_order."

    failed = Attempt.objects.get(status="failed")
    assert "does not mention orders" in words(
        editor.post(f"/admin/scenarios/attempts/{failed.pk}/")
    )
    assert SPOILT in world.model.requests[-1]["messages"][-1]["content"]

    page = Page(signed_in(world), page.url)
    assert "Give a reason" in page.press("override", reason=" ")
    assert "This is now live." in page.press("override", reason="Being retired")
    (event,) = world.events("gate.overridden")
    assert (event.details["reason"], event.details["broke"]) == ("Being retired", ["tracks"])

    runs_so_far = Run.objects.count()
    versions.roll_back(log.COMMAND_LINE, tool(), 1, tool().working.number)
    with plans.editing() as plan:
        plan.switch(log.COMMAND_LINE, tool(), enabled=False)
    assert (tool().live.definition.description, Run.objects.count()) == (
        "Does get_order.",
        runs_so_far,
    )


def test_a_rename_breaks_nothing_and_a_fix_is_shown(world, editor):
    world.set_catalog(get_order={"description": SPOILT})
    assert world.events("gate.overridden")[0].details["reason"] == "From a catalog file"
    page = publish(world, editor, name="track", description="Does get_order well.")
    assert publish_gate.state_of(tool()).results.names("fixed") == ["tracks"]
    assert "Change in tokens" in words(page.response)
    assert "It is not live yet. Press Publish" in words(page.response)
    assert "This is now live." in page.press("publish")
    assert world.events("gate.passed")[0].details["scenarios"] == 2
    assert store.readable(Scenario.objects.first(), agents.names_by_id()).expect[0].tool == "track"


@pytest.mark.parametrize("change", ["draft", "neighbour", "scenario", "rights", "model"])
def test_a_result_counts_only_for_exactly_what_it_ran_on(world, editor, settings, change):
    page = publish(world, editor, description="Does get_order well.")
    assert publish_gate.state_of(tool()).status == "clear"
    if change == "draft":
        Page(editor, f"/admin/catalog/tool/{tool().pk}/").press("draft", description=SPOILT)
    elif change == "neighbour":
        mail = Tool.objects.get(name="send_mail")
        versions.publish(
            log.SYSTEM, mail, mail.live.definition.model_copy(update={"description": "x"})
        )
    elif change == "scenario":
        lab.add(scenario(say="And A-1?"))
    elif change == "rights":
        rights_grid.set_right(log.SYSTEM, Tool.objects.get(name="refund"), world.customer, "deny")
    else:
        settings.OPENAI_MODEL = "another"
    page.press("publish")
    assert tool().live.number == 1


def test_trying_again_does_not_wash_a_failure_out(world, editor):
    live = [calls(("get_order", {"order_id": "A-1"})), say("Ok"), say("Which?")]
    world.model.script(*live, say("No."))
    page = publish(world, editor, description="Does get_order well.")
    page.press("run", repeat="2")
    world.work()
    assert "3/3 → 2/3" in page.press("publish")
    assert tool().draft


def test_switching_off_or_losing_the_user_is_no_way_round(world, editor):
    for target in [tool(), Agent.objects.get()]:
        with plans.editing() as plan:
            plan.switch(log.SYSTEM, target, enabled=False)
    page = publish(world, editor, description=SPOILT)
    assert "this draft breaks: 1" in page.press("publish")
    User.objects.filter(username="customer").update(is_active=False)
    page.press("publish")
    world.work()
    assert "customer does not have this agent" in page.press("publish")
    assert tool().draft


@pytest.mark.parametrize(
    ("live", "draft", "verdict"),
    [
        (10, 9, "broke"),
        (2, 0, "broke"),
        (9, 5, "broke"),
        (6, 5, "flaky"),
        (0, 0, "failing"),
        (0, 1, "fixed"),
    ],
)
def test_what_counts_as_a_regression(live, draft, verdict):
    sides = [
        report.Tally([Attempt(status="passed" if n < passes else "failed") for n in range(10)])
        for passes in [live, draft]
    ]
    assert report.Row(Scenario(), sides).verdict == verdict


def test_a_discarded_draft_leaves_the_live_recording_and_an_edit_dates_a_result(world, editor):
    publish(world, signed_in(world), keep="other")
    versions.discard_draft(log.SYSTEM, tool(), tool().working.number)
    assert lab.run(world, is_replay=True).counts == {"passing": 2}
    lab.add(scenario(say="And A-1?"))
    assert words(editor.get("/admin/scenarios/")).count("Passes") == 1


def test_no_result_blocks_until_there_is_one(world, editor):
    world.model.respond_with(lambda body: fail(401, "No"))
    page = publish(world, editor, description="Does get_order well.")
    assert "could not be run" in page.press("publish")
    world.model.respond_with(lab.by_description)
    page.press("run", repeat="1")
    world.work()
    assert "This is now live." in page.press("publish")


def test_an_agents_draft_is_gated_unless_the_model_would_not_see_it(world, editor):
    admin, url = signed_in(world), f"/admin/catalog/agent/{Agent.objects.get().pk}/"
    assert "This is now live." in Page(admin, url).press("publish", title="Helper")
    page = Page(admin, url)
    page.press("publish", tools=[str(Tool.objects.get(name="add_note").pk)])
    world.work()
    assert "this draft breaks: 1" in words(admin.get(page.url))


def test_editors_run_scenarios_but_cannot_change_them(world, editor):
    first = Scenario.objects.first()
    page = Page(editor, "/admin/scenarios/")
    assert "no scenario covers support: add_note, refund, send_mail" in words(page.response)
    assert "0 of 2 tried" in page.press(to="/admin/scenarios/runs/")
    world.work()
    assert "2 / 2" in words(editor.get(page.url))
    Page(editor, f"/admin/scenarios/{first.pk}/").press("remove")
    with pytest.raises(PermissionDenied):
        store.remove(User.objects.get(username="Catalog-editors"), first)
    for path in ["import/", "training/", "training/1/"]:
        assert editor.post(f"/admin/scenarios/{path}").status_code == 403
    assert editor.get("/admin/scenarios/new/?turn=1").status_code == 403
    assert Scenario.objects.count() == 2
    assert signed_in(world, roles.APPROVERS).get("/admin/scenarios/").status_code == 403


def test_a_real_turn_becomes_a_scenario_that_is_corrected_in_the_form(world):
    world.set_catalog(add_note={"sensitive": ["text"], "rules": [{"then": "run"}]})
    world.turn(say("Which?"), text="Where is it? My PIN is 739104")
    world.turn(calls(("add_note", {"text": "739104"})), say("Noted."), text="A-1")
    page = Page(signed_in(world), f"/admin/scenarios/new/?turn={world.conversation.last_turn().pk}")
    assert "739104" not in page.response.text
    assert (page.values["tool0"], page.values["turn0"]) == (["add_note"], ["2"])
    assert "cannot be read as YAML or JSON" in page.press("save", arguments0="a: [")
    typed = {"tool0": "get_order", "arguments0": "order_id: A-1", "result0": "status: lost"}
    assert "The scenario is saved." in page.press("save", typed, asks="1", answer_has="lost")
    page.press("save")
    assert world.events("scenario.changed") == []
    world.model.respond_with(lab.by_description)
    assert lab.run(world).counts == {"passing": 1}


def test_the_gate_works_through_each_tool_once_however_many_users_have_it(world, editor):
    for name in ["anna", "boris"]:
        world.add_user(name, "customers", customer_id="C-2")
        lab.add(scenario(name, user=name))
    fixtures.effective_part.cache_clear()
    with statements_made() as made:
        Page(editor, f"/admin/catalog/tool/{tool().pk}/").press("publish", description=SPOILT)
    assert fixtures.effective_part.cache_info().misses == 5  # Four tools, and the draft.
    assert sum('INSERT INTO "chat_attempt"' in statement for statement in made) == 1
    assert Attempt.objects.count() == 8
