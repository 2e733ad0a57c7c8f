"""Saving a model moves no live chat to untested settings, or off its model, without asking."""

import re

import pytest

from chat.providers import selection
from tests.support.forms import Page, signed_in
from tests.support.scripted import ScriptedModel, calls, fail, say
from tools_admin.models import LanguageModel

NEW, TEST = "/admin/models/new/?preset=other", "/admin/models/new/test/?preset=other"


@pytest.fixture
def admin(world):
    return signed_in(world)


@pytest.fixture
def other():
    with ScriptedModel() as other:
        yield other


def test_a_first_model_takes_over_nothing(world, admin, other, settings):
    assert "The model is saved." in Page(admin, NEW).press(name="main", base_url=other.url)
    world.turn(say("Still me."))
    assert (world.last_text, other.requests) == ("Still me.", [])
    settings.OPENAI_BASE_URL = settings.OPENAI_MODEL = ""
    assert selection.named("").is_built_in


def answer_well(body):
    if body["messages"][-1]["role"] == "tool":
        return say("Parcel P-42 is in locker 731.")
    return calls(("find_parcel", {"parcel_id": "P-42"}))


def test_a_default_needs_a_passed_test_of_the_same_settings(world, admin, other):
    typed = {"name": "main", "base_url": other.url, "is_default": "on", "model": "big"}

    def proof():
        page = Page(admin, NEW)
        page.press(typed=typed, to=TEST)
        return re.findall(r'name="tested" value="(\w+)"', page.response.text)

    assert "live chats of support" in Page(admin, NEW).press(typed=typed)
    other.script(fail(401, "Wrong key"))
    assert proof() == []
    other.respond_with(answer_well)
    tested = proof()
    for change in [{"model": "bigger"}, {"key": "another"}]:
        assert "Press Test" in Page(admin, NEW).press(typed=typed | change, tested=tested)
    assert not LanguageModel.objects.exists()
    assert "The model is saved." in Page(admin, NEW).press(typed=typed, tested=tested)
    assert selection.named("").name == "main"


def test_a_new_model_does_not_capture_a_name_that_an_agent_uses(world, admin, other):
    world.set_agent(model="scripted")
    assert "live chats of support" in Page(admin, NEW).press(name="scripted", base_url=other.url)


@pytest.mark.parametrize("key", ["model", "fallback"])
def test_a_model_that_an_agent_names_is_not_taken_from_it_unasked(world, admin, other, key):
    row = world.add_model("main", other.url)
    world.set_agent(**{key: "main"})
    url = f"/admin/models/{row.pk}/"
    assert "The model is saved." in Page(admin, url).press(name="renamed", window="9000")
    assert admin.post(f"{url}delete/").status_code == 404
    assert LanguageModel.objects.get().name == "main"
    assert "Press Test" in Page(admin, url).press(model="mian")

    page = Page(admin, url)
    assert "would lose their model" in page.press(enabled=None)
    assert "Save it anyway" in page.response.text
    assert LanguageModel.objects.get().enabled
    assert "The model is saved." in page.press(move_anyway="on")
    assert not LanguageModel.objects.get().enabled
