import pytest
from django.test import Client

from agentsite.demo import load, views, website
from audit.models import Event
from tests.support.websites import Session, ask, set_website
from tools_admin.access import rights
from tools_admin.exceptions import CatalogError
from tools_admin.models import Agent, User, Website

HERE = "http://127.0.0.1:8000"


@pytest.fixture
def shop(demo_world, settings):
    website.serve_at([HERE])
    settings.SERVES_DEMO_SHOP = True
    return Client()


def sign_in(shop, query="", **changes):
    form = {"email": load.SHOPPER, "password": load.password_for(load.SHOPPER)} | changes
    return shop.post(f"/shop/sign-in/{query}", form)


def test_there_is_no_storefront_unless_the_demo_is_served(shop, settings):
    sign_in(shop)
    settings.SERVES_DEMO_SHOP = False
    for path in ["", "orders/", "orders/A-1021/", "sign-in/", "sign-out/", "chat-token/"]:
        assert shop.get(f"/shop/{path}").status_code == 404


def test_only_the_printed_password_opens_orders_and_tokens(shop):
    shop.force_login(User.objects.get(username="demo-customer"))
    shop.cookies[views.COOKIE] = "C-1"
    for wrong in [{"password": ""}, {"password": "пароль\0"}, {"email": "c-2@example.com"}]:
        assert "password is wrong" in sign_in(shop, **wrong).text
    assert shop.get("/shop/chat-token/").text == ""
    assert shop.get("/shop/orders/A-1021/").url == "/shop/sign-in/?next=/shop/orders/A-1021/"

    shop.logout()
    assert sign_in(shop, "?next=/shop/orders/A-1021/").url == "/shop/orders/A-1021/"
    assert sign_in(shop, "?next=//elsewhere.example").url == "/shop/orders/"
    assert 'data-page="Order A-1021"' in shop.get("/shop/orders/A-1021/").text
    assert shop.get("/shop/orders/A-1022/").status_code == 404
    assert "Стальной чайник" in shop.get("/shop/orders/", headers={"Accept-Language": "ru"}).text
    assert shop.get("/accounts/").status_code == 302
    shop.post("/shop/sign-out/")
    assert shop.get("/shop/chat-token/").text == ""


def test_a_customer_has_every_tool_and_a_visitor_the_public_ones(shop):
    def tools_of(session):
        agent = rights.agents_for(session.user).get()
        return [one.definition.name for one in rights.tools_for(session.user, agent.live)]

    sign_in(shop)
    customer = Session(shop.get("/shop/chat-token/").text, headers={"Origin": HERE})
    assert (customer.user.attributes["customer_id"], len(tools_of(customer))) == ("C-1", 9)
    assert tools_of(Session()) == ["get_shop_policy", "search_help", "search_products"]


def test_the_origins_follow_the_address_and_staffs_edits_stay(shop):
    events, secrets = Event.objects.count(), Website.objects.get().read_values()
    website.serve_at([HERE])
    assert Event.objects.count() == events

    edited = Website.objects.get()
    edited.config |= {"origins": [HERE, "https://added.example"], "title": "Ours"}
    edited.save()
    website.serve_at(["https://demo.example:443", "http://plain.example", "http://localhost:9"])
    now = Website.objects.get()
    origins = ["https://demo.example", "http://localhost:9", "https://added.example"]
    assert (now.settings.origins, now.settings.title) == (origins, "Ours")
    assert now.read_values() == secrets


def test_a_demo_from_before_visitors_gets_a_storefront_without_them(demo_world):
    agent = Agent.objects.get(name="demo-shop")
    agent.groups.remove(agent.groups.get(name="visitors"))
    website.serve_at([HERE])
    assert ask().status_code == 401


def test_a_real_website_called_shop_is_left_alone(demo_world):
    set_website(demo_world)
    with pytest.raises(CatalogError, match="already a website called shop"):
        website.serve_at([HERE])
    assert Website.objects.get().settings.origins == ["https://shop.example"]
