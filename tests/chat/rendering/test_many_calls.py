"""However many calls a conversation has, showing them takes the same few statements."""

import pytest

from agentsite.accounts import tokens
from audit import log
from chat.actions import approvals
from tests.support.scripted import calls, say
from tests.support.statements import statements_made


def decline_a_refund(world, amount):
    world.turn(calls(("refund", {"order_id": "A-1", "amount": amount})), say("Ok"))
    approvals.reject(world.approver, world.waiting_call().pk, f"Not {amount}")
    world.work()


@pytest.mark.parametrize(
    "address", ["/chat/{}/", "/chat/{}/export.md", "/chat/{}/export.json", "/api/conversations/{}"]
)
def test_declined_calls_take_no_statement_each(world, client, address):
    client.force_login(world.customer)
    headers = {"Authorization": f"Bearer {tokens.issue(log.COMMAND_LINE, world.customer)}"}

    def statements(sign):
        with statements_made() as made:
            assert sign in client.get(address.format(world.conversation.pk), headers=headers).text
        return sum("chat_decision" in one for one in made)

    decline_a_refund(world, 5)
    for_one = statements("Not 5")
    decline_a_refund(world, 6)
    decline_a_refund(world, 7)
    assert statements("Not 7") == for_one
