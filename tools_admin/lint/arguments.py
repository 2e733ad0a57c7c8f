"""Checks that the model can tell what to put in each argument."""

import re
from collections.abc import Iterator

from django.utils.translation import gettext

from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.lint.finding import Finding
from tools_admin.lint.parse import Argument, arguments_of, phrases, vocabulary

DATE_WORDS = vocabulary("date dates datetime timestamp deadline birthday birthdate dob дата")
DATE_ENDINGS = vocabulary("at since until")
DESCRIBES_DATE = re.compile(r"(?:the |an? )?(?:\w+ )?(?:date|дата)\b")
ID_ENDINGS = vocabulary("id ids uuid guid sku identifier ид идентификатор")
DESCRIBES_ID = re.compile(r"(?:the |an? )?(?:\w+ )?(?:id|identifier|идентификатор)\b|номер\b")
GIVES_EXAMPLE = phrases(r"such as|e\.g|eg|for instance|examples?|like|например|напр|пример\w*")
GIVES_FORMAT = phrases(
    r"format\w*|iso|rfc|unix|epoch|uuid|digits?|yyyy\w*|гггг\w*|формат\w*|вида|цифр\w*",
    r"\w*\d\w*",
    # An id that is copied from another tool's result needs no format.
    r"(?:from|by|из|от) `?[a-z]\w*_\w+",
)

CHOICE_ENDINGS = vocabulary("status priority severity mode статус приоритет режим")
QUOTED = r"""['"`«][\w -]{1,30}['"`»]"""
LISTS_CHOICES = phrases(
    r"(?:one of|одно из|один из|одна из)(?::| the following| these| следующих| значений)",
    r"(?:one of|either) [\w'\"`-]+(?:,| or) \S+",
    r"(?:allowed|possible|valid|supported|accepted|available) (?:values|options|choices)",
    r"(?:допустимые|возможные|доступные) (?:значения|варианты)",
    rf"{QUOTED},? (?:or|или) {QUOTED}",
    r"(?<=: )[\w-]+(?:, [\w-]+){0,20},? (?:or|или) [\w-]+(?=\.|$)",
)
LEAVES_LIST_OPEN = phrases(r"etc|and so on|т\. ?[дп]|др|comma[- ]separated|через запятую")


def unclear_arguments(definition: Definition) -> Iterator[Finding]:
    told = set()
    for argument in arguments_of(definition):
        for code, problem, fix in faults_of(argument):
            # A large nested argument would otherwise bury everything else.
            if (argument.field, code) not in told:
                told.add((argument.field, code))
                problem %= {"argument": argument.label}
                yield Finding(definition.name, argument.field, code, False, problem, fix)


def faults_of(argument: Argument) -> Iterator[tuple[str, str, str]]:
    # An object is explained by its fields, each of which is checked in turn.
    if not argument.description and not argument.has("properties", "const"):
        yield (
            "undescribed_parameter",
            gettext("%(argument)s has no description."),
            gettext("Say what it means, in which unit, and what happens if it is left out."),
        )
    if not argument.is_free_text:
        return
    if is_date(argument) and not shows_format(argument):
        yield (
            "no_format",
            gettext("%(argument)s is a date with no format or example."),
            gettext("Set its format to date or date-time, or give an example: 2027-03-15."),
        )
    elif is_id(argument) and not shows_format(argument):
        yield (
            "no_format",
            gettext("%(argument)s is an id with no format or example."),
            gettext("Give it a pattern or an example, or name the tool that it comes from."),
        )
    elif is_choice(argument):
        yield (
            "should_be_enum",
            gettext("%(argument)s takes any text, but seems to have only a few valid values."),
            gettext("List them as enum values, so that the model cannot invent others."),
        )


def is_date(argument: Argument) -> bool:
    name = argument.name_words
    return (
        name[-1] in DATE_WORDS | DATE_ENDINGS
        or (name[0] in DATE_WORDS and name[-1] in {"from", "to", "start", "end", "birth"})
        or bool(DESCRIBES_DATE.match(argument.description))
    )


def is_id(argument: Argument) -> bool:
    return argument.name_words[-1] in ID_ENDINGS or bool(DESCRIBES_ID.match(argument.description))


def shows_format(argument: Argument) -> bool:
    return argument.has("examples", "example", "default") or any(
        pattern.search(argument.description) for pattern in (GIVES_EXAMPLE, GIVES_FORMAT)
    )


def is_choice(argument: Argument) -> bool:
    if argument.name_words[-1] in CHOICE_ENDINGS:
        return True
    is_open = any(words.search(argument.description) for words in (GIVES_EXAMPLE, LEAVES_LIST_OPEN))
    return not is_open and bool(LISTS_CHOICES.search(argument.description))
