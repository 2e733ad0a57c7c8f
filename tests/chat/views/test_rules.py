import pytest

from chat.actions import approvals
from tests.support import forms
from tests.support.scripted import calls, say
from tools_admin.models import Tool

FROM_A_FILE = [
    {"when": {"amount": {"multipleOf": 5}, "order_id": {"enum": ["A-1", "A-2"]}}, "then": "deny"},
    {
        "when": {
            "amount": {"minimum": 1, "maximum": 50.5},
            "order_id": {"not": {"pattern": "9 $"}},
        },
        "then": "user",
        "up_to": {"sum": "amount", "total": 100, "per": "all", "hours": 0.5},
    },
]


class Page(forms.Page):
    def __init__(self, world, tool="refund"):
        url = f"/admin/catalog/tool/{Tool.objects.get(name=tool).pk}/rules/"
        super().__init__(forms.signed_in(world), url)

    def press(self, button, **typed):
        fields = {f"rule-{name[1:].replace('_', '-')}": value for name, value in typed.items()}
        super().press(button, fields)
        return self.response.text


def saved_rules():
    rules = Tool.objects.get(name="refund").live.definition.rules
    return [rule.model_dump(exclude_defaults=True) for rule in rules]


def test_rules_from_a_file_survive_the_form(world):
    world.set_catalog(refund={"rules": FROM_A_FILE})
    before = saved_rules()
    page = Page(world)
    page.press("up 1")
    page.press("try")
    page.press("save")
    assert saved_rules() == before[::-1]
    assert world.events("tool.changed")[-1].actor == "Administrators"


def test_a_rule_is_saved_only_as_it_was_tried_beside_what_people_decided(world):
    world.model.respond_with(lambda body: say("Decided."))
    for amount in [30, 40, 45, 500]:
        world.turn(calls(("refund", {"order_id": "A-1", "amount": amount})))
        if amount == 40:
            approvals.reject(world.approver, world.waiting_call().pk)
        else:
            world.approve()
        world.work()
    page = Page(world)
    page.press("add")
    assert 'value="run"' not in page.press("add 0")
    rule = {"r0_0_argument": "amount", "r0_0_value": "50", "r0_then": "user"}
    page.press("try", **rule, r0_sum="amount", r0_total="70")
    trials = {t.call.arguments["amount"]: t for t in page.response.context["trials"]}
    assert {amount: trial.ruling.then for amount, trial in trials.items()} == {
        30: "user",
        40: "user",
        45: "staff",
        500: "staff",
    }
    assert [amount for amount, trial in trials.items() if trial.escapes_a_rejection] == [40]

    assert "Not saved yet" in page.press("save", r0_0_value="19.99")
    assert saved_rules() == []
    page.press("save")
    assert saved_rules() == [
        {
            "when": {"amount": {"maximum": 19.99}},
            "then": "user",
            "up_to": {"sum": "amount", "total": 70, "hours": 24},
        }
    ]


def test_a_call_that_followed_untrusted_content_is_not_shown_as_running_unasked(world):
    world.set_catalog(get_order={"untrusted": True})
    world.model.respond_with(lambda body: say("Done."))
    look = ("get_order", {"order_id": "A-1"})
    for made in [
        [("add_note", {"text": "before"})],
        [look, ("add_note", {"text": "beside"})],
        [("add_note", {"text": "after"})],
    ]:
        world.turn(calls(*made))
        approvals.reject(world.waiting_call().user, world.waiting_call().pk)
        world.work()
    page = Page(world, "add_note")
    page.press("add")
    page.press("try", r0_then="run")
    assert {
        trial.call.arguments["text"]: (trial.ruling.then, trial.escapes_a_rejection)
        for trial in page.response.context["trials"]
    } == {"before": ("run", True), "beside": ("user", False), "after": ("user", False)}


@pytest.mark.parametrize(
    ("typed", "error"),
    [
        ({"r0_0_value": "1,000"}, "Write a number like 1000"),
        ({"r0_0_argument": "order_id"}, "“is at most” does not apply to order_id"),
        ({"r0_0_argument": "customer"}, "Select a valid choice"),
        ({"r0_0_operator": "enum", "r0_0_value": "5, 6"}, "Separate values with semicolons"),
        ({"r0_0_argument": "order_id", "r0_0_operator": "pattern", "r0_0_value": "("}, "regex"),
        ({"r0_0_kept": "[", "r0_0_value": "x"}, "Write a number like 1000"),
        ({"r0_0_kept": '["amount", "enum", 5]', "r0_0_value": "x"}, "Write a number like 1000"),
        ({"r0_0_kept": "[1]", "r0_0_value": "x"}, "Write a number like 1000"),
        ({"r0_then": "run"}, "Select a valid choice"),
        ({"r0_total": "100"}, "A limit needs an argument"),
    ],
)
def test_a_rule_that_cannot_work_is_refused_with_the_reason(world, typed, error):
    page = Page(world)
    page.press("add")
    page.press("add 0")
    assert error in page.press("try", **{"r0_0_argument": "amount", "r0_0_value": "5"} | typed)
    assert "tried" not in page.values


def test_rules_changed_meanwhile_are_not_overwritten(world):
    page = Page(world)
    page.press("add")
    page.press("try")
    world.set_catalog(refund={"rules": [{"then": "two_staff"}]})
    assert "Someone else changed these rules" in page.press("save")
    assert saved_rules() == [{"then": "two_staff"}]
