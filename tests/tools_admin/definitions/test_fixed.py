"""Arguments that are constants."""

import pytest

from audit import log
from chat.actions import approval_preview, approvals
from chat.exceptions import Conflict, Invalid
from tests.support.forms import Page, signed_in, words
from tests.support.scripted import calls, say
from tools_admin.catalog import export, importer
from tools_admin.exceptions import CatalogError
from tools_admin.models import Tool

PARAMETERS = {
    "properties": {"branch": {"type": "string"}, "amount": {"type": "number"}},
    "required": ["branch", "amount"],
}
REFUND = {
    "parameters": PARAMETERS,
    "request": {"method": "POST", "path": "/{branch}/refunds"},
    "fixed": {"branch": "central", "notify": False},
}


def refund():
    return Tool.objects.get(name="refund")


def test_a_constant_is_sent_and_shown_and_nobody_in_the_chat_can_set_it(world):
    world.set_catalog(refund=REFUND)
    wrong, right = {"amount": 5, "branch": "north"}, {"amount": 5}
    world.turn(calls(("refund", wrong)), calls(("refund", right)), say("Done."))
    assert world.statuses == ["invalid", "waiting"]
    assert "branch" not in str(world.offered["refund"])
    card = signed_in(world, "Approvers").get(f"/admin/approvals/{world.waiting_call().pk}/")
    assert "Branch central" in words(card)
    with pytest.raises(Invalid, match="no argument called"):
        world.approve(edited=wrong)
    world.approve()
    world.work()
    sent = world.service.ledger[-1]
    assert sent.path == "/central/refunds"
    assert sent.body == {"amount": 5, "notify": False, "customer": "C-1"}


def test_another_constant_needs_another_approval(world):
    world.set_catalog(refund=REFUND)
    world.turn(calls(("refund", {"amount": 5})), say("Done."))
    call = world.waiting_call()
    world.set_catalog(refund=REFUND | {"fixed": {"branch": "north"}})
    with pytest.raises(Conflict):
        approvals.approve(world.approver, call.pk, call.digest)
    assert world.waiting_call().bound["branch"] == "north"


def test_a_preview_is_given_the_constant(world):
    read = {"parameters": PARAMETERS, "request": {"method": "GET", "path": "/{branch}"}}
    world.set_catalog(refund=REFUND | {"preview": "get_order"}, get_order=read)
    world.turn(calls(("refund", {"amount": 5})), say("Done."))
    approval_preview.fetch(world.approver, world.waiting_call())
    assert world.service.ledger[-1].path == "/central"


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"fixed": {"amount": "many"}}, "fixed.amount: 'many' is not of type 'number'"),
        ({"fixed": {"brnach": "central"}}, "did you mean branch"),
        ({"fixed": {"branch": ".."}}, "cannot be part of a path"),
        ({"fixed": {"branch": "${user.branch}"}}, "sent as written"),
        ({"fixed": {"customer": "C-2"}}, "either bound or fixed"),
        ({"rules": [{"when": {"branch": {"const": "x"}}, "then": "deny"}]}, "gives no argument"),
    ],
)
def test_a_constant_that_cannot_be_saved(world, changes, problem):
    with pytest.raises(CatalogError, match=problem):
        world.set_catalog(refund=REFUND | changes)


def test_a_file_gives_a_constant_the_type_of_its_argument(world):
    (path := world.folder / "fixed.yaml").write_text(
        """
        tools:
          - name: refund
            source: shop
            description: Refunds.
            request: {method: POST, path: /refunds}
            parameters: {properties: {branch: {type: string}, amount: {type: number}}}
            fixed: {branch: 007, amount: "5", notify: false}
        """
    )
    importer.import_file(log.COMMAND_LINE, path)
    fixed = {"branch": "007", "amount": 5, "notify": False}
    assert export.tool_entry(refund())["fixed"] == fixed
    assert "fixed" not in Tool.objects.get(name="add_note").live.content


def test_the_form_sets_constants_and_headers_and_an_import_keeps_the_constant(world):
    admin, address = signed_in(world), f"/admin/catalog/tool/{refund().pk}/"
    page = Page(admin, address)
    typed = {"p1-fixed": "12", "p0-place": "headers", "p0-sent_as": "Host"}
    assert "cannot set the header Host" in page.press("publish", typed)
    page.press("publish", {"p0-sent_as": "X-Order"}, idempotency_header="X-Once")
    shown = Page(admin, f"{address}try/").press(typed={"argument.order_id": "A-1"}, user="customer")
    assert "X-Order: A-1 X-Once: [one per call]" in shown
    assert '{"amount": 12, "customer": "C-1"}'.replace('"', "&quot;") in shown

    world.set_catalog()
    assert refund().live.definition.fixed == {"amount": 12}
    Page(admin, address).press("publish", {"p1-fixed": ""})
    assert refund().live.definition.fixed == {}
