"""A whole turn on the real built-in engine, with the smallest model of its family."""

from audit import model_requests
from chat.providers import selection
from tests.support import needs


def test_the_built_in_model_looks_an_order_up(world, settings):
    settings.OPENAI_BASE_URL = settings.OPENAI_MODEL = ""
    settings.AGENTSITE_BUILTIN_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
    lookup = {"description": "Says where an order is.", "examples": ["Where is order A-1?"]}
    world.set_catalog(get_order=lookup, support={"tools": ["get_order", "refund"]})
    world.service.answer = lambda request: {"status": "shipped"}
    try:
        world.turn(text="Where is my order A-1024?")
    finally:
        selection.built_in().close()
    if "could not be downloaded" in world.last_text:
        needs.missing(world.last_text)
    assert [request.path for request in world.service.ledger] == ["/orders/A-1024"]
    assert (world.status, "shipped" in world.last_text) == ("idle", True)
    assert len(model_requests.body_of(world.events("model.asked")[-1])["history"]) == 2
