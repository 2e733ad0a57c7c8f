"""Decimal numbers that keep the digits they were written with."""

import math
import operator
from collections.abc import Callable
from decimal import Decimal
from typing import Any

# Python refuses to read a longer whole number, too.
MAX_LENGTH = 4000


def by_decimal_value(compare: Callable[[Any, Any], bool]) -> Callable[["Exact", Any], Any]:
    def method(self: "Exact", other: Any) -> Any:
        if not isinstance(other, int | float | Decimal):
            return NotImplemented
        if isinstance(other, float) and not math.isfinite(other):
            return compare(float(self), other)
        return compare(
            Decimal(self.text), Decimal(repr(other)) if isinstance(other, float) else other
        )

    return method


class Exact(float):
    """A number that a float would write differently, such as 4.10 or 90071992547409.93.

    It prints, compares and goes into JSON as it was written. It is a float so that schemas and
    tools take it for one: for sums, use `Fraction(str(number))`.
    """

    __slots__ = ["text"]
    text: str

    def __new__(cls, text: str) -> "Exact":
        number = super().__new__(cls, text)
        number.text = text
        return number

    def __repr__(self) -> str:
        return self.text

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return Exact, (self.text,)

    __hash__ = float.__hash__
    __eq__, __ne__ = by_decimal_value(operator.eq), by_decimal_value(operator.ne)
    __lt__, __le__ = by_decimal_value(operator.lt), by_decimal_value(operator.le)
    __gt__, __ge__ = by_decimal_value(operator.gt), by_decimal_value(operator.ge)

    def is_integer(self) -> bool:
        value = Decimal(self.text)
        return value == value.to_integral_value()


def decimal(text: str) -> float:
    """Read a JSON number with a point or an exponent. Raise ValueError if it is out of range."""
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:30]} is not a finite number")
    if repr(number) == text:
        return number
    if len(text) > MAX_LENGTH:
        raise ValueError(f"a number is longer than {MAX_LENGTH:,} characters")
    if not number and "e" in text.lower():
        # Exact arithmetic on 1e-999999999, or on 0e999999999, would take minutes.
        if text.lower().partition("e")[0].strip("-0."):
            raise ValueError(f"{text[:30]} is too close to zero")
        return number
    return Exact(text)


def shortest(text: str) -> float:
    """Read a number of a definition, where 4.10 and 4.1 must not count as two versions."""
    number = decimal(str(Decimal(text)))
    return number if is_too_long_for_float(number) else float(number)


def is_too_long_for_float(value: Any) -> bool:
    """Whether a float would change this number's value, and not only its spelling."""
    return isinstance(value, Exact) and value != float(value)


def by_value(value: Any) -> Any:
    """JSON data in a form for which equal numbers, and only those, are written alike by `json`."""
    if isinstance(value, dict):
        return {key: by_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [by_value(item) for item in value]
    return (
        {"$ratio": Decimal(value.text).as_integer_ratio()}
        if is_too_long_for_float(value)
        else value
    )
