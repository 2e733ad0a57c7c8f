import time
from datetime import datetime

import pytest
from django.test import Client
from django.utils import timezone

from agentsite.accounts import tokens
from agentsite.accounts.models import Token
from agentsite.websites import sessions
from audit import log
from tests.support.scripted import calls, say
from tests.support.websites import ORIGIN, SECRET, Session, ask, set_website, signed
from tools_admin.access import rights
from tools_admin.models import User


@pytest.fixture(autouse=True)
def shop(world):
    set_website(world)


def test_a_customer_signs_in_and_confirms_a_change_of_their_own(world):
    world.set_catalog(add_note={"rules": [{"then": "user"}]})
    expiry = int(time.time()) + 90
    session = Session(signed(sub=42, exp=expiry))
    assert datetime.fromisoformat(session.body["expires_at"]).timestamp() == expiry
    assert Session(signed(sub="42")).body["person"] == session.body["person"]
    stranger = Session(signed(sub=43))
    assert stranger.body["person"] != session.body["person"]

    world.model.script(calls(("add_note", {"text": "Ring twice"})), say("Noted."))
    path = f"/conversations/{session.post('/conversations', agent='support').json()['id']}"
    session.post(f"{path}/messages", text="Add a note")
    world.work()
    (item,) = session.client.get("/api/approvals").json()["items"]
    approve = f"/approvals/{item['id']}/approve"
    assert stranger.client.get(f"/api{path}").status_code == 404
    assert stranger.post(approve, digest=item["digest"]).status_code in {403, 404}
    assert session.post(approve, digest=item["digest"]).status_code == 200
    world.work()
    assert [one.body["customer"] for one in world.service.changes] == ["C-42"]


@pytest.mark.filterwarnings("ignore:The HMAC key")
def test_each_flaw_is_refused_with_its_reason(world):
    now = int(time.time())
    flaws = [
        (signed(None, "none"), 'algorithm is "none"'),
        (signed(algorithm="HS512"), "takes HS256"),
        (signed(SECRET.upper()), "signature is wrong"),
        (signed(aud="other"), "must be “shop”"),
        *(
            (signed(**{claim: None}), f"lacks the claim “{claim}”")
            for claim in ["aud", "sub", "exp"]
        ),
        (signed(exp=now - 1), "has expired"),
        (signed(exp=float("nan")), "has expired"),
        (signed(exp=now + 3700), "more than an hour"),
        (signed(exp=now * 1000), "milliseconds"),
        (signed(exp=str(now + 60)), "number of seconds"),
        (signed(nbf=now + 300), "not valid yet"),
        *((signed(sub=one), "“sub” must be") for one in ["", "None", True, 1.5, "a\0", "x" * 256]),
        *((signed(customer_id=one), "“customer_id”") for one in [["C-1"], "a\nb=c", "x" * 1001]),
        (signed(customer_id=float("nan")), "“customer_id”"),
        (signed(padding="x" * 20_000), "longer than"),
        *((text, "well-formed") for text in ["", "a.b.c", f"Bearer {signed()}", "я\ud800"]),
    ]
    for token, reason in flaws:
        response = ask(token)
        assert response.status_code == 401, reason
        assert reason in response.json()["detail"]
    assert "no website" in ask(signed(), website="sh\0p").json()["detail"]
    assert "takes no visitors" in ask().json()["detail"]
    assert not User.objects.exclude(website=None).exists()
    assert "algorithm" in world.events("access.denied")[0].details["why"]


def test_attributes_follow_the_claims(world):
    person = Session(signed(name="Ann\n Lee", email="ann@example.com", plan="gold")).user
    assert (person.username, person.email) == ("shop:42", "ann@example.com")
    assert person.attributes == {"name": "Ann Lee", "customer_id": "C-42"}
    assert list(map(str, person.groups.all())) == ["customers"]

    for _ in range(2):
        person = Session(signed(customer_id=7, email="b@example.com", email_verified=False)).user
    assert (person.email, person.attributes) == ("", {"customer_id": "7"})
    assert [event.actor for event in world.events("user.changed")] == ["(website)"]
    assert Session(signed(customer_id=None)).user.attributes == {}


def test_no_subject_reaches_another_account(world):
    set_website(world, name="blog")
    subjects = ["approver", "Approver", "approver ", "visitor:1", "я" * 255]
    found = [Session(signed(sub=subject)).user for subject in subjects]
    found.append(Session(signed(sub="approver", aud="blog"), website="blog").user)
    assert len({world.approver, *found}) == len(found) + 1
    assert not any(one.is_visitor or one.is_staff or one.has_usable_password() for one in found)
    assert ask(signed(), website="blog").status_code == 401


def test_a_secret_is_rotated_with_no_downtime(world):
    session, new = Session(signed()), SECRET[::-1]
    set_website(world, secret=new, previous_secret=SECRET)
    assert [ask(signed(key)).status_code for key in [SECRET, new]] == [201, 201]
    set_website(world, secret=new)
    assert [ask(signed(key)).status_code for key in [SECRET, new]] == [401, 201]
    assert session.is_open


def test_people_reach_only_the_agents_of_a_website_that_is_on(world):
    world.set_agent(name="internal")
    session = Session(signed())
    assert list(map(str, rights.agents_for(world.customer))) == ["internal", "support"]
    assert session.post("/conversations", agent="internal").status_code == 404
    world.new_conversation(session.user)
    agent = world.conversation.agent_id
    assert rights.with_agent(session.user.pk, agent)[1]

    set_website(world, agents=["internal"])
    assert not rights.with_agent(session.user.pk, agent)[1]
    set_website(world, enabled=False)
    assert not rights.agents_for(session.user).exists()
    assert "switched off" in ask(signed()).json()["detail"]
    set_website(world)
    assert not session.is_open


def test_a_session_ends(world):
    ended, expired, other = (Session(signed()) for _ in range(3))
    assert ended.client.delete("/api/sessions/current").status_code == 204
    Token.objects.filter(hash=tokens.hashed(expired.token)).update(expires_at=timezone.now())
    assert [one.is_open for one in [ended, expired, other]] == [False, False, True]
    assert len(world.events("sign_in.ended")) == 1

    local = {"Authorization": f"Bearer {tokens.issue(log.SYSTEM, world.customer)}"}
    assert Client().delete("/api/sessions/current", headers=local).status_code == 403

    User.objects.filter(pk=other.user.pk).update(is_active=False)
    assert not other.is_open
    assert "deactivated" in ask(signed()).json()["detail"]


def test_one_person_has_a_limited_number_of_sessions(world, monkeypatch):
    monkeypatch.setattr(sessions, "MOST_AT_ONCE", 2)
    monkeypatch.setattr(sessions, "MOST_A_MINUTE", 3)
    opened = [Session(signed()) for _ in range(3)]
    assert [one.is_open for one in opened] == [False, True, True]
    refused = ask(signed())
    assert refused.status_code == 429
    assert 30 < int(refused["Retry-After"]) <= 60
    assert ask(signed(sub="43")).status_code == 201


def test_only_a_websites_pages_call_the_api(world):
    set_website(world, name="blog", origins=["https://blog.example"])
    allowed = "Access-Control-Allow-Origin"
    preflight = Client().options("/api/conversations", headers={"Origin": ORIGIN})
    assert (preflight.status_code, preflight[allowed]) == (204, ORIGIN)
    assert "Last-Event-ID" in preflight["Access-Control-Allow-Headers"]
    assert "Access-Control-Allow-Credentials" not in preflight
    for origin in ["https://shop.exampl", "https://shop.example.org", "null", "customer_id"]:
        assert allowed not in Client().options("/api/sessions", headers={"Origin": origin})
        assert origin in ask(signed(), {"Origin": origin}).json()["detail"]
    assert allowed not in Client().get("/healthz", headers={"Origin": ORIGIN})

    refused = ask("nonsense", {"Origin": ORIGIN})
    assert (refused.status_code, refused[allowed]) == (401, ORIGIN)
    assert refused["Access-Control-Expose-Headers"] == "Retry-After, Content-Disposition"
    assert "Origin" in refused["Vary"]
    assert ask(signed(), {"Origin": "https://blog.example"}).status_code == 401

    session = Session(signed(), {"Origin": ORIGIN})
    for origin, status in {
        ORIGIN: 200,
        "http://testserver": 200,
        "https://blog.example": 403,
    }.items():
        assert (
            session.client.get("/api/approvals", headers={"Origin": origin}).status_code == status
        )


def test_a_websites_page_can_read_the_event_stream(world):
    session = Session(signed())
    world.new_conversation(session.user)
    address = f"/api/conversations/{world.conversation.pk}/events"
    response = session.client.get(address, headers={"Origin": ORIGIN})
    assert (response.streaming, response["Access-Control-Allow-Origin"]) == (True, ORIGIN)
    response.close()


def test_a_session_manages_nothing(world):
    session = Session(signed())
    assert session.client.get("/api/users").status_code == 403
    assert session.post(f"/users/{session.user.pk}/tokens").status_code == 403
