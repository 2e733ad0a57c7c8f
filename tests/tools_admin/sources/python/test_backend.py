import sys
import textwrap
import uuid

import pytest

from audit import log
from tests.support.scripted import calls, say
from tests.support.waiting import until
from tools_admin.catalog import sync_python, versions
from tools_admin.exceptions import CatalogError
from tools_admin.models import Tool

HEADER = """
import datetime, decimal
from typing import Literal
from pydantic import BaseModel
from agentsite.tools import Context, TryAgain, Unavailable, tool
"""
BOOKING = '''
class Guest(BaseModel):
    title: str

@tool(effect="read", bound={"customer": "user.customer_id"})
def book(
    context: Context,
    customer: str,
    day: datetime.date,
    size: Literal["small", "large"] = "small",
    guest: Guest | None = None,
):
    """Books a
    room.

    Args:
        day: When.
    """
    return [context.user.username, customer, day + datetime.timedelta(1), decimal.Decimal("1.10")]
'''


@pytest.fixture
def install(world, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    module = f"tools_{uuid.uuid4().hex}"

    def install(code):
        (tmp_path / f"{module}.py").write_text(HEADER + textwrap.dedent(code))
        sys.modules.pop(module, None)
        sync_python.sync(module)

    return install


def grant(world, name, **entry):
    tools = [{"name": name, "grants": ["group:customers"], **entry}]
    agents = [{"name": "support", "tools": [name], "grants": ["group:customers"]}]
    world.import_catalog({"tools": tools, "agents": agents})


def test_a_function_becomes_a_tool_that_nobody_has_until_it_is_granted(world, install):
    install(BOOKING)
    book = Tool.objects.get(name="book")
    assert not book.users.exists()
    assert not book.groups.exists()

    grant(world, "book")
    world.turn(calls(("book", {"day": "2030-01-31", "guest": None})), say("Booked."))
    assert world.told == [["customer", "C-1", "2030-02-01", "1.10"]]
    assert world.offered["book"]["description"] == "Books a room."
    assert world.offered["book"]["parameters"] == {
        "type": "object",
        "properties": {
            "day": {"type": "string", "format": "date", "description": "When."},
            "size": {"type": "string", "enum": ["small", "large"], "default": "small"},
            "guest": {
                "type": "object",
                "properties": {"title": {"type": "string"}},
                "required": ["title"],
            },
        },
        "required": ["day"],
    }


@pytest.mark.parametrize(
    ("raised", "effect", "status", "error", "advice"),
    [
        ("TryAgain('No such room.')", "write", "failed", "No such room.", "Try again"),
        ("Unavailable('Closed.')", "write", "failed", "Closed.", "Do not retry"),
        ("KeyError('inner')", "read", "failed", "The tool hit an internal error.", "Do not retry"),
        ("KeyError('inner')", "write", "unknown", "The tool hit an internal error.", "checking"),
    ],
)
def test_what_an_exception_means(world, install, raised, effect, status, error, advice):
    install(f'@tool(effect="{effect}")\ndef act():\n    """Acts."""\n    raise {raised}')
    grant(world, "act", rules=[{"then": "run"}])
    world.turn(calls(("act", {})), say("Sorry."))
    assert (world.told[0]["status"], world.told[0]["error"]) == (status, error)
    assert advice in world.told[0]["advice"]
    assert ("Traceback" in str(world.events("call.ended")[0].details)) == ("KeyError" in raised)


def test_a_function_that_hangs_times_out(world, install):
    install('''
    import time
    @tool(effect="read", timeout=0.1)
    def nap():
        """Naps."""
        time.sleep(0.5)
    ''')
    grant(world, "nap")
    world.turn(calls(("nap", {})), say("Sorry."))
    assert world.told[0]["error"] == "The tool did not answer within 0.1 seconds."
    until(lambda: world.events("call.answered_late"))


def test_slow_functions_do_not_use_up_the_pool_of_connections(world, install):
    install('''
    import threading
    together = threading.Barrier(12, timeout=10)
    @tool(effect="read")
    def count(context: Context, n: int):
        """Counts."""
        groups = context.user.groups.count()
        together.wait()
        return groups
    ''')
    grant(world, "count")
    world.turn(calls(*[("count", {"n": n}) for n in range(12)]), say("Counted."))
    assert world.told == [1] * 12


def test_the_effect_is_irreversible_unless_stated(install):
    install('@tool\ndef act():\n    """Acts."""')
    assert Tool.objects.get(name="act").live.definition.effect == "irreversible"


def test_a_change_in_code_keeps_what_staff_edited(install):
    install(BOOKING)
    book = Tool.objects.get(name="book")
    edited = book.live.definition.model_copy(update={"name": "reserve", "description": "Better."})
    versions.publish(log.COMMAND_LINE, book, edited)
    install(BOOKING)
    assert book.versions.count() == 2

    install(BOOKING.replace('"large"]', '"large", "huge"]'))
    live = Tool.objects.get(pk=book.pk).live.definition
    assert (live.name, live.description) == ("reserve", "Better.")
    assert live.parameters["properties"]["size"]["enum"] == ["small", "large", "huge"]
    assert Tool.objects.get(pk=book.pk).flag == "signature"

    install("")
    assert Tool.objects.get(pk=book.pk).flag == "gone"


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ('@tool\ndef act(x):\n    """Acts."""', "Tool act: the parameter x needs a type"),
        ('@tool\ndef act(**x: int):\n    """Acts."""', "cannot be passed by name"),
        ('@tool\nasync def act():\n    """Acts."""', "not async"),
        ("@tool\ndef act(): pass", "Tool act: description"),
        ('@tool(effect="reed")\ndef act():\n    """Acts."""', "Tool act: effect"),
        ('@tool(bound={"x": "user.id"})\ndef act():\n    """Acts."""', "no parameter called x"),
        ('@tool\ndef refund():\n    """Acts."""', "refund is already taken"),
        ("import no_such_module", "cannot be loaded: No module named 'no_such_module'"),
    ],
)
def test_a_function_that_cannot_be_a_tool_is_refused_with_the_reason(install, code, message):
    with pytest.raises(CatalogError, match=message):
        install(code)


def test_a_list_may_be_redefined_to_take_any_items(world, install):
    install('@tool\ndef act(ids: list[int]):\n    """Acts."""')
    ids = {"type": "array", "items": True}
    grant(world, "act", parameters={"properties": {"ids": ids}, "required": ["ids"]})
    assert Tool.objects.get(name="act").live.definition.parameters["properties"] == {"ids": ids}


def test_edited_parameters_that_no_longer_fit_give_way_to_the_code(world, install):
    install('@tool\ndef act(n: int | str):\n    """Acts."""')
    edited = {"properties": {"n": {"enum": ["all"]}}, "required": ["n"]}
    grant(world, "act", description="Better.", parameters=edited)
    install('@tool\ndef act(n: int):\n    """Acts."""')
    act = Tool.objects.get(name="act")
    assert (act.live.definition.description, act.flag) == ("Better.", "signature")
    assert act.live.definition.parameters["properties"] == {"n": {"type": "integer"}}


def test_a_change_in_code_that_would_void_a_rule_is_refused_with_the_reason(world, install):
    install('@tool\ndef act(n: int):\n    """Acts."""')
    grant(world, "act", rules=[{"when": {"n": {"minimum": 5}}, "then": "deny"}])
    with pytest.raises(
        CatalogError, match="Tool act: rule 1: the model gives no argument called n"
    ):
        install('@tool\ndef act(count: int):\n    """Acts."""')
    assert Tool.objects.get(name="act").live.definition.rules[0].arguments == ["n"]


def test_a_stricter_effect_in_the_code_outranks_a_rule_and_a_file_and_is_flagged(world, install):
    code = '@tool(effect="%s")\ndef act():\n    """Acts."""'
    install(code % "write")
    grant(world, "act", effect="write", rules=[{"then": "run"}])
    install(code % "irreversible")
    grant(world, "act", effect="write", rules=[{"then": "run"}])
    world.turn(calls(("act", {})))
    assert world.waiting_call().awaiting == "staff"
    assert Tool.objects.get(name="act").flag == "stricter"
