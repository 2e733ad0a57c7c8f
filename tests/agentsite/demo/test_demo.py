import pytest
from django.apps import apps
from django.contrib.auth.models import Group

from agentsite.demo import help_pages, load
from agentsite.demo.models import Order
from audit import log
from audit.models import Event
from chat.models import Scenario
from tools_admin import execute
from tools_admin.access import rights, roles
from tools_admin.catalog import removal, versions
from tools_admin.models import Agent, Document, Source, Tool, User

pytestmark = pytest.mark.django_db


@pytest.fixture(autouse=True)
def demo():
    roles.ensure_roles()
    load.load()


def run(name, key="key", **arguments):
    version, user = Tool.objects.get(name=name).live, User.objects.get(username="demo-customer")
    return execute.run(
        version, user, arguments | rights.bound_values(user, version.definition), key
    )


def test_loading_twice_changes_nothing():
    def everything():
        return {model: list(model.objects.order_by("pk").values()) for model in apps.get_models()}

    Tool.objects.get(name="refund_order").groups.clear()
    before = everything()
    load.load()
    assert everything() == before


def test_a_demo_that_was_loaded_without_a_handoff_gains_it_once():
    def remove_it():
        Group.objects.filter(name=load.SUPPORT).delete()
        Scenario.objects.filter(name=load.HANDOFF_SCENARIO).delete()

    def who_takes_over():
        return sorted(map(str, rights.handoff_staff(Agent.objects.get().pk)))

    assert who_takes_over() == ["demo-admin", "demo-approver"]
    remove_it()
    Event.objects.filter(subject=load.HANDOFF_SCENARIO).delete()
    load.load()
    assert (who_takes_over(), Scenario.objects.count()) == (["demo-admin", "demo-approver"], 43)
    remove_it()
    load.load()
    assert (who_takes_over(), Scenario.objects.count()) == ([], 42)


def test_a_demo_that_was_loaded_without_help_pages_gains_them_once():
    def remove_them():
        source = Source.objects.get(name="help")
        Scenario.objects.filter(name__in=help_pages.SCENARIOS).delete()
        removal.remove(log.SYSTEM, source)

    def what_it_has():
        documents = Document.objects.filter(source__removed_at=None)
        tools = Agent.objects.get().live.definition.tools
        return len(tools), documents.count(), Scenario.objects.count()

    assert what_it_has() == (9, 6, 43)
    remove_them()
    Event.objects.filter(subject="help").delete()
    load.load()
    assert what_it_has() == (9, 6, 43)
    remove_them()
    load.load()
    assert what_it_has() == (8, 0, 41)


def test_a_demo_that_was_loaded_without_attachments_gains_them_once():
    def turn_them_off():
        agent = Agent.objects.get()
        without = agent.live.definition.model_copy(update={"attachments": False})
        versions.publish_untried(log.SYSTEM, agent, without, "")
        return agent

    agent = turn_them_off()
    agent.versions.update(text=agent.live.text)
    load.load()
    assert Agent.objects.get().live.definition.attachments
    turn_them_off()
    load.load()
    assert not Agent.objects.get().live.definition.attachments


def test_the_customer_has_nine_tools_of_which_two_are_irreversible():
    customer = User.objects.get(username="demo-customer")
    tools = [version.definition for version in rights.tools_for(customer, Agent.objects.get().live)]
    assert len(tools) == 9
    assert {t.name for t in tools if t.effect == "irreversible"} == {
        "refund_order",
        "email_receipt",
    }
    for tool in tools:
        assert all(part["description"] for part in tool.offered_parameters["properties"].values())


@pytest.mark.parametrize("name", ["get_order", "cancel_order", "refund_order", "email_receipt"])
def test_another_customers_order_does_not_exist(name):
    amount = {"amount": 1} if name == "refund_order" else {}
    assert run(name, order_id="A-1022", **amount).error == "You have no order A-1022."


def test_the_list_has_only_the_customers_orders():
    listed = {order["order"] for order in run("list_orders").value["orders"]}
    assert listed == {"A-1009", "A-1015", "A-1021", "A-1024", "A-1027"}


def test_refunds_never_exceed_the_order():
    assert run("refund_order", "a", order_id="A-1021", amount=9.99).value["refunded"] == "$9.99"
    assert run("refund_order", "a", order_id="A-1021", amount=9.99).status == "done"
    assert run("refund_order", "b", order_id="A-1021", amount=40).status == "failed"
    assert run("refund_order", "c", order_id="A-1021", amount=39.01).value["refunded"] == "$39.01"
    assert Order.objects.get(pk="A-1021").refunded == 49


def test_only_an_unshipped_order_can_be_changed():
    assert run("cancel_order", order_id="A-1024").status == "failed"
    assert run("change_delivery_address", order_id="A-1027", address="5 Mill Lane").status == "done"
    assert run("get_order", order_id="A-1027").value["delivery_address"] == "5 Mill Lane"


@pytest.mark.parametrize("query", ["Kettles", "чайники"])
def test_products_are_found_by_a_plural(query):
    found = run("search_products", query=query).value["products"]
    assert [product["name"] for product in found] == ["Steel kettle"]


def test_each_starter_is_translated():
    agent = Agent.objects.get(name="demo-shop").live.definition
    assert len(agent.starters_ru) == len(agent.starters)


def test_the_passwords_depend_on_the_sites_own_key(settings):
    assert list(load.accounts()) == ["demo-customer", "demo-approver", "demo-admin"]
    settings.SECRET_KEY = "another site"
    assert load.accounts() == {}
