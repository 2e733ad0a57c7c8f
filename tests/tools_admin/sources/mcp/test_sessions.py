import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.utils import timezone

from tests.support import mcp_program
from tests.support.mcp_calls import Person, Remote, is_running
from tests.support.mcp_raw import reply
from tests.support.mcp_server import text
from tests.support.service import Answer
from tests.support.waiting import until
from tools_admin import execute
from tools_admin.exceptions import InDoubt, NotConnected
from tools_admin.models import Source, Tool, User
from tools_admin.sources import credentials
from tools_admin.sources.mcp import identity, pool
from tools_admin.sources.personal import store


@pytest.fixture
def program():
    return Remote(command=mcp_program.COMMAND)


@pytest.fixture
def slow(program, tmp_path):
    """Starts a call of user 1, which runs until `slow.end()`."""
    files = {"begun": str(tmp_path / "begun"), "until": str(tmp_path / "until")}

    def start(name="wait", arguments=None, **more):
        running = threads.submit(program.call, name, files | (arguments or {}), **more)
        until((tmp_path / "begun").exists)
        return running

    start.end = (tmp_path / "until").touch
    with ThreadPoolExecutor() as threads:
        yield start
        start.end()


def ends(answer):
    return until(lambda: not is_running(answer["pid"]))


def test_each_user_keeps_a_session_of_their_own(program):
    assert [program.call("count", user=user)["count"] for user in (1, 1, 2, 1)] == [1, 2, 1, 3]


def test_first_calls_that_race_share_one_session(program):
    with ThreadPoolExecutor() as threads:
        answers = list(threads.map(program.call, ["count"] * 4))
    assert sorted(one["count"] for one in answers) == [1, 2, 3, 4]


def test_a_slow_call_holds_up_nobody_and_is_not_closed_for_room(program, slow, settings):
    settings.AGENTSITE_MCP_SESSIONS = 1
    running = slow()
    own, other = program.call("count"), program.call("count", user=2)
    assert ends(other)
    slow.end()
    assert running.result()["pid"] == own["pid"] != other["pid"]


def test_past_the_cap_the_least_lately_used_is_closed(program, settings):
    settings.AGENTSITE_MCP_SESSIONS = 2
    answers = [program.call("count", user=user) for user in (1, 2, 1, 3)]
    assert ends(answers[1])
    assert program.call("count")["count"] == 3


def test_an_idle_session_is_closed(program, settings):
    answer = program.call("count")
    settings.AGENTSITE_MCP_IDLE_SECONDS = 0
    assert ends(answer)


def test_a_new_secret_closes_every_users_session(program):
    answers = [program.call("count", user=user) for user in (1, 2)]
    program.connection["env"] = {"TOKEN": "another"}
    assert program.call("count")["count"] == 1
    assert all(map(ends, answers))


def test_a_program_that_died_is_replaced_before_a_change(program):
    os.kill(program.call("count")["pid"], signal.SIGKILL)
    assert program.call("count")["count"] == 1


def test_a_change_during_which_the_program_dies_is_not_sent_again(program):
    program.call("count")
    with pytest.raises(InDoubt):
        program.call("crash", {})
    assert program.call("count")["count"] == 1


def test_a_long_answer_is_cut_for_its_own_call_alone(program, slow):
    running = slow()
    assert program.call("flood", effect="read") == "x" * 50_000
    slow.end()
    assert "pid" in running.result()


def test_a_question_goes_to_the_call_that_asked_it(program, slow, tmp_path):
    bystander, asker = Person(name="Wrong"), Person(name="Ann")
    running = slow(ask=bystander)
    with ThreadPoolExecutor() as threads:
        asking = threads.submit(program.call, "ask", {"text": "Who?"}, ask=asker)
        until(lambda: pool.kept[0].session.open_questions)
        slow.end()
        assert asking.result() == {"action": "accept", "content": {"name": "Ann"}}
    assert "pid" in running.result()
    assert (bystander.asked, [one.message for one in asker.asked]) == ([], ["Who?"])


def test_two_calls_that_ask_at_once_never_get_each_others_question(program, slow):
    first, second = Person(name="1"), Person(name="2")
    running = slow("ask", {"text": "First?"}, ask=first)
    with ThreadPoolExecutor() as threads:
        asking = threads.submit(program.call, "ask", {"text": "Second?"}, ask=second)
        until(lambda: pool.kept[0].session.open_questions)
        slow.end()
        assert asking.result()["content"] == {"name": "2"}
    assert (running.result(), first.asked) == ({"action": "cancel"}, [])


def test_no_program_outlives_a_process_that_is_killed(pytestconfig):
    code = f"""
import django; django.setup()
from tests.support.mcp_calls import Remote
print(Remote(command={mcp_program.COMMAND}, env=dict(STUBBORN="1")).call("count")["pid"], flush=1)
input()
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], cwd=pytestconfig.rootpath, **pipes) as site:
        pid = int(site.stdout.readline())
        assert is_running(pid)
        site.kill()
    assert ends({"pid": pid})


class Stateful:
    """A server over HTTP that has sessions, and answers a call with its session's id."""

    def __init__(self, service, unknown=404):
        self.sessions, self.opened, self.calls, self.unknown = set(), 0, [], unknown
        self.remote = Remote(base_url=service.url)
        service.answer = self.answer

    def answer(self, request):
        method, session = (request.body or {}).get("method"), request.headers["Mcp-Session-Id"]
        if method == "initialize":
            self.opened += 1
            self.sessions.add(session := f"s{self.opened}")
            info = {"serverInfo": {"name": "raw", "version": "1"}, "capabilities": {}}
            result = {"protocolVersion": "2025-06-18", **info}
            return Answer(reply(request, result), headers={"Mcp-Session-Id": session})
        if session not in self.sessions:
            return Answer(b"", self.unknown)
        if method == "tools/call":
            self.calls.append(request)
        if method in {"tools/call", "ping"}:
            return reply(request, text(session))
        return Answer(b"", 405 if request.method == "GET" else 202)


@pytest.mark.parametrize("effect", ["read", "write"])
@pytest.mark.parametrize("status", [404, 400])
def test_a_session_that_the_server_forgot_is_replaced(service, status, effect):
    server = Stateful(service, status)
    assert [server.remote.call("a", effect=effect) for _ in range(2)] == ["s1", "s1"]
    server.sessions.clear()
    assert server.remote.call("a", effect=effect) == "s2"
    assert len(server.calls) == 3


def test_a_change_that_gets_400_in_a_live_session_is_not_sent_again(service):
    def refuse_calls(request):
        answer = server.answer(request)
        return Answer(b"", 400) if request in server.calls else answer

    server = Stateful(service)
    server.remote.call("a")
    service.answer = refuse_calls
    with pytest.raises(InDoubt):
        server.remote.call("a")
    assert (len(server.calls), server.opened) == (2, 1)


def test_each_request_has_the_headers_of_its_own_call(service, monkeypatch):
    def headers_for(access):
        if access.caller.call == "disconnected":
            raise refusal
        return {"Authorization": f"for {access.caller.call or 'no call'}"}, []

    server, refusal = Stateful(service), NotConnected("Connect first.")
    monkeypatch.setattr(credentials, "headers_for", headers_for)
    monkeypatch.setattr(identity, "FRESH_SECONDS", 0)
    assert [server.remote.call("a", key=key) for key in "12"] == ["s1", "s1"]
    with pytest.raises(NotConnected) as raised:
        server.remote.call("a", key="disconnected")
    assert raised.value is refusal
    assert [one.headers["Authorization"] for one in server.calls] == ["for 1", "for 2"]
    pool.close_all()
    [goodbye] = [one for one in service.ledger if one.method == "DELETE"]
    assert goodbye.headers["Authorization"] == "for no call"


def test_a_read_on_a_connection_that_breaks_is_repeated_and_a_change_is_not(service):
    def hang_up_once(request):
        if (request.body or {}).get("method") == "tools/call":
            service.answer = server.answer
            raise ConnectionResetError
        return server.answer(request)

    server = Stateful(service)
    service.answer = hang_up_once
    assert server.remote.call("a", effect="read") == "s1"
    service.answer = hang_up_once
    with pytest.raises(InDoubt):
        server.remote.call("a")
    assert len(server.calls) == 1


@pytest.mark.parametrize("gone", ["source", "user", "account"])
def test_a_session_is_closed_once_it_can_serve_no_call(world, gone):
    Stateful(world.service)
    source = {"name": "desk", "kind": "mcp", "base_url": world.service.url}
    entry = {"name": "see", "source": "desk", "remote": "see", "description": "Sees."}
    world.import_catalog({"sources": [source | {"auth": {"type": "user_token"}}], "tools": [entry]})
    version = Tool.objects.get(name="see").published
    for user in (world.customer, world.approver):
        store.save_token(user, version.source, f"token-of-{user}")
        assert execute.run(version, user, {}, "key").status == "done"
    pool.close_unwanted()
    assert len(pool.kept) == 2
    if gone == "source":
        Source.objects.update(removed_at=timezone.now())
    elif gone == "user":
        User.objects.filter(pk=world.customer.pk).update(is_active=False)
    else:
        store.disconnect(world.customer, world.customer, version.source)
    pool.close_unwanted()
    assert [one.user for one in pool.kept] == ([] if gone == "source" else [world.approver.pk])
