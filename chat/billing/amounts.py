"""Money and tokens in words. What is unknown or estimated always says so."""

from decimal import Decimal

from django.conf import settings
from django.utils.formats import number_format
from django.utils.translation import gettext as _


def in_currency(billionths: int) -> Decimal:
    return Decimal(billionths).scaleb(-9)


def marked(text: str, estimated: int) -> str:
    return f"≈\u00a0{text}" if estimated else text


def money(cost: int | None, unpriced: int = 0, steps: int = 1, estimated: int = 0) -> str:
    """`cost` is in billionths, and leaves out the `unpriced` ones among its `steps`."""
    # Free steps beside unpriced ones would come to "at least 0", which reads as free.
    if cost is None or (unpriced and (unpriced >= steps or not cost)):
        return _("unknown")
    amount = in_currency(cost)
    # A tiny sum keeps two significant digits.
    amount = round(amount, max(2, 1 - amount.adjusted())).normalize() if cost else Decimal()
    places = max(2, -int(amount.as_tuple().exponent))
    number = number_format(amount, places, force_grouping=True)
    text = marked(f"{number}\u00a0{settings.AGENTSITE_CURRENCY}", estimated)
    return _("at least %s") % text if unpriced else text


def quantity(count: int, estimated: int = 0) -> str:
    return marked(number_format(count, force_grouping=True), estimated)
