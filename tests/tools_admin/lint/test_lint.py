import random

import pytest

from agentsite.demo import tools as demo
from tools_admin import lint
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.lint import similar_tools
from tools_admin.sources.python import backend as python_backend

GUIDANCE = "Use it when asked. Not for anything else."


def tool(name="get_order", does="Looks up an order.", effect="read", bound=None, **properties):
    return Definition(
        name=name,
        description=f"{does} {GUIDANCE}",
        effect=effect,
        bound=bound or {},
        parameters={"type": "object", "properties": properties},
    )


def text(description="What to use.", **keywords):
    return {"type": "string", "description": description, **keywords}


def codes(definition, *others):
    return [finding.code for finding in lint.of_tool(definition, others)]


def test_the_demo_is_clean():
    tools = [
        found.definition for value in vars(demo).values() if (found := python_backend.marked(value))
    ]
    assert len(tools) == 8
    assert lint.of_catalog(tools, {"support": [one.name for one in tools]}) == []


def test_a_finding_says_where_what_and_how_to_fix_it_with_errors_first():
    error, warning = lint.of_tool(tool(note={"type": "string"}, user=text()), [])
    assert (error.subject, error.field, error.is_error) == ("get_order", "parameters.user", True)
    assert "Bind it" in error.fix
    assert (warning.field, warning.is_error) == ("parameters.note", False)
    assert warning.problem == "note has no description."


@pytest.mark.parametrize("name", ["get_data", "getInfo", "process", "tool_1", "poluchit_dannye"])
def test_a_vague_name_is_an_error(name):
    [finding] = lint.of_tool(tool(name), [])
    assert (finding.code, finding.field, finding.is_error) == ("vague_name", "name", True)


@pytest.mark.parametrize("name", ["get_weather_data", "getItem", "refund", "create_post"])
def test_a_name_with_a_subject_is_not_vague(name):
    assert codes(tool(name)) == []


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        ("Refunds an order.", ["no_when_to_use", "no_when_not_to_use"]),
        (
            "Says when an order that has not shipped is due.",
            ["no_when_to_use", "no_when_not_to_use"],
        ),
        ("Refunds an order. Not for unshipped orders; cancel those.", ["no_when_to_use"]),
        ("Refunds an order. Don’t use it for gifts.", ["no_when_to_use"]),
        ("Use this tool when money is owed.", ["no_when_not_to_use"]),
        ("Call it if they ask for money back. For the rest, see cancel_order.", []),
        ("Возвращает деньги за заказ.", ["no_when_to_use", "no_when_not_to_use"]),
        ("Возвращает деньги. Не используйте для подарков.", ["no_when_to_use"]),
        ("Используйте, когда просят вернуть деньги.", ["no_when_not_to_use"]),
        ("Вызывай этот инструмент, если просят возврат. Не для отмены заказа.", []),
        ("Подходит для вопросов об условиях. Не оформляет возврат.", []),
    ],
)
def test_a_description_says_when_and_when_not(description, expected):
    assert codes(tool().model_copy(update={"description": description})) == expected


@pytest.mark.parametrize(
    ("name", "schema", "code"),
    [
        ("note", {"type": "string"}, "undescribed_parameter"),
        ("note", True, "undescribed_parameter"),
        ("start_date", text(), "no_format"),
        ("createdAt", text(), "no_format"),
        ("day", text("Дата доставки."), "no_format"),
        ("orderIDs", {"type": "array", "items": text()}, "no_format"),
        ("order", text("Номер заказа."), "no_format"),
        ("order_id", {"anyOf": [text(), {"type": "null"}]}, "no_format"),
        ("status", text(), "should_be_enum"),
        ("size", text("One of small, medium or large."), "should_be_enum"),
        ("unit", text("Can be 'km' or 'miles'."), "should_be_enum"),
        ("pay", text("Способ оплаты: карта, наличные или перевод."), "should_be_enum"),
        ("size", text("Допустимые значения: S, M, L."), "should_be_enum"),
        ("user_id", {"type": "integer", "description": "Whose."}, "open_identity"),
        ("customerId", text(pattern="^C"), "open_identity"),
        ("mail", text("The current user's email."), "open_identity"),
        ("login", text("Логин текущего пользователя."), "open_identity"),
        ("sql", text(), "does_anything"),
        ("text", text("SQL-запрос к базе."), "does_anything"),
    ],
)
def test_a_faulty_argument_is_named(name, schema, code):
    findings = lint.of_tool(tool(**{name: schema}), [])
    assert [(one.code, one.field) for one in findings] == [(code, f"parameters.{name}")]


@pytest.mark.parametrize(
    ("name", "schema"),
    [
        ("start_date", text(format="date")),
        ("start_date", text("As YYYY-MM-DD.")),
        ("day", text("Дата в формате ДД.ММ.ГГГГ.")),
        ("order_id", text(examples=["A-1"])),
        ("order_id", text("From list_orders.")),
        ("order_id", {"type": "integer", "description": "Which order."}),
        ("order", text("Номер заказа, например А-1024.")),
        ("paid", text()),
        ("status", text(enum=["open", "closed"])),
        ("city", text("A city, such as 'Oslo' or 'Rome'.")),
        ("city", text("Город, например «Тула» или «Омск».")),
        ("user", text("Another user, who is to be invited.")),
        ("customer", text("Любой клиент магазина.")),
        ("recipient", text()),
        ("query", text("Words to look for.")),
    ],
)
def test_a_clear_argument_passes(name, schema):
    assert codes(tool(**{name: schema})) == []


def test_a_bound_argument_is_not_the_models():
    assert codes(tool(user_id={"type": "string"}, bound={"user_id": "user.id"})) == []


def test_nested_fields_are_told_once_under_their_argument():
    lines = {"type": "array", "items": {"type": "object", "properties": {"a": {}, "b": {}}}}
    [finding] = lint.of_tool(tool(lines=lines), [])
    assert (finding.field, finding.problem) == ("parameters.lines", "lines.a has no description.")


@pytest.mark.parametrize(
    ("definition", "expected"),
    [
        (tool("execute_query", query=text()), ["does_anything"]),
        (tool("runShellCommand", command=text()), ["does_anything"]),
        (tool("cmd_controller_execute", command=text()), ["does_anything"]),
        (tool("call_shop", method=text(enum=["GET", "PUT"]), path=text()), ["does_anything"]),
        (tool("ask_db", "Runs any query.", query=text()), ["does_anything"]),
        (tool("baza", "Выполняет произвольный запрос.", text=text()), ["does_anything"]),
        (tool("run_command", command=text(enum=["start", "stop"])), []),
        (tool("run_report", query=text()), []),
        (tool("check_voucher", code=text()), []),
    ],
)
def test_a_tool_that_runs_what_the_model_writes(definition, expected):
    assert codes(definition) == expected


@pytest.mark.parametrize(
    ("definition", "expected"),
    [
        (tool("list_orders"), ["no_paging"]),
        (tool("orders", "Returns all orders of the last 30 days."), ["no_paging"]),
        (tool("zakazy", "Возвращает список заказов."), ["no_paging"]),
        (tool("list_orders", pageToken=text()), []),
        (tool("list_orders", "Shows up to ten orders."), []),
        (tool("zakazy", "Возвращает список заказов, не более 20."), []),
        (tool("create_list", effect="write"), []),
    ],
)
def test_a_list_needs_paging_or_a_cap(definition, expected):
    assert codes(definition) == expected


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        (tool(), tool("fetch_order_details", "Retrieves an order."), ["near_duplicate"]),
        (
            tool("zakaz", "Показывает статус заказа."),
            tool("where_is", "Показывает статусы заказов."),
            ["near_duplicate"],
        ),
        (tool(), tool(), []),
        (tool(), tool("get_invoice", "Looks up an invoice."), []),
        (
            tool("lock_card", "Locks a plastic debit or credit card at once, in every country."),
            tool(
                "unlock_card", "Unlocks a plastic debit or credit card at once, in every country."
            ),
            [],
        ),
    ],
)
def test_near_duplicates(one, other, expected):
    assert codes(one, other) == expected


def details(verb, **options):
    names = ["status", "total", "address", "courier"]
    return [tool(f"{verb}_order_{name}", f"The {name}.", **options) for name in names]


@pytest.mark.parametrize("crowd", [details("get"), details("set", effect="write")])
def test_four_tools_for_details_of_one_thing_are_a_crowd(crowd):
    [finding] = lint.of_tool(crowd[-1], crowd)
    assert (finding.code, finding.subject) == ("tiny_tools", crowd[-1].name)
    assert all(one.name in finding.problem for one in crowd)
    assert codes(*crowd[:3]) == []


def test_a_catalog_tells_a_shared_fault_once():
    findings = lint.of_catalog([*details("get"), tool(), tool("fetch_order")], {})
    assert [(one.subject, one.code) for one in findings] == [
        ("get_order_status", "tiny_tools"),
        ("fetch_order", "near_duplicate"),
    ]


def test_an_agent_with_more_than_twenty_tools_is_told_what_happens():
    names = [f"tool_{number}" for number in range(21)]
    [finding] = lint.of_catalog([], {"big": names, "full": names[:20]})
    assert (finding.subject, finding.field, finding.is_error) == ("big", "tools", False)
    assert "19 most relevant" in finding.problem
    assert "Split" in finding.fix


def test_a_big_catalog_has_few_pairs_compared_and_loses_none_that_are_alike():
    chance, profiles = random.Random(1), []
    for number in range(400):
        words = {"use", "when", *map(str, chance.sample(range(3000), chance.randint(1, 25)))}
        if number % 2:
            earlier = sorted(chance.choice(profiles).wording)
            words = {*chance.sample(earlier, len(earlier) * 9 // 10), f"new{number}"}
        action = (f"do{chance.randrange(300)}",)
        profiles.append(similar_tools.Profile(str(number), True, action, frozenset(words)))
    few = list(similar_tools.worth_comparing(profiles))

    def alike(candidates):
        pairs = zip(profiles, candidates, strict=True)
        return [(a, b) for a, others in pairs for b in others if similar_tools.are_alike(a, b)]

    every_pair = alike(profiles[:position] for position in range(400))
    assert alike(few) == every_pair
    assert len(every_pair) > 50
    assert sum(map(len, few)) < 2000
