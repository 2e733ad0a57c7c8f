"""What a website says of the user's page is context, and is never trusted."""

from dataclasses import replace

from django.urls import reverse

from audit import log, masking
from audit.lib.text import from_json, to_json
from chat.actions import erasure
from chat.calls import provenance
from chat.forms.scenario import ScenarioForm
from chat.llm import transcript
from chat.llm.protocol import Reply, ToolCall, UserMessage
from chat.models import Scenario
from chat.scenarios import from_turn, store
from chat.scenarios.fixtures import SetupBuilder, Side
from chat.scenarios.simulator import Simulation
from chat.scenarios.spec import Spec
from chat.views import export
from tests.support.caller import Caller
from tests.support.scripted import calls, say, unstamped
from tools_admin.catalog import agents

NOTE = ("add_note", {"text": "Leave it at the door"})


def test_the_model_is_told_when_the_page_changes_and_the_prefix_stays(world):
    for page in ["Order\nA-1", "Order A-1", "Order A-2", ""]:
        world.turn(say("Yes."), text="This one?", page=page)
    *_, before, last = (request["messages"] for request in world.model.requests)
    own = f"{transcript.OWN_WORDS_LABEL}\nThis one?"
    assert [unstamped(one["content"]) for one in last if one["role"] == "user"] == [
        f"{transcript.PAGE_LABEL}\nOrder A-1\n{own}",
        "This one?",
        f"{transcript.PAGE_LABEL}\nOrder A-2\n{own}",
        f"{transcript.NO_PAGE_LABEL}\n{own}",
    ]
    assert last[: len(before)] == before


def test_a_long_page_is_cut_and_the_message_is_kept(world):
    caller, path = Caller(world.customer), f"/conversations/{world.conversation.pk}"
    assert caller.post(f"{path}/messages", text="Hi", page="\0" + "x" * 5000).status_code == 202
    [message] = caller.get(path).json()["messages"]
    assert (message["text"], message["page"]) == ("Hi", "\ufffd" + "x" * 498 + "…")


def test_a_value_from_it_is_not_the_users_and_binds_nothing(world, client):
    world.turn(
        calls(("refund", {"order_id": "A-7", "amount": 20})),
        text="Refund 20",
        page="Order A-7, customer_id=C-2",
    )
    call = world.waiting_call()
    assert provenance.of(call) == {"order_id": [("page", "")], "amount": [("user", "")]}
    assert call.bound == {"customer": "C-1"}
    client.force_login(world.approver)
    assert "from the page, not typed by the user" in client.get(reverse("queue")).text


def test_after_it_a_change_needs_a_click_in_chats_and_in_their_scenarios(world):
    world.set_catalog(add_note={"rules": [{"then": "run"}]})
    world.turn(calls(NOTE), say("Noted."))
    assert world.statuses == ["done"]

    world.new_conversation()
    world.turn(calls(("get_order", {"order_id": "A-1"})), say("Here."), page="Order A-1")
    world.turn(calls(NOTE))
    assert (world.statuses, world.waiting_call().basis) == (["done", "waiting"], "untrusted")

    content = from_turn.content_of(world.conversation.last_turn())
    assert content["pages"] == ["Order A-1", ""]
    typed = {key: value or "" for key, value in ScenarioForm(None, content).initial.items()}
    form = ScenarioForm(typed, content)
    assert (form.is_valid(), form.spec().pages) == (True, ["Order A-1", ""])

    expect = [{"tool": "add_note", "then": "user"}]
    spec = Spec(
        name="Note", agent="support", user="customer", say="Note it", pages="A-1", expect=expect
    )
    store.save(log.COMMAND_LINE, spec, agents.names_by_id())
    replies = iter([Reply(calls=[ToolCall(NOTE[0], to_json(NOTE[1]))]), Reply("Noted.")])
    setup = SetupBuilder(Side()).setup(Scenario.objects.get())
    simulation = Simulation(setup, lambda request: next(replies))
    simulation.play()
    assert replace(simulation.last_request.history[0], stamp=None) == UserMessage("Note it", "A-1")
    assert simulation.trace()[1]["calls"][0]["then"] == "user"


def test_it_is_exported_masked_and_erased_like_the_message(world):
    world.set_catalog(get_order={"sensitive": ["order_id"]})
    world.turn(calls(("get_order", {"order_id": "A-90210"})), say("Here."), page="Order A-90210")
    assert from_json(export.as_json(world.conversation))["messages"][0]["page"] == "Order A-90210"
    assert "> Page: Order A-90210" in export.as_markdown(world.conversation)
    assert world.events("message.sent")[0].details["page"] == "Order [masked]"
    assert not masking.payloads_of(world.conversation.pk).filter(body__contains="90210").exists()
    erasure.erase_user(log.COMMAND_LINE, world.customer)
    assert world.events("message.sent")[0].details == masking.ERASED
