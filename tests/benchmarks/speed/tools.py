"""The benchmarks' Python tools. Every process of a site loads them, and the counter with them."""

import time

from agentsite.tools import tool
from tests.benchmarks.speed import counter

counter.start()


@tool(effect="read")
def look_up(order_id: str) -> dict:
    """Looks up an order."""
    return {"order_id": order_id, "status": "shipped"}


@tool(effect="irreversible")
def pay(reference: str) -> dict:
    """Pays a bill."""
    return {"started_at": time.time()}
