import gc
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.benchmarks import tool_search
from tests.support.needs import public_data
from tools_admin.definitions.tool_and_agent import Definition
from tools_admin.lib import stemming
from tools_admin.search import tools as search


def tool(name, description, properties=None, **more):
    parameters = {"type": "object", "properties": properties or {}}
    return Definition(name=name, description=description, parameters=parameters, **more)


STOPS = {"items": {"properties": {"harbour": {"description": "Where to moor."}}}}
TOOLS = [
    tool("getHTTPStatus", "Says whether a site is up."),
    tool("refund_order", "Refunds an order.", examples=["I want my money back"]),
    tool("cancel_order", "Cancels an order.", {"tenant": {}}, bound={"tenant": "user.id"}),
    tool("plan_trip", "Plans a trip.", {"stops": STOPS, "by": {"enum": ["ferry", 1, None]}}),
    tool("get_balance", "Показывает остаток на счёте."),
    tool("get_entry_rules", "Рассказывает о визовых требованиях."),
]


def found(text, limit=19):
    return [TOOLS[position].name for position in search.rank(TOOLS, text, limit)]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Cancelling my ORDERS", ["cancel_order", "refund_order"]),
        ("http", ["getHTTPStatus"]),
        ("money", ["refund_order"]),
        ("harbours", ["plan_trip"]),
        ("mooring", ["plan_trip"]),
        ("ferries", ["plan_trip"]),
        ("мои счета", ["get_balance"]),
        ("СЧЁТ", ["get_balance"]),
        ("сче\N{COMBINING DIAERESIS}т", ["get_balance"]),
        ("нужна ли виза", ["get_entry_rules"]),
    ],
)
def test_a_tool_is_found_by_any_form_of_its_words(text, names):
    assert found(text) == names


@pytest.mark.parametrize("text", ["", "?!", "is it a", "giraffe", "tenant", "x" * 100])
def test_nothing_is_found_without_a_word_that_the_model_would_see(text):
    assert found(text) == []


def test_an_empty_catalog_has_no_matches():
    assert search.rank([], "order", 5) == []


def test_the_limit_keeps_the_best_and_ties_keep_their_order():
    assert found("cancel order", limit=1) == ["cancel_order"]
    same = [tool("ship", "Ships a parcel.") for _ in range(5)]
    assert search.rank(same, "parcel", 3) == [0, 1, 2]


def test_positions_are_those_of_the_subset_given():
    assert search.rank(TOOLS, "money", 5) == [1]
    assert search.rank(TOOLS[1:], "money", 5) == [0]


def test_a_discarded_definition_is_forgotten():
    old = tool("ship", "Ships a parcel.")
    key = id(old)
    assert search.rank([old], "parcel", 1) == [0]
    assert key in search.DOCUMENTS
    del old
    gc.collect()
    assert key not in search.DOCUMENTS


def test_threads_agree_with_a_single_caller():
    tools, requests = tool_search.russian("tuning")
    texts = [text for text, _ in requests]
    stemming.stem.cache_clear()
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(lambda text: search.rank(tools, text, 19), texts))
    assert together == [search.rank(tools, text, 19) for text in texts]


def test_the_right_bfcl_tool_is_among_those_first_offered():
    tools, requests = tool_search.bfcl(public_data("bfcl"))
    assert (len(tools), len(requests)) == (672, 858)
    assert tool_search.share_found(tools, requests, 19) >= 0.93


def test_the_right_russian_tool_is_usually_among_those_first_offered():
    assert tool_search.share_found(*tool_search.russian("tuning"), 19) >= 0.8
