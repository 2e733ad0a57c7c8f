"""Checks that a tool's name and description tell the model when to choose it."""

from collections.abc import Iterator

from django.utils.translation import gettext

from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.lib import stemming
from tools_admin.lint.finding import Finding
from tools_admin.lint.parse import phrases, prose, vocabulary

# Names are in Latin letters, so Russian ones come transliterated.
EMPTY_WORDS = vocabulary(
    """get fetch retrieve read find put create add delete save send do execute invoke perform
    handle manage make
    data info information details stuff thing things something object objects entity entities
    result results value values action operation tool function func method helper handler util
    utils api endpoint misc generic general main temp tmp foo bar new my all the a an v by id
    poluchit poluchenie sdelat vypolnit obrabotat obrabotka obnovit nayti naiti poisk dannye dannie
    dannyh dannykh informaciya informatsiya informaciyu informatsiyu deystvie funkciya"""
)
# Empty as the verb, but not as the thing: post_data is vague, and create_post is not.
EMPTY_VERBS = vocabulary(
    "list search lookup query set post update run call process check load test"
)

SAYS_WHEN = phrases(
    r"(?<!not )(?<!n't )(?<!never )(?:use|call)(?: it| this| this \w+)?(?: only| first)? "
    r"(?:when|whenever|if|for|to|before|after|once)",
    r"(?<!not )(?<!not be )(?:used|useful|meant|intended|suitable) (?:only )?(?:when|if|for|to)",
    r"(?:when|whenever|if) (?:the |a |an )?(?:user|customer|client|someone|they|you|asked)",
    r"only (?:when|if|for)|when to use|(?:^|(?<=\. ))for (?:questions|requests|when)",
    r"(?<!не )(?:использ|вызыва|вызов|вызови|примен|подход|предназнач|нуж|пригод)\w*,?"
    r"(?: \w+,?){0,2} (?:когда|если|для|чтобы|при|перед|после)",
    r"(?:когда|если) (?:пользовател|клиент|покупател|сотрудник|спрашива|прос|нужно)\w*",
    r"только,? (?:когда|если|для)",
)
ANOTHER_TOOL = r"[`'\"«]?[a-z]\w*_\w+"
SAYS_WHEN_NOT = phrases(
    r"not (?:for|to|when|if|once|before|after|until|meant|intended|suitable|be used)",
    r"(?:do not|don't|never|avoid) (?:use|call|using|calling|for)",
    r"(?:it|this|this \w+) (?:does not|doesn't|cannot|can't|will not|won't|never)",
    r"(?<=[.;] )(?:does not|doesn't|cannot|never)",
    r"instead|rather than|unless|except|otherwise|only (?:when|if|for)",
    rf"(?:use|call|see|prefer|try) (?:the )?{ANOTHER_TOOL}",
    r"не (?:для|при|(?:использ|вызыва|примен|подход|предназнач|годит|нуж)\w*)",
    r"(?<=[.;] )(?:(?:он|она|ничего|инструмент) )?не \w+(?:ет|ит)",
    r"вместо|кроме|иначе|нельзя|только,? (?:когда|если|для)",
    rf"(?:(?:использ|вызыва|вызов)\w*|есть|см\.) {ANOTHER_TOOL}",
)


def vague_name(definition: Definition) -> Iterator[Finding]:
    name = definition.name
    telling = [
        word
        for position, word in enumerate(stemming.split(name))
        if not (word in EMPTY_WORDS or word.isdigit() or (position == 0 and word in EMPTY_VERBS))
    ]
    if name and not telling:
        problem = gettext("The name %(name)s does not say what the tool works on.")
        fix = gettext("Name the action and the thing, such as get_order or cancel_booking.")
        yield Finding(name, "name", "vague_name", True, problem % {"name": name}, fix)


def missing_guidance(definition: Definition) -> Iterator[Finding]:
    description = prose(definition.description)
    if not SAYS_WHEN.search(description):
        problem = gettext("The description does not say when to use the tool.")
        fix = gettext("Add a sentence such as “Use it when the customer gives an order number.”")
        yield Finding(definition.name, "description", "no_when_to_use", False, problem, fix)
    if not SAYS_WHEN_NOT.search(description):
        problem = gettext("The description does not say when not to use the tool.")
        fix = gettext("Add a sentence such as “Not for delivered orders; use refund_order.”")
        yield Finding(definition.name, "description", "no_when_not_to_use", False, problem, fix)
