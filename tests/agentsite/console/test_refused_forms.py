"""A refused form keeps what was chosen, and speaks of its fields as the page does."""

import pytest
from django.contrib.auth.models import Group

from tests.support.forms import Page, signed_in
from tools_admin.models import Agent, Source, Tool

NEW_SOURCE = {"name": "crm", "base_url": "https://crm.example"}
OAUTH = {"auth": "oauth2", "client_id": "a", "secret": "b"}


@pytest.fixture
def admin(world):
    return signed_in(world)


def errors_on(page):
    form = page.response.context["form"]
    return {
        one[name].html_name: " ".join(errors)
        for one in [form, *getattr(form, "rows", [])]
        for name, errors in one.errors.items()
    }


@pytest.mark.parametrize(
    ("typed", "errors"),
    [
        ({"base_url": "crm.example"}, {"base_url": "start it with http:// or https://"}),
        (OAUTH | {"token_url": "x"}, {"token_url": "start it with http:// or https://"}),
        ({"auth": "bearer"}, {"secret": "This way of signing in needs its secret."}),
        ({"auth": "bearer", "secret": "é"}, {"secret": "a header is one line of plain ASCII"}),
        ({"auth": "oauth2_user"}, {"authorize_url": "This field is required."}),
        ({"headers": "Accept: é"}, {"headers": "Accept: a header is one line of plain ASCII"}),
    ],
)
def test_a_sources_refusal_is_at_its_field(admin, typed, errors):
    page = Page(admin, "/admin/catalog/source/new/")
    page.press("save", NEW_SOURCE | typed)
    assert errors_on(page) == errors


@pytest.mark.parametrize(
    ("typed", "errors"),
    [
        ({"path": "orders"}, {"path": "start it with /, and leave out ? and #"}),
        ({"timeout": "0"}, {"timeout": "Input should be greater than 0"}),
        ({"p0-bound": "me"}, {"p0-bound": "write user.username, user.email or user.ATTRIBUTE"}),
    ],
)
def test_a_tools_refusal_is_at_its_field(admin, typed, errors):
    page = Page(admin, f"/admin/catalog/tool/{Tool.objects.get(name='get_order').pk}/")
    assert "Nothing was saved" in page.press("draft", typed)
    assert errors_on(page) == errors


def test_an_agents_and_a_scenarios_refusals_are_at_their_fields(admin):
    page = Page(admin, f"/admin/catalog/agent/{Agent.objects.get().pk}/")
    page.press("draft", first_tool=Tool.objects.get(name="refund").pk, tools=None)
    assert errors_on(page) == {"first_tool": "refund is not one of this agent's tools"}
    page = Page(admin, "/admin/scenarios/new/")
    page.press("save", name="One", user="nobody", say0="Hi", mode="none")
    assert errors_on(page) == {"user": "there is none called nobody"}


@pytest.mark.parametrize(
    ("scope", "said"), [("each", "already such a budget"), ("one", "Choose a user")]
)
def test_a_budget_is_refused_with_no_constraints_name(admin, scope, said):
    shown = Page(admin, "/admin/chat/budget/add/").press(scope=scope, period="day")
    assert (said in shown, "Constraint" in shown) == (True, False)


def test_a_secret_that_was_typed_is_asked_for_again(admin):
    page, again = Page(admin, "/admin/catalog/source/new/"), "Type it again"
    assert again not in page.press("save", auth="bearer")
    assert again in page.press("save", secret="s3cret-7")
    assert "s3cret-7" not in page.response.text
    shown = Page(admin, "/admin/tools_admin/user/add/").press(username="customer", password1="x")
    assert "Type the passwords again" in shown


def test_a_refused_review_keeps_its_choices_but_for_a_tool_that_changed(admin):
    Tool.objects.update(reviewed=False, enabled=False)
    kept, changed = (str(Tool.objects.get(name=name).pk) for name in ["get_order", "refund"])
    page = Page(admin, f"/admin/catalog/source/{Source.objects.get().pk}/")
    chosen = {"trusted": "on", "group": Group.objects.get(name="customers").name}
    chosen |= {"agent": "support", f"effect-{kept}": "write"}
    stale = {"tool": [kept, changed], f"seen-{changed}": "0", f"effect-{changed}": "read"}
    assert "Look again" in page.press("review", chosen | stale)
    assert {name: page.values[name][0] for name in chosen} == chosen
    assert (page.values["tool"], page.values[f"effect-{changed}"]) == ([kept], ["irreversible"])


def test_a_refused_run_keeps_its_choices(admin):
    Page(admin, "/admin/scenarios/new/").press(
        "save", name="One", user="customer", say0="Hi", mode="none"
    )
    page = Page(admin, "/admin/scenarios/")
    page.press(to="/admin/scenarios/runs/", repeat="9999", replay="on")
    assert (page.values["repeat"], page.values["replay"]) == (["9999"], ["on"])
