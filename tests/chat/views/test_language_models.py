import json

import pytest

from audit.models import Payload, Spend
from chat.llm.presets import PRESETS
from chat.providers import selection
from tests.support.forms import Page, signed_in, words
from tests.support.scripted import ScriptedModel, calls, fail, say
from tools_admin.models import LanguageModel

KEY = "sk-stored-4f9a1c77"


@pytest.fixture
def admin(world):
    return signed_in(world)


def add(admin, url, name="main", **typed):
    page = Page(admin, "/admin/models/new/?preset=other")
    usual = {"name": name, "base_url": url, "key": KEY, "is_default": "on", "move_anyway": "on"}
    return page.press(**usual | typed)


def edit(admin, name="main"):
    return Page(admin, f"/admin/models/{LanguageModel.objects.get(name=name).pk}/")


def test_a_conversation_moves_to_a_model_added_in_the_console(world, admin):
    world.turn(calls(("get_order", {"order_id": "A-1"})), say("Shipped."))
    with ScriptedModel() as other:
        said = add(admin, f" {other.url}/chat/completions ", model="big-1", temperature="0")
        assert "The model is saved." in said
        other.script(say("Still shipped."))
        world.turn()
    assert (world.last_text, other.violations) == ("Still shipped.", [])
    assert (other.requests[0]["model"], other.requests[0]["temperature"]) == ("big-1", 0)
    assert (other.paths, other.headers[0]["Authorization"]) == (
        ["/v1/chat/completions"],
        f"Bearer {KEY}",
    )
    kept = [edit(admin).response.text, *Payload.objects.values_list("body", flat=True)]
    assert KEY not in json.dumps([kept, LanguageModel.objects.get().encrypted_key])


@pytest.mark.parametrize("path", ["/messages", "/responses/"])
def test_an_address_may_be_pasted_from_an_example_request(world, admin, path):
    add(admin, world.model.url + path)
    assert LanguageModel.objects.get().base_url == world.model.url


def test_a_stored_key_is_kept_but_never_sent_to_a_new_address(world, admin):
    add(admin, world.model.url)
    edit(admin).press(window="9000")
    assert LanguageModel.objects.get().read_key() == KEY
    assert world.events("model.changed")[0].details == {"window": {"from": 32768, "to": 9000}}
    assert "Type it again" in edit(admin).press(key="new", window="1")
    for to in ["", "test/"]:
        page = edit(admin)
        assert "Type the key again" in page.press(base_url=world.service.url, to=page.url + to)
    assert world.service.ledger == []


def test_mistakes_in_the_form_are_named(world, admin):
    for typed, problem in [
        ({"base_url": "localhost:11434"}, "Write a whole address"),
        ({"base_url": PRESETS["azure"].base_url}, "Write a whole address"),
        ({"base_url": "http://me:secret@127.0.0.1/v1"}, "not kept secret"),
        ({"base_url": "http://127.0.0.1/v1?key=secret"}, "not kept secret"),
        ({"input_price": "1"}, "both input and output"),
        ({"cache_write_price": "1"}, "both input and output"),
        ({"enabled": None}, "cannot be switched off"),
        ({"window": "100"}, "greater than or equal to 2048"),
    ]:
        assert problem in add(admin, world.model.url, **typed)
    assert "needs a key" in Page(admin, "/admin/models/new/?preset=groq").press(name="groq")
    claude = Page(admin, "/admin/models/new/?preset=anthropic")
    assert "Only the Messages API" in claude.press(key=KEY, model="m", api="chat", thinks="True")
    assert not LanguageModel.objects.exists()


def test_there_is_one_default_and_a_stale_page_cannot_overwrite(world, admin):
    add(admin, world.model.url)
    stale = edit(admin)
    add(admin, world.model.url, "second")
    assert selection.named("").name == "second"
    assert "Someone else changed this model" in stale.press(window="9000")


def test_a_conversation_never_goes_to_a_model_that_it_was_not_meant_for(world, settings):
    world.add_model("private", world.service.url, enabled=False)
    world.set_agent(model="private")
    world.turn()
    assert "switched off" in world.last_text

    world.set_agent(model="env:private")
    settings.OPENAI_BASE_URL = settings.OPENAI_MODEL = ""
    assert selection.named("").is_built_in
    world.add_model("hosted", world.model.url, stands_in=True)
    assert selection.named("").name == "hosted"
    world.turn()
    assert "has not been added" in world.last_text
    assert world.model.requests == []


def test_test_tries_unsaved_settings_and_its_cost_is_counted_apart(world, admin):
    page = Page(admin, "/admin/models/new/?preset=other")
    typed = {"name": "main", "base_url": world.model.url, "key": KEY}
    world.model.script(fail(401, f"Wrong key {KEY}"))
    said = page.press(typed=typed, to="/admin/models/new/test/?preset=other")
    assert ("Fails" in said, KEY in said) == (True, False)

    world.model.respond_with(lambda body: say("I have no tools."))
    assert "Fails" in words(admin.post("/admin/models/default/test/"))
    assert set(Spend.objects.values_list("purpose", flat=True)) == {"lab"}
    assert not LanguageModel.objects.exists()


def test_only_administrators_see_models(world, admin):
    editor = signed_in(world, "Catalog editors")
    assert all(preset.title in words(admin.get("/admin/models/")) for preset in PRESETS.values())
    assert editor.get("/admin/models/").status_code == 403
    for path in ["new/", "new/test/", "default/test/"]:
        assert editor.post(f"/admin/models/{path}").status_code == 403
