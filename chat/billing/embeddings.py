"""Billing the embedding model. No budget counts it, so loading documents stops no chat."""

from decimal import Decimal
from typing import Any

from audit.models import Spend
from chat.billing import spending
from chat.llm.protocol import Usage
from tools_admin.search.endpoint import Endpoint


def charge(endpoint: Endpoint, tokens: int, characters: int, user: str, **_: Any) -> None:
    price = endpoint.price
    prices = None if price is None else spending.Prices(price, price, Decimal())
    bill = spending.bill_for(endpoint.model, prices, Usage(input=tokens), characters, 0)
    spending.charge(bill, user, "", Spend.Purpose.SEARCH.value)
