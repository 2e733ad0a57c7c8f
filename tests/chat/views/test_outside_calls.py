"""What users, approvers and auditors see of a call through the gateway."""

import json

from django.test import Client
from django.utils.html import escape

from audit import export, log
from audit.search import Search
from chat.actions import gateway
from chat.dashboard import charts
from chat.live.outside_calls import CallPage
from chat.models import Notification
from chat.notifications import staff_wording
from tests.chat.calls.test_questions import add_tool, tool  # noqa: F401
from tests.support import outside, personal
from tests.support.forms import words
from tests.support.outside import NAME, REFUND
from tests.support.scripted import calls, say
from tests.support.waiting import until
from tools_admin.access import roles

NOTE, ORDER = ("add_note", {"text": "Ring first"}), ("get_order", {"order_id": "A-1"})


def browser_of(user):
    client = Client()
    client.force_login(user)
    return client


def test_its_user_confirms_behind_the_link_and_follows_the_outcome(world):
    call, user = outside.call(world, *NOTE), browser_of(world.customer)
    path = f"/calls/{call.pk}/"
    assert gateway.outcome(call).link.endswith(path)
    assert Client().get(path).url.endswith(f"next={path}")
    assert browser_of(world.approver).get(path).status_code == 404

    page = user.get(path).text
    assert all(part in page for part in [escape(NAME), "Ring first", "Needs your confirmation"])
    assert world.service.ledger == []
    socket = CallPage()
    socket.scope = {"url_route": {"kwargs": {"id": call.pk}}}
    socket.admit(world.customer)
    assert socket.parts(world.customer)[f"call-{call.pk}"] in page
    socket.refresh(world.customer)

    user.post(f"{path}approve/", {"digest": call.digest})
    world.work()
    patch = socket.refresh(world.customer)
    assert 'data-status="done"' in patch
    assert patch in user.get(path).text
    assert len(world.service.ledger) == 1


def test_its_user_is_asked_there_to_connect_an_account(world):
    personal.with_auth(world)
    path, user = f"/calls/{outside.call(world, *ORDER).pk}/", browser_of(world.customer)
    assert all(part in user.get(path).text for part in [escape(NAME), "data-connects"])
    assert "Waiting for you" in user.get("/calls/").text
    user.post(f"{path}reject/")
    assert 'data-status="rejected"' in user.get(path).text


def test_its_user_answers_the_tools_question_there(world, tool):  # noqa: F811
    add_tool(world, effect="read")
    call, user = outside.call(world, "book", {}, tools=["book"]), browser_of(world.customer)
    path = f"/calls/{call.pk}/"
    until(lambda: "Needs your answer" in user.get("/calls/").text)
    assert all(part in user.get(path).text for part in [escape(NAME), "How &lt;many&gt;?"])
    call.refresh_from_db()
    user.post(f"{path}answer/", {"question": call.question["id"], "answer-0": "2"})
    until(lambda: 'data-status="done"' in user.get(path).text)
    assert tool.answers[0].content == {"seats": 2}


def test_a_card_warns_that_a_restore_may_have_lost_the_same_call(world):
    path, user = f"/calls/{outside.call(world, *NOTE).pk}/", browser_of(world.customer)
    for is_planned in [True, False]:
        log.record("site.restored", log.COMMAND_LINE, "", {"planned_move": is_planned})
        assert ("restored from a backup" in user.get(path).text) != is_planned


def test_a_chats_call_has_no_such_page(world):
    world.turn(calls(NOTE))
    user = browser_of(world.customer)
    assert user.get(f"/calls/{world.waiting_call().pk}/").status_code == 404
    assert 'href="/calls/"' not in user.get("/").text


def test_the_list_puts_first_what_waits_for_its_user(world):
    made = [outside.call(world, *one) for one in [NOTE, REFUND, ORDER]]
    user = browser_of(world.customer)
    assert 'href="/calls/"' in user.get("/").text
    page = user.get("/calls/").text
    marks = zip(["Waiting for you", "In progress", "Recent calls"], made, strict=True)
    places = [page.index(part) for heading, call in marks for part in (heading, str(call.pk))]
    assert places == sorted(places)
    assert NAME not in page
    assert "No outside agent has made a call" in browser_of(world.approver).get("/calls/").text


def test_staff_are_told_of_the_client_and_of_no_conversation(world, settings):
    settings.AGENTSITE_WEBHOOK_URL = world.service.url
    call = outside.call(world, *REFUND)
    page = browser_of(world.approver).get("/admin/approvals/")
    assert escape(NAME) in page.text
    assert "In the name of customer" in (card := words(page))
    for claim in ["typed by", "appears nowhere", "The conversation", "Question to the user"]:
        assert claim not in card
    assert "chatting" not in browser_of(world.customer).get(f"/calls/{call.pk}/").text
    assert staff_wording.of(Notification.objects.filter(call=call).first()).lines[0] == (
        "Asked by the outside agent “b Clawd b evil example”, in the name of customer."
    )


def test_the_log_and_the_dashboard_tell_the_gateway_from_the_chat(world):
    auditor = world.add_user("auditor", roles.AUDITORS, staff=True)
    world.turn(calls(ORDER), say("Sent."))
    assert "Calls" not in [chart.title for chart in charts.seen_by(auditor, 7)]
    made = {str(outside.call(world, *ORDER, via).pk) for via in ["mcp", "api"]}

    def exported(origin):
        return list(map(json.loads, export.json_lines(Search({"origin": origin}).events())))

    assert {(one["call"], one["details"]["client"]) for one in exported("gateway")} == {
        (key, NAME) for key in made
    }
    assert {one["call"] for one in exported("chat")} == {str(world.conversation.calls.get().pk)}
    console, label = browser_of(auditor), f"Gateway (API) <bdi>{escape(NAME)}</bdi>"
    assert console.get("/admin/audit/").text.count(label) == 2
    assert "Gateway (" not in console.get("/admin/audit/?origin=chat").text
    last = exported("gateway")[-1]["number"]
    assert label in console.get(f"/admin/audit/event/{last}/").text
    [chart] = [chart for chart in charts.seen_by(auditor, 7) if chart.title == "Calls"]
    assert (chart.figure, chart.about) == ("3", "Through the gateway: 2")
    assert chart.definition.endswith(NAME)
