"""Checks that one call cannot reach too far: any action, anyone's data, or every row."""

import re
from collections.abc import Iterator

from django.utils.translation import gettext

from tools_admin.definitions import document_search
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.lib import stemming
from tools_admin.lint.finding import Finding
from tools_admin.lint.parse import Argument, arguments_of, phrases, prose, vocabulary

RUNS_PROGRAM = phrases(
    r"(?:execute|exec|run|raw|eval|vypolnit)(?: (?:raw|db|database|os|system|terminal))? "
    r"(?:query|sql|command|cmd|code|script|shell|bash|python|javascript|js|graphql|zapros)",
    r"(?:sql|db|database|shell|bash|cmd|command|code)(?: \w+)? (?:execute|exec|run)",
    r"^(?:shell|bash|eval|exec|sql)$",
)
PROMISES_ANYTHING = phrases(
    r"(?:runs?|executes?|evaluates?|sends?|makes?) (?:an? )?(?:any|arbitrary|raw) (?:\w+ )?"
    r"(?:sql|quer(?:y|ies)|commands?|code|scripts?|requests?)",
    r"(?:выполн|запус|отправ)\w+ (?:произвольн|люб)\w+ (?:\w+[ -])?"
    r"(?:sql|запрос|команд|код|скрипт)\w*",
)
PROGRAM_WORDS = vocabulary(
    "query q sql statement command commands cmd code script source expression input text request "
    "zapros запрос команда код"
)
DESCRIBES_PROGRAM = re.compile(
    r"(?:the |an? |текст )?(?:raw )?"
    r"(?:(?:sql|graphql)[ -](?:query|statement|запрос)|(?:shell|bash) command|команда оболочки)"
)
ADDRESS_NAMES = vocabulary("url uri path endpoint")
HTTP_METHOD = {"method", "http method"}

IDENTITY_NAME = re.compile(
    r"(?:(?:current|acting|my|requesting) )?"
    r"(?:(?:user|customer|tenant|caller|requester|employee|patient|пользователь|клиент)"
    r"(?: ?(?:id|uuid))?|client id|user ?name|user email|customer email)"
    r"|on behalf of|acting as|(?:id|ид) (?:пользователя|клиента)"
)
DESCRIBES_CALLER = re.compile(
    r"(?:the )?(?:(?:id|identifier|name|e-?mail|login) of the )"
    r"(?:current|logged[- ]in|signed[- ]in|authenticated) (?:user|customer)"
    r"|(?:the )?(?:current|logged[- ]in|signed[- ]in|authenticated) (?:user|customer)'s "
    r"(?:id|name|e-?mail|login)"
    r"|(?:id|идентификатор|логин|почта|имя) текущего (?:пользователя|клиента)"
)
DESCRIBES_SOMEONE_ELSE = phrases(
    r"(?:another|other|any) (?:user|customer|client|employee|patient|person|tenant)s?",
    r"someone else|recipient|assignee|colleague",
    r"to (?:be )?(?:invite|add|remove|assign|ban|block|kick|notify)\w*",
    r"(?:друг|люб)\w+ (?:пользовател|клиент|сотрудник|пациент|покупател|человек)\w*",
    r"(?:получател|исполнител|коллег)\w+",
)

LISTING_VERBS = vocabulary("list search")
DESCRIBES_LIST = re.compile(
    r"(?:lists?|(?:returns?|gets?|retrieves?|fetch(?:es)?|finds?|shows?) (?:all|(?:a|the) list))\b"
    r"|(?:(?:возвра|верн|показ|получ|выв|выда|нахо|най)\w+ (?:список|перечень|все|всех))\b"
    r"|(?:список|перечень|перечисляет)\b"
)
PAGING_WORDS = vocabulary(
    "page limit offset cursor skip top count max num pagination страница лимит"
)
SMALL_NUMBER = (
    r"(?:\d+|three|five|ten|twenty|fifty|(?:тр[еи]|пят|десят|двадцат)\w*)"
    r"(?! (?:days|weeks|months|years|hours|дн|недел|месяц|лет|год|час))"
)
STATES_CAP = phrases(
    rf"(?:up to|at most|no more than|top|first|latest|last) {SMALL_NUMBER}",
    rf"(?:до|не более|не больше|максимум|первые|последние) {SMALL_NUMBER}",
)


def does_anything(definition: Definition) -> Iterator[Finding]:
    arguments = arguments_of(definition)
    is_runner = RUNS_PROGRAM.search(" ".join(stemming.split(definition.name))) or (
        PROMISES_ANYTHING.search(prose(definition.description))
    )
    takes_method = any(" ".join(argument.name_words) in HTTP_METHOD for argument in arguments)
    for argument in arguments:
        ending = argument.name_words[-1]
        if argument.is_free_text and (
            ending == "sql"
            or DESCRIBES_PROGRAM.match(argument.description)
            or (is_runner and ending in PROGRAM_WORDS | ADDRESS_NAMES)
            or (takes_method and argument.label in ADDRESS_NAMES)
        ):
            problem = gettext(
                "Whatever the model writes in %(argument)s is run, so no grant or rule can limit "
                "what this tool does."
            ) % {"argument": argument.label}
            fix = gettext("Replace it with one tool for each task, such as get_order.")
            yield Finding(definition.name, argument.field, "does_anything", True, problem, fix)
            return


def open_identity(definition: Definition) -> Iterator[Finding]:
    for argument in arguments_of(definition):
        # Only an argument at the top can be bound.
        if len(argument.path) == 1 and is_identity(argument):
            problem = gettext(
                "The model fills in %(argument)s, so a user can ask it to act as someone else."
            ) % {"argument": argument.label}
            fix = gettext(
                "Bind it to the user, such as user.customer_id. If it is meant to name other "
                "people, say “another user” or “any customer” in its description."
            )
            yield Finding(definition.name, argument.field, "open_identity", True, problem, fix)


def is_identity(argument: Argument) -> bool:
    if argument.types & {"boolean", "object"}:
        return False
    if DESCRIBES_SOMEONE_ELSE.search(argument.description):
        return False
    name = " ".join(argument.name_words)
    return bool(IDENTITY_NAME.fullmatch(name) or DESCRIBES_CALLER.match(argument.description))


def no_paging(definition: Definition) -> Iterator[Finding]:
    if document_search.is_search(definition):  # It has a cap of its own.
        return
    description = prose(definition.description)
    name = stemming.split(definition.name) or [""]
    is_list = {name[0], name[-1]} & LISTING_VERBS or DESCRIBES_LIST.match(description)
    if not definition.is_read or not is_list or STATES_CAP.search(description):
        return
    if not any(PAGING_WORDS & set(argument.name_words) for argument in arguments_of(definition)):
        problem = gettext("The tool returns a list, and the model cannot ask for part of it.")
        fix = gettext(
            "Add a page, limit or cursor parameter. If the list is always short, say so in the "
            "description: “up to 10”."
        )
        yield Finding(definition.name, "parameters", "no_paging", False, problem, fix)
