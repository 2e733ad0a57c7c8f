"""What happens on the site that is stored. Each step returns what the tests must know of it."""

import json
from datetime import UTC, datetime
from hashlib import sha256
from io import StringIO
from unittest import mock

from django.conf import settings
from django.contrib.auth.models import Permission
from django.contrib.sessions.models import Session
from django.core.management import call_command
from django.test import Client

from agentsite.accounts import erase_person, password_links, tokens
from agentsite.accounts.models import Token
from agentsite.accounts.oauth import clients, grants
from agentsite.demo.models import Storefront
from agentsite.messengers import config, linking, registry
from agentsite.messengers.models import Attempt as LinkAttempt
from agentsite.server import startup
from agentsite.websites import sessions
from audit import log
from chat.actions import (
    answers,
    approvals,
    connections,
    conversations,
    gateway,
    handoffs,
    messaging,
    staff_calls,
    staff_notes,
)
from chat.models import Attempt, Budget, Call, Scenario, inbox
from chat.notifications import contacts
from chat.runtime import dispatch, process
from chat.scenarios import from_turn, suggestions
from tests.first_release import make as first
from tests.second_release import catalog
from tests.second_release.hosts import NOTES, SHOP, VECTORS, WEBSITE
from tests.support import attaching, help_pages, lab, sample_files, websites
from tests.support.forms import Page
from tests.support.provider import CALLBACK
from tests.support.scripted import calls, say
from tests.support.service import Answer, Service
from tests.support.waiting import until
from tests.support.world import World
from tools_admin.catalog import removal, renaming, sources
from tools_admin.documents import library
from tools_admin.models import Agent, EmbeddingModel, LanguageModel, Tool, User, Website
from tools_admin.search import backlog, tools
from tools_admin.sources import questions
from tools_admin.sources.http.backend import Http

# Whatever is to work when the site is opened lasts until then.
FAR_OFF = datetime(2220, 1, 1, tzinfo=UTC)


def fill(folder, model, hosts):
    settings.AGENTSITE_HANDOFF_MINUTES = settings.AGENTSITE_APPROVAL_HOURS * 60
    settings.AGENTSITE_MESSENGERS = {"slack": config.slack(), "telegram": config.telegram()}
    settings.ALLOWED_HOSTS = ["testserver"]
    startup.prepare(check_keys=True)
    shop = Service()
    shop.url = SHOP
    shop.reset()
    hosts.answers[SHOP] = lambda request: shop.answer(request)
    world = World(folder, model, shop)
    world.hosts = hosts
    dispatch.send = lambda *task: world.queue.append(task)
    startup.load_python_tools()
    known = {}
    for step in STEPS:
        shop.reset()
        known |= step(world) or {}
        world.work()
        assert model.violations == [], step.__name__
    return known


def begin(world, user=None):
    world.conversation = messaging.start_conversation(user or world.customer, "desk")
    return world.conversation.pk


def add_what_the_first_release_had(world):
    first.run_a_scenario(world)
    first.add_catalog(world)
    issued = first.add_accounts(world)
    first.have_conversations(world)
    world.admin = User.objects.get(username="admin")
    doubtful = Call.objects.get(status="unknown")
    approvals.settle(world.approver, doubtful.pk, doubtful.case, "Seen.", happened=True)
    world.model.script(say("The refund was made."))
    return {"tokens": issued}


def add_catalog(world):
    """With enough tools from an API document for the catalog to be searched."""
    world.import_catalog(catalog.content(world.hosts.calendar.auth))
    paths = {
        f"/stock/{n}": {"get": {"operationId": f"stock_{n}"}} for n in range(tools.MAX_OFFERED)
    }
    (world.folder / "api.json").write_text(json.dumps({"openapi": "3.0.3", "paths": paths}))
    call_command("openapi", "import", world.folder / "api.json", "--source=shop", stdout=StringIO())
    Storefront.objects.create(website=Website.objects.get(), origins=[WEBSITE])


def rename_and_remove(world):
    with log.exclusive():
        renaming.rename(log.COMMAND_LINE, sources.called("tracker"), "tickets")
        renaming.rename(log.COMMAND_LINE, LanguageModel.objects.get(), "renamed")
        removal.remove(log.COMMAND_LINE, Tool.objects.get(name="wipe_accounts"))


def add_documents(world):
    embedder = EmbeddingModel(base_url=f"{VECTORS}/v1", model="synonyms", price="0.02")
    embedder.set_key(catalog.EMBEDDING_KEY)
    embedder.save()
    source = sources.called("help")
    returns = sample_files.pdf(sample_files.lines("A refund takes thirty days."))
    library.add(log.COMMAND_LINE, source, "returns.pdf", returns, is_uploaded=True)
    help_pages.add(source, "доставка.md", "# Доставка\n\nПосылки идут три дня.")
    help_pages.add(source, "broken.pdf", "%PDF-1.4 and no more")
    help_pages.index()
    backlog.work()
    mark, cited = help_pages.found(source, "thirty days")[0]["cite"], begin(world)
    search = calls(("search_help", {"query": "How long does a refund take?"}))
    world.turn(search, say(f"Thirty days. {mark}"), text="How long does a refund take?")
    return {"cited": cited, "document": sha256(returns).hexdigest()}


def link_messengers(world):
    """The admin has only begun to."""
    for service, account in zip(registry.SERVICES.values(), ["U100", "7000000100"], strict=True):
        code = linking.new_code()
        linking.begin(world.approver, service, code)
        linking.take_code(service, account, "approver", code)
        number = linking.number_for(LinkAttempt.objects.get(user=world.approver))
        linking.finish(world.approver, service, code, number)
    linking.begin(world.admin, service, linking.new_code())


def connect_accounts(world):
    """The calendar's token has expired by the time that the site is opened."""
    calendar = world.hosts.calendar
    calendar.lifetime = 1
    address, state = connections.begin(world.customer, sources.called("calendar"), CALLBACK)
    connections.finish(world.customer, state, calendar.authorize("customer", address))
    connections.give_token(world.customer, sources.called("wiki"), catalog.WIKI_TOKEN)
    begin(world)
    world.turn(calls(("list_tickets", {})), say("You have no tickets."), text="Any tickets?")
    keys = Client().get("/.well-known/jwks.json").json()["keys"]
    return {"calendar": calendar.refresh_tokens, "jwks": keys}


def begin_to_connect_an_mcp_server(world):
    server = {"issuer": NOTES, "code_challenge_methods_supported": ["S256"]}
    server |= {f"{one}_endpoint": f"{NOTES}/{one}" for one in ["authorization", "token"]}
    documents = {
        "/.well-known/oauth-protected-resource/mcp": {
            "resource": f"{NOTES}/mcp",
            "authorization_servers": [NOTES],
        },
        "/.well-known/oauth-authorization-server": server
        | {"registration_endpoint": f"{NOTES}/register"},
        "/register": {"client_id": "registered", "client_secret": "registered-secret"},
    }
    world.hosts.answers[NOTES] = lambda request: documents.get(request.path, Answer({}, 401))
    connections.begin(world.admin, sources.called("notes"), CALLBACK)


def send_and_receive_files(world):
    """A request with a photo waits, and its user has answered an approver's question."""
    conversation = begin(world)
    world.service.answer = lambda request: attaching.RECEIPT_ANSWER
    invoice = sample_files.pdf(sample_files.lines("Total: 49.00"))
    files = [attaching.photo(world), attaching.add(world, "счёт.pdf", invoice)]
    claim = calls(("claim", {"order_id": "A-1", "photo": "file_1"}))
    attaching.send(world, *files, text="A-1 came broken", steps=[attaching.RECEIPT, claim])
    approvals.ask(world.approver, world.waiting_call().pk, "Was the box whole?")
    world.send("It was torn.")
    hashes = {str(one.pk): one.sha256 for one in world.conversation.attachments.all()}
    assert len(hashes) == 3
    return {"claim": conversation, "files": hashes}


def have_a_long_conversation(world):
    """With a typed yes, a staff comment, an answer written again, and a hand-off that is over."""
    conversation, staff = begin(world), world.approver
    world.turn(calls(("add_note", {"text": "Ring first"})), text="Note: Ring first")
    world.turn(say("Noted."), text="yes")
    world.approve(world.customer)
    world.work()
    world.model.script(say("It is noted."))
    messaging.regenerate(world.customer, conversation, world.conversation.messages.last().pk)
    world.work()
    credit = calls(("give_credit", {"order_id": "A-5", "amount": 7.5}))
    world.turn(credit, say("It is credited."), text="Credit me 7.5 for A-5")
    call = world.waiting_call()
    approvals.approve(staff, call.pk, call.digest, comment="For the wait.")
    world.work()
    world.turn(calls(("ask_for_a_person", {"reason": "A complaint."})), text="I must complain")
    handoffs.take(staff, conversation)
    handoffs.reply(staff, conversation, "I have passed it on.")
    handoffs.release(staff, conversation)
    assert world.conversation.messages.filter(role="assent").exists()
    return {"long": conversation}


def answer_a_tools_question(world):
    """An HTTP tool is made to ask, since an MCP program's command would hold a path."""
    form = {"properties": {"parcel": {"type": "string"}}}

    def ask(_, asked):
        return asked.ask(questions.Question("Which parcel?", form)).content, False

    begin(world)
    with mock.patch.object(Http, "run", ask):
        world.turn(calls(("get_order", {"order_id": "A-4"})), say("Found."), text="Where is A-4?")
        call = until(lambda: world.conversation.calls.exclude(question={}).first())
        given = questions.Answer("accept", {"parcel": "The second"})
        answers.answer(world.customer, call.pk, call.question["id"], given)
        until(lambda: world.statuses == ["done"] and not process.busy_threads)
    assert world.conversation.calls.get().question["content"] == given.content


def edit_and_look_up(world):
    """The request that waits has a card in each messenger."""
    conversation = begin(world)
    world.turn(say("Which lamp?"), text="Credit me 20 for the lamp")
    world.service.answer = lambda request: {"orders": [{"id": "A-7", "item": "kettle"}]}
    guess, found = (
        calls(("give_credit", {"order_id": one, "amount": 20})) for one in ["A-1", "A-7"]
    )
    world.model.script(guess, found)
    asked = world.conversation.last_said().pk
    text = "Credit me 20 for the kettle"
    messaging.send_message(world.customer, conversation, text, replaces=asked)
    world.work()
    assert world.statuses == ["done", "waiting"]
    world.deliver()
    return {"credit": conversation}


def call_through_the_gateway(world):
    desk, code = Agent.objects.get(name="desk"), "a code"
    client = clients.Client(client_name="Laptop", redirect_uris=[f"{WEBSITE}/back"])
    asked = {"client_id": client.registered_id, "redirect_uri": client.redirect_uris[0]}
    grants.allow(world.customer, desk, code, name="Laptop", code_challenge="c" * 43, **asked)
    row, pair = Token.objects.get(agent=desk), grants.first_pair(code)
    grants.renew(row, pair)
    script = tokens.issue(log.COMMAND_LINE, world.customer, "Script", scope="tools")
    caller = gateway.Client(f"token:{row.pk}", "Laptop", "mcp")
    gateway.call(world.customer, caller, "desk", "get_order", '{"order_id": "A-2"}')
    caller = gateway.Client(f"token:{Token.objects.last().pk}", "Script", "api")
    note = gateway.call(world.customer, caller, "desk", "add_note", '{"text": "Call"}', "key-1")
    assert note.status == "waiting"
    oauth = {"client_id": client.registered_id, "refresh_token": pair.refresh}
    return {"oauth": oauth, "script": script, "note": note.pk}


def erase_a_person(world):
    """A running total still counts their call."""
    begin(world, leaver := world.add_user("leaver", "customers", customer_id="C-9"))
    credit = calls(("give_credit", {"order_id": "A-9", "amount": 5}))
    world.turn(credit, say("It is credited."), text="Credit me 5 for A-9")
    world.approve()
    world.work()
    erase_person.erase(log.COMMAND_LINE, leaver)


def suggest_a_wording(world):
    """A scenario is saved from a conversation, and another fails."""
    begin(world)
    world.turn(attaching.RECEIPT, say("It has shipped."), text="Where is A-1?")
    answer = world.conversation.messages.last()
    conversations.rate(world.customer, world.conversation.pk, answer.pk, "up", "Quick.")
    lab.add(from_turn.content_of(answer.turn) | {"name": "saved"})
    Scenario.objects.filter(name="saved").update(from_conversation=world.conversation.pk)
    lab.add(lab.scenario("notes", say="Note: call", expect=[{"tool": "add_note"}], agent="desk"))
    world.model.respond_with(lambda body: say("I cannot."))
    lab.run(world)
    attempt = Attempt.objects.filter(scenario__name="notes").get()
    world.model.script(say(json.dumps({"description": "Saves a note.", "parameters": []})))
    suggestions.start(world.admin, attempt, Tool.objects.get(name="add_note").pk)
    world.work()
    assert attempt.suggestions.get().draft
    backlog.work()
    return {"attempt": attempt.pk}


def hand_off_a_websites_person(world):
    """Staff have the conversation. The website's webhook failed once before it took the news."""
    jwt = websites.signed(aud="www", email="member@example.com", email_verified=True)
    session, staff = sessions.sign_in(Website.objects.get(), jwt), world.approver
    conversation = begin(world, session.user)
    world.turn(say("I cannot tell."), text="Is it in stock?", page="Kettle, 1.7 litres")
    handoffs.ask_for_a_person(session.user, conversation)
    inbox.note_presence(staff)
    handoffs.take(staff, conversation)
    staff_notes.add(staff, conversation, "They asked last week too.")
    staff_calls.make(
        staff, conversation, Tool.objects.get(name="get_order").pk, {"order_id": "A-3"}
    )
    world.work()
    handoffs.reply(staff, conversation, "Two are left.")
    world.hosts.answers[WEBSITE] = lambda request: Answer({}, 503)
    world.deliver()
    del world.hosts.answers[WEBSITE]
    world.deliver(minutes=5)
    unconnected = begin(world, session.user)
    world.turn(calls(("list_pages", {})), text="Show my pages")
    assert world.waiting_call().awaits_connection
    return {"member": session.token, "taken": conversation, "unconnected": unconnected}


def use_the_accounts_pages(world):
    world.approver.user_permissions.add(Permission.objects.get(codename="view_event"))
    contacts.set_wants_mail(world.customer, wanted=False)
    password_links.password_link(world.approver)
    browser = Client(headers={"Accept": "text/html"})
    Page(browser, "/accounts/login/").press(username="customer", password="a wrong one")
    browser.force_login(world.customer)
    return {"cookie": browser.cookies[settings.SESSION_COOKIE_NAME].value}


def come_near_a_budget(world):
    begin(world, spender := world.add_user("spender", "customers"))
    Budget.objects.create(scope="one", user=spender, period="month", tokens=16)
    world.turn(say("Hello."))


def leave_news_in_the_outbox(world):
    """A visitor waits for a person, and only the messengers are yet to be told."""
    session = sessions.visit(Website.objects.get(), "192.0.2.1")
    conversation = begin(world, session.user)
    world.turn(say("I cannot tell."), text="Do you ship abroad?")
    world.deliver()
    handoffs.ask_for_a_person(session.user, conversation)
    return {"visitor": session.token, "waiting": conversation}


def keep_sessions_open(world):
    Token.objects.exclude(expires_at=None).update(expires_at=FAR_OFF)
    Session.objects.update(expire_date=FAR_OFF)


STEPS = [
    add_what_the_first_release_had,
    add_catalog,
    rename_and_remove,
    add_documents,
    link_messengers,
    connect_accounts,
    begin_to_connect_an_mcp_server,
    send_and_receive_files,
    have_a_long_conversation,
    answer_a_tools_question,
    edit_and_look_up,
    call_through_the_gateway,
    erase_a_person,
    suggest_a_wording,
    hand_off_a_websites_person,
    use_the_accounts_pages,
    come_near_a_budget,
    leave_news_in_the_outbox,
    keep_sessions_open,
]
