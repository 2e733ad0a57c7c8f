import threading

import pytest
from django.utils import translation

from chat.api import content
from chat.engine import streaming
from chat.models import Turn
from tests.support.scripted import say
from tests.support.waiting import until


def progress(world):
    return content.of_status(world.conversation, world.conversation.last_turn())["progress"]


@pytest.mark.parametrize(
    ("words", "language", "note"),
    [("", "en", "longer than usual"), ("It is ", "ru", "дольше обычного")],
)
def test_a_silence_is_told_until_the_model_goes_on(
    world, client, monkeypatch, words, language, note
):
    monkeypatch.setattr(streaming, "SLOW_SECONDS", 0.1)
    silence, ending = threading.Event(), threading.Event()
    world.model.script(say(words, silence, "here", ending))
    with translation.override(language):
        world.send()
    working = world.work_in_background()
    until(lambda: note in progress(world) and world.conversation.last_turn().draft == words)
    client.force_login(world.customer)
    assert note in client.get(f"/chat/{world.conversation.pk}/").text

    monkeypatch.setattr(streaming, "SLOW_SECONDS", 60)
    silence.set()
    until(lambda: progress(world) == "")
    ending.set()
    working.result(10)
    assert world.last_text == f"{words}here"


def test_a_try_after_a_timeout_is_slow_from_its_start_and_until_its_first_word(world):
    silence, ending = threading.Event(), threading.Event()
    world.model.script(say(silence, "Here", ending))
    world.send()
    Turn.objects.update(failures=["silent"])
    working = world.work_in_background()
    until(lambda: progress(world) == streaming.SLOW)
    silence.set()
    until(lambda: progress(world) == "")
    ending.set()
    working.result(10)
    assert world.last_text == "Here"
