"""Telling a typed "yes" from a message that asks for something. Neither ever confirms a call."""

import re

from django.utils.translation import gettext as _

from chat.calls import display
from chat.models import Call

LONGEST = 100
# Russian words change their endings, so those of a card are compared by so many letters.
STEM = 5
WORD = re.compile(r"[^\W_]+|[👍👌✅✔+]")
YES = """
    yes y yeah yea yep yup ok okay k sure confirm confirmed approve approved agree agreed accept
    proceed go do continue correct right fine good absolutely definitely alright course
    да ага угу ок окей хорошо ладно давай давайте конечно верно правильно согласен согласна
    подтверждаю подтвердить подтверди подтвердите подтверждено одобряю делай делайте сделай сделайте
    продолжай продолжайте выполняй выполняйте 👍 👌 ✅ ✔ +
"""
# These add nothing to a yes.
FILLERS = """
    please pls thanks thank you i it that this s is the a my for of on ahead all and just now sounds
    looks said already
    пожалуйста спасибо я это его ее все так же уже и ну
"""


def words_in(text: str) -> set[str]:
    return set(WORD.findall(text.casefold().replace("ё", "е")))


def may_be_one(text: str) -> bool:
    """Whether it is short, no question, and has a yes in it. This takes no query."""
    return len(text) <= LONGEST and "?" not in text and not words_in(text).isdisjoint(yeses())


def yeses() -> set[str]:
    """With those of the reader's language, which may be one that the site has added."""
    return words_in(f"{YES} {_('Yes')} {_('Confirm')}")


def is_all_of(text: str, call: Call) -> bool:
    """Whether it adds nothing to the call's card: "yes, refund it", but not "yes, make it 30"."""
    on_card = words_in(f"{call.name} {display.label(call)} {display.phrase(call)}")
    more = words_in(text) - yeses() - words_in(FILLERS)
    return set(map(stem, more)) <= set(map(stem, on_card))


def stem(word: str) -> str:
    return word[:STEM] if word.isalpha() else word
