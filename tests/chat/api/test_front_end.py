"""What a front end of one's own needs: agents, the list, deleting, and calls that can be shown."""

from datetime import datetime

from chat.actions import approvals
from tests.support.caller import Caller
from tests.support.scripted import calls, say

REFUND = {"order_id": "A-1", "amount": 20}


def test_agents_are_the_callers_own_in_their_language(world):
    world.set_agent(title="Help", title_ru="Помощь")
    found = Caller(world.customer).get("/agents", **{"Accept-Language": "ru"}).json()
    assert found == {
        "items": [
            {
                "name": "support",
                "title": "Помощь",
                "starters": [],
                "handoff": False,
                "attachments": False,
            }
        ]
    }
    assert Caller(world.approver).get("/agents").json() == {"items": []}


def test_the_list_is_paged_while_conversations_come_and_go(world):
    caller, keys = Caller(world.customer), [str(world.conversation.pk)]
    world.send("Oldest")
    keys += [caller.post("/conversations", agent="support").json()["id"] for _ in range(3)]
    first = caller.get("/conversations?limit=2&agent=support").json()
    assert [one["id"] for one in first["items"]] == [keys[3], keys[2]]

    caller.post("/conversations", agent="support")
    assert caller.delete(f"/conversations/{keys[2]}").status_code == 204
    second = caller.client.get(first["next"]).json()
    assert [(one["id"], one["title"], one["status"]) for one in second["items"]] == [
        (keys[1], "", "idle"),
        (keys[0], "Oldest", "running"),
    ]
    assert second["next"] is None
    assert len(caller.get("/conversations").json()["items"]) == 4
    assert caller.get("/conversations?agent=other").json()["items"] == []
    assert Caller(world.approver).get("/conversations").json() == {"items": [], "next": None}
    for wrong in ["limit=0", "limit=201", "after=x", "after=1_x", f"after={'9' * 30}_1", "page=2"]:
        assert caller.get(f"/conversations?{wrong}").status_code == 422


def test_only_its_user_deletes_a_conversation_and_only_a_settled_one(world):
    caller, path = Caller(world.customer), f"/conversations/{world.conversation.pk}"
    world.turn(calls(("refund", REFUND)))
    assert Caller(world.approver).delete(path).status_code == 404
    assert caller.delete(path).status_code == 409
    caller.post(f"{path}/stop")
    assert [caller.delete(path).status_code for _ in range(2)] == [204, 404]
    assert caller.get(path).status_code == 404
    assert [one.actor for one in world.events("conversation.deleted")] == ["customer"]


def test_a_call_has_what_its_card_shows(world):
    labels = {"en": {"title": "Refund"}, "ru": {"title": "Возврат", "done": "Вернули {amount}"}}
    world.set_catalog(refund={"labels": labels})
    caller, path = Caller(world.customer), f"/conversations/{world.conversation.pk}"
    world.turn(calls(("refund", REFUND)), calls(("add_note", {"text": "x"})), say("Done."))
    [waiting] = caller.get(path).json()["calls"]
    assert (waiting["title"], waiting["awaiting"]) == ("Refund", "staff")
    assert not waiting.keys() & {"result", "ended_at", "error"}
    world.approve(edited=REFUND | {"amount": 5})
    world.work()
    approvals.reject(world.customer, world.waiting_call().pk, "")
    world.work()

    response = caller.get(path, **{"Accept-Language": "ru"})
    (done, declined), (question, answer) = response.json()["calls"], response.json()["messages"]
    assert (done["label"], done["result"]) == ("Вернули 5", {"ok": True})
    assert caller.get(path).json()["calls"][1]["error"] == "You declined this."
    assert question["id"] < done["message"] < declined["message"] < answer["id"]
    times = [question["created_at"], done["created_at"], done["ended_at"], answer["created_at"]]
    assert times == sorted(times, key=datetime.fromisoformat)
    assert "C-1" not in response.text
