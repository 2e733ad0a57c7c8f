import json
import threading
from datetime import timedelta
from unittest.mock import Mock
from xml.etree import ElementTree

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from audit import log
from audit.models import Spend
from chat.llm.protocol import ModelError
from chat.models import Conversation, Recording, Run, Scenario, Turn
from chat.scenarios import explain, report, runs
from chat.scenarios.fixtures import Side
from chat.scenarios.formats import scenario_file
from tests.support import lab
from tests.support.forms import signed_in
from tests.support.lab import LOOK, scenario
from tests.support.scripted import ScriptedModel, calls, chunk, fail, raw, say
from tests.support.waiting import until
from tools_admin.exceptions import CatalogError

ORDER = calls(("get_order", {"order_id": "A-1"}))
ASKS = scenario("asks", say="Hi", expect=[], asks=True)


@pytest.fixture
def suite(world):
    lab.add(scenario(), ASKS)
    world.model.respond_with(lab.by_description)


def command(*arguments):
    call_command("scenarios", *map(str, arguments))


def test_repeats_tell_flaky_from_broken(world):
    lab.add(*(scenario(name, expect=[]) for name in ["steady", "flaky", "broken"]))
    results = lab.run(world, say("Hi"), say("Hi"), say("Hi"), ORDER, ORDER, ORDER, repeat=2)
    assert [(row.scenario.name, row.verdict) for row in results.rows] == [
        ("broken", "failing"),
        ("flaky", "flaky"),
        ("steady", "passing"),
    ]
    assert (round(results.summary(0)["pass_k"]), results.summary(0)["pass_1"]) == (33, 50)
    assert results.confusion(0)[1][0] == ("", [(3, True), (3, False)])
    assert world.events("scenarios.ended")[0].details | {"run": 0} == {
        "run": 0,
        "passed": 3,
        "failed": 3,
    }


def test_asking_why_is_billed_even_if_the_answer_breaks_off(world):
    lab.add(scenario(expect=[]))
    [attempt] = lab.run(world, ORDER).attempts
    Spend.objects.all().delete()
    world.model.script(fail(401, "No"), raw(chunk({"content": "Because the"})))
    for _ in range(2):
        with pytest.raises(ModelError):
            explain.ask(log.COMMAND_LINE, attempt)
    assert set(Spend.objects.values_list("purpose", "steps", "output")) == {("lab", 1, 3)}


def test_two_models_are_compared(world, suite):
    with ScriptedModel() as other:
        other.respond_with(lambda body: say("What?"))
        world.add_model("other", other.url)
        results = lab.run(world, sides=[Side(), Side(model="other")])
    assert (results.names("broke"), results.names("passing")) == (["tracks"], ["asks"])


def test_a_waiting_user_goes_first_and_a_short_run_is_not_stuck_behind_a_long_one(world, suite):
    long, short = lab.start(repeat=3), lab.start()
    Turn.objects.all().delete()
    world.send()
    turn_task = world.queue.pop()
    Turn.objects.update(not_before=timezone.now() - timedelta(seconds=1))
    world.work()
    assert world.model.requests == []
    world.queue.append(turn_task)
    runs.sweep()
    for _ in range(5):
        world.do_one_task()
    assert world.status == "idle"
    assert (short.progress()["done"], long.progress()["done"]) == (2, 2)


def test_cancelling_stops_a_silent_model_and_what_is_left(world, suite):
    hold = threading.Event()
    world.model.script(say(hold))
    run = lab.start()
    working = world.work_in_background()
    until(lambda: world.model.requests)
    runs.cancel(log.COMMAND_LINE, run)
    working.result()
    hold.set()
    assert set(run.attempts.values_list("status", flat=True)) == {"cancelled"}
    assert len(world.model.requests) == 1


def test_a_dead_workers_attempt_is_taken_over_and_a_dead_commands_run_is_cancelled(world, suite):
    run, local = lab.start(), lab.start(is_local=True)
    past = timezone.now() - timedelta(seconds=1)
    run.attempts.update(status="running", lease_until=past, claims=1)
    Run.objects.update(lease_until=past)
    world.queue.clear()
    runs.sweep()
    world.work()
    assert report.of(run).counts == {"passing": 2}
    assert Run.objects.get(pk=local.pk).was_cancelled


def test_replay_needs_no_model_on_any_day_and_says_what_changed(world, suite, monkeypatch):
    assert "no recording of step 1" in lab.run(world, is_replay=True).rows[0].problem
    lab.run(world)
    world.model.reset()
    monkeypatch.setattr(timezone, "localdate", lambda: timezone.now().date() + timedelta(400))
    assert lab.run(world, is_replay=True).counts == {"passing": 2}

    lab.add(scenario(expect=[LOOK | {"result": {"status": "lost"}}]))
    assert "messages.2.calls.1 get_order.result" in lab.run(world, is_replay=True).rows[0].problem
    world.set_catalog(refund={"description": "Pays back."})
    problem = lab.run(world, is_replay=True).rows[0].problem
    assert 'tools.refund.description: "Does refund." → "Pays back."' in problem
    assert world.model.requests == []


def test_a_team_replays_a_folder_in_its_own_ci(world, suite, tmp_path, settings, capsys):
    folder, xml = tmp_path / "recordings", tmp_path / "out" / "junit.xml"
    command("run", "--recordings", folder)
    assert "[2/2] passed asks" in capsys.readouterr().out
    assert len(list(folder.glob("support/*.json"))) == 2

    Recording.objects.all().delete()
    settings.OPENAI_BASE_URL = settings.OPENAI_MODEL = ""
    command("run", "--replay", "--recordings", folder, "--agent", "support")
    lab.add(scenario("new <\x1b>"))
    with pytest.raises(CommandError, match="1 of 3 scenarios did not pass"):
        command("run", "--replay", "--recordings", folder, "--junit", xml)
    (found,) = ElementTree.parse(xml).getroot()
    assert (found.get("tests"), found.get("failures"), found.get("errors")) == ("3", "1", "0")
    assert "no recording" in found[2][0].get("message")
    assert ("\x1b" in capsys.readouterr().out, len(world.model.requests)) == (False, 3)


def test_export_reads_back_the_same(world, suite, tmp_path):
    lab.add(scenario("NO", say=["1:30", "да"], expect=[LOOK | {"result": None}], never="refund"))
    path = tmp_path / "all.yaml"
    path.write_text(exported := scenario_file.as_yaml(Scenario.objects.all()))
    before = len(world.events("scenario.changed"))
    command("import", path)
    assert len(world.events("scenario.changed")) == before
    Scenario.objects.all().delete()
    command("import", path)
    assert scenario_file.as_yaml(Scenario.objects.all()) == exported


def test_a_bad_file_names_the_cause_and_imports_nothing(world):
    for keys, problem in [
        ({"user": "nobody"}, "user: there is none called nobody"),
        ({"agent": "nothing"}, "agent: there is none called nothing"),
        ({"expect": [{"tool": "nope"}]}, "there is no tool called nope"),
        ({"expects": []}, "expects: this key is not known"),
        ({"expect": None}, "could never fail"),
        ({"say": " "}, "say.0"),
        ({"asks": 2}, "names a turn"),
        ({"never": "get_order"}, "both expected and forbidden"),
        ({"expect": [LOOK | {"arguments": {"a": {"$anyof": []}}}]}, "anyof is not one of"),
        ({"expect": [LOOK | {"arguments": {"orderid": 1}}]}, "no argument called orderid"),
        ({"until": "calls", "asks": True}, "is for one turn"),
        ({"name": " asks\u00a0"}, "more than once"),
    ]:
        with pytest.raises(CatalogError, match=f"Nothing was imported: scenario .*{problem}"):
            lab.add(ASKS, scenario(**keys))
    assert not Scenario.objects.exists()
    with pytest.raises(CommandError, match="no agent called x"):
        command("run", "--agent", "x")
    with pytest.raises(CatalogError, match="no scenario to run"):
        command("run")


def test_a_conversation_is_chosen_for_training_only_together_with_its_event(world, monkeypatch):
    world.turn(say("Hi."))
    admin, url = signed_in(world), f"/admin/scenarios/training/{world.conversation.last_turn().pk}/"
    with monkeypatch.context() as patch:
        patch.setattr(log, "record", Mock(side_effect=OSError))
        with pytest.raises(OSError):  # noqa: PT011
            admin.post(url, {"chosen": "yes"})
    assert not Conversation.objects.get().for_training
    admin.post(url, {"chosen": "yes"})
    assert Conversation.objects.get().for_training
    assert [event.status for event in world.events("training.chosen")] == ["on"]


def test_training_data_is_masked_split_and_only_of_what_passed(world, tmp_path):
    world.set_catalog(add_note={"sensitive": ["text"], "rules": [{"then": "run"}]})
    note = ("add_note", {"text": "4111 2222 3333"})
    noted = [{"tool": "add_note", "result": {"saved": "4111 2222 3333"}}]
    lab.add(
        scenario("secret", say="Note 411122223333", expect=noted),
        scenario("fails"),
        ASKS | {"say": "Hi 4111 2222 3333"},
    )
    lab.run(world, calls(note), say("Noted 4111 2222 3333."), say("No."), say("Yes?"))
    world.turn(calls(("add_note", {})), calls(note), say("Done."), text="Keep 4111-2222-3333")

    command("training", tmp_path / "out", "--conversation", world.conversation.pk)
    train, held_out = (
        (tmp_path / "out" / f"{name}.jsonl").read_text() for name in ["train", "held_out"]
    )
    assert (bool(train), bool(held_out), "4111" in train + held_out) == (True, True, False)
    examples = {
        one["messages"][1]["content"]: one
        for one in map(json.loads, (train + held_out).splitlines())
    }
    assert examples.keys() == {"Note [masked]", "Hi [masked]", "Keep [masked]"}
    kept = examples["Keep [masked]"]
    assert [(one["role"], one.get("weight")) for one in kept["messages"][2:]] == [
        ("assistant", 0),
        ("tool", None),
        ("assistant", None),
        ("tool", None),
        ("assistant", None),
    ]
    assert json.loads(kept["messages"][4]["tool_calls"][0]["function"]["arguments"]) == {
        "text": "[masked]"
    }
    assert kept["tools"] == world.model.requests[-1]["tools"]
