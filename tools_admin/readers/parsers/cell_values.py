"""A cell's value as its number format shows it. Dates are in ISO order, which cannot be misread."""

import datetime
import re
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache

TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|General|.', re.IGNORECASE | re.DOTALL)
DIGITS = ("0", "#", "?")
EXACT = Context(prec=400, rounding=ROUND_HALF_UP)


def shown(value: object, number_format: str | None) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        # Excel keeps 15 digits, which hides the noise in 0.1 + 0.2.
        exact = Decimal(value if isinstance(value, int) else f"{value:.15g}")
        return number(exact, number_format or "General")
    if isinstance(value, datetime.datetime):
        has_time = "h" in sections(number_format or "h")[0] or "H" in (number_format or "")
        return f"{value.date()} {clock(value.time())}" if has_time else str(value.date())
    if isinstance(value, datetime.time):
        return clock(value)
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        return f"{'-' if value.days < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value)


def clock(time: datetime.time) -> str:
    return time.isoformat("seconds" if time.second else "minutes")


@lru_cache(maxsize=1000)
def sections(number_format: str) -> list[list[str]]:
    """The tokens for positive numbers, then any for negative ones and for zero."""
    found: list[list[str]] = [[]]
    for token in TOKEN.findall(number_format):
        if token == ";":
            found.append([])
        else:
            found[-1].append(token)
    return found


def number(value: Decimal, number_format: str) -> str:
    """A negative always has its minus, since red cannot be seen in text.

    Fractions, exponents and formats with conditions give the plain number.
    """
    tokens = sections(number_format)[0]
    places = [at for at, token in enumerate(tokens) if token in DIGITS]
    if not places or {"/", "E", "e"} & set(tokens) or re.search(r"\[[<>=]", number_format):
        plain = f"{value:f}" if -20 < value.adjusted() < 30 else str(value)
        if any(token.lower() == "general" for token in tokens):
            return "".join(plain if one.lower() == "general" else literal(one) for one in tokens)
        return plain
    start, end = places[0], places[-1] + 1
    start -= tokens[start - 1 : start] == ["."]
    before, pattern, after = tokens[:start], tokens[start:end], tokens[end:]
    value = value.scaleb(2 * tokens.count("%"), EXACT)
    while after[:1] == [","]:  # In thousands.
        value, after = value.scaleb(-3, EXACT), after[1:]
    text = "".join([*map(literal, before), digits(abs(value), pattern), *map(literal, after)])
    return ("-" if value < 0 else "") + text.strip()


def digits(value: Decimal, pattern: list[str]) -> str:
    point = pattern.index(".") if "." in pattern else len(pattern)
    left, right = pattern[:point], [token for token in pattern[point:] if token in DIGITS]
    rounded = value.quantize(Decimal(1).scaleb(-len(right)), context=EXACT)
    whole, _, fraction = f"{rounded:f}".partition(".")
    fraction = fraction.rstrip("0").ljust(right.count("0"), "0")
    whole = f"{int(whole):,}" if "," in left else masked(whole.zfill(left.count("0")), left)
    return f"{whole}.{fraction}" if fraction else whole


def masked(whole: str, pattern: list[str]) -> str:
    """Digits set into a pattern such as 000-0000, from the right."""
    text = ""
    for token in reversed(pattern):
        if token in DIGITS:
            whole, text = whole[:-1], whole[-1:] + text
        else:
            text = literal(token) + text
    return whole + text


def literal(token: str) -> str:
    if token.startswith("[$"):  # A currency and its locale, as in [$€-407].
        return token[2:-1].partition("-")[0]
    if token.startswith(("[", "_", "*")):  # A colour, or padding.
        return ""
    return token[1:-1] if token.startswith('"') else token.removeprefix("\\")
