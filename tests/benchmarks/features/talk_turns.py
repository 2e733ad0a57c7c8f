"""Turns that are big in one way or another, each from sending until its end is shown."""

from dataclasses import replace
from functools import partial

from chat.actions import messaging
from chat.models import Call, Message
from tests.benchmarks.features import talk_data
from tests.benchmarks.features.talk_reading import LONG
from tests.benchmarks.features.talk_ways import AGENT, NUMBERS, WAYS, with_tools
from tests.support import catalogs, help_pages
from tests.support.scripted import calls, say
from tools_admin.models import Source

LOOK_UP, DONE = calls(("get_order", {"order_id": "A-1"})), say("That is all.")
CHARACTERS_A_CHUNK = 4


def shows(sign, shown):
    assert sign in shown, shown[-500:]


def in_a_long_one(shop, way, size):
    person, [id] = shop.with_past(way, 1, size)
    person.follow(id)
    return person


def long_message(shop, way, size):
    person = way(shop).start()
    text = talk_data.answer(size)[:size]
    return lambda: shows("That is all.", person.turn(text, DONE))


def long_conversation(shop, way, size):
    person = in_a_long_one(shop, way, size)
    return lambda: shows("A-1", person.turn("Where is A-1?", LOOK_UP, DONE))


def confirming(page, shop, way, size):
    """Both halves: until the card is shown, and from the click until the answer."""
    person = in_a_long_one(shop, way, size)
    note = calls(("add_note", {"text": f"Leave A-{next(NUMBERS)} at ul. Lenina 5/12, flat 40."}))

    def confirm():
        person.turn("Add a note", note, DONE, until="waiting", page=page)
        person.confirm(Call.objects.get(conversation=person.id, status="waiting"))
        shows("That is all.", person.finish())
        assert shop.world.service.changes

    return confirm


def inventing(shop, way, size):
    """The guard reads all that was ever said before it takes a value for an invention."""
    person = in_a_long_one(shop, way, size)
    shop.world.set_catalog(support=AGENT, add_note={"lookup": {"text": "get_order"}})
    note = calls(("add_note", {"text": "N-404"}))

    def ask():
        shows("That is all.", person.turn("Add the usual note", note, DONE))
        assert "was not made" in str(shop.world.model.requests[-1]["messages"][-1])

    return ask


def editing(shop, way, size):
    person = in_a_long_one(shop, way, size)
    # With no change since, all that follows the message is taken back.
    Call.objects.filter(conversation=person.id, is_read=False).update(sends=0)
    said = Message.objects.filter(conversation=person.id)
    said.update(superseded_at=None)
    second = said.filter(role="user")[1].pk
    return lambda: shows("That is all.", person.turn("I meant A-2", DONE, replaces=second))


def streamed(length):
    text = talk_data.answer(length)
    starts = range(0, len(text), CHARACTERS_A_CHUNK)
    return say(*(text[start : start + CHARACTERS_A_CHUNK] for start in starts), "\n\nThat is all.")


def long_answer(shop, way, size):
    person, step = way(shop).start(), streamed(size)
    at_once = replace(step, parts=[b"".join(step.parts)])
    return lambda: shows("That is all.", person.turn("Tell me everything", at_once))


def big_result(make, shop, way, size):
    person, result = way(shop).start(), make(size)
    shop.world.service.answer = lambda request: result

    def look_up():
        person.turn("Where is A-1?", LOOK_UP, DONE)
        assert Call.objects.get(conversation=person.id).status == "done"

    return look_up


def many_calls(shop, way, size):
    person = way(shop).start()
    reply = calls(*(("get_order", {"order_id": f"A-{number}"}) for number in range(size)))

    def look_up():
        person.turn("Where are they?", reply, DONE)
        assert len(shop.world.service.ledger) == size

    return look_up


def many_changes(shop, way, size):
    shop.world.set_catalog(support=AGENT, add_note={"rules": [{"then": "run"}]})
    person = way(shop).start()
    reply = calls(*(("add_note", {"text": f"Note {number}"}) for number in range(size)))

    def change():
        person.turn("Add these", reply, DONE)
        assert len(shop.world.service.changes) == size

    return change


def with_secrets(shop, way, size):
    """A big result that is masked for the log, since the call had a sensitive argument."""
    shop.world.set_catalog(support=AGENT, get_order={"sensitive": ["order_id"]})
    return big_result(talk_data.records, shop, way, size)


def big_catalog(shop, way, size):
    agent = with_tools(shop, size)
    person, reply = way(shop).start(agent), calls((f"get_{size}_1", {"order_id": "A-1"}))

    def look_up():
        person.turn("Где мой заказ A-1?", reply, DONE)
        assert shop.world.service.ledger

    return look_up


def citing(shop, way, size):
    """An answer that cites what each of so many searches found."""
    world = shop.world
    if not Source.objects.filter(name="help").exists():
        tool = {"name": "search_help", "grants": catalogs.CUSTOMERS}
        agent = catalogs.shop("")["agents"][0] | {"name": "helper", "tools": ["search_help"]}
        world.import_catalog({"sources": [help_pages.SOURCE], "tools": [tool], "agents": [agent]})
        text = "\n\n".join(f"## Topic{n}\n\n{talk_data.prose(120)}" for n in range(100))
        help_pages.add(Source.objects.get(name="help"), "help.md", text)
        help_pages.index()
        world.work()
    shop.set_website(agents=["support", "helper"])
    person = way(shop).start("helper")
    searches = calls(*(("search_help", {"query": f"Topic{n} order"}) for n in range(size)))

    def with_marks(body):
        found = [result["passages"][0]["cite"] for result in world.told]
        return say(*(f"{talk_data.prose(12)} {mark}\n\n" for mark in found))

    def ask():
        world.model.reset()
        world.model.script(searches)
        world.model.respond_with(with_marks)
        person.send("What are the rules?")
        person.finish()
        last = messaging.conversation_of(person.user, person.id).messages.last()
        assert last.citations, last.text

    return ask


def measure_all(shop):
    shop.rows("Send a long message", WAYS, "characters", 50, 3000, long_message)
    shop.rows("A turn in a long conversation", WAYS, *LONG, long_conversation)
    shop.rows("An invented id in a long conversation", WAYS, *LONG, inventing, runs=1)
    shop.rows("Confirm a change in a long conversation", WAYS, *LONG, partial(confirming, ""))
    shop.rows("Confirm, with values traced", WAYS, *LONG, partial(confirming, "Order A-77"))
    shop.rows("A long Markdown answer", WAYS, "characters", 200, 5000, long_answer)
    shop.rows("A big result", WAYS, "records", 1, 500, partial(big_result, talk_data.records))
    shop.rows("A nested result", WAYS, "levels", 2, 6, partial(big_result, talk_data.nested))
    shop.rows("Many calls in one reply", WAYS, "calls", 1, 6, many_calls, runs=1)
    shop.rows("Many changes in one reply", WAYS, "calls", 1, 6, many_changes, runs=1)
    shop.rows("A big result to mask", WAYS, "records", 1, 500, with_secrets, runs=1)
    shop.rows("A turn with a big catalog", WAYS, "tools", 5, 100, big_catalog)
    shop.rows("An answer with citations", WAYS, "searches", 1, 2, citing)
    shop.rows("Edit an early message", WAYS, *LONG, editing)
