"""A cell's value as its number format shows it. Dates are in ISO order, which cannot be misread."""

import datetime
import re
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache

from openpyxl.styles.numbers import BUILTIN_FORMATS

TOKEN = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].|General|.', re.IGNORECASE | re.DOTALL)
DIGITS = ("0", "#", "?")
SIGNS = ("-", "(", ")")
EXACT = Context(prec=400, rounding=ROUND_HALF_UP)
# How Excel stores a carriage return or another control code.
ESCAPED_CODE = re.compile("_x00[01][0-9A-F]_")
# openpyxl has "Accounting" without its semicolons. Its currency depends on who opens the file.
MENDED = {BUILTIN_FORMATS[44]: "#,##0.00"}


def shown(value: object, number_format: str) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        # Excel keeps 15 digits, which hides the noise in 0.1 + 0.2.
        exact = Decimal(value if isinstance(value, int) else f"{value:.15g}")
        return number(exact, MENDED.get(number_format, number_format))
    if isinstance(value, datetime.datetime):
        has_time = {"h", "H"} & set(sections(number_format)[0])
        return f"{value.date()} {clock(value.time())}" if has_time else str(value.date())
    if isinstance(value, datetime.time):
        return value.isoformat("seconds") if "ss" in number_format.lower() else clock(value)
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        return f"{'-' if value.days < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return ESCAPED_CODE.sub(" ", str(value))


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
    tokens, *others = sections(number_format)
    if value < 0 and others and set(others[0]) & set(DIGITS):
        tokens = [token for token in others[0] if literal(token) not in SIGNS]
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
    figure = digits(abs(value), pattern)
    text = "".join([*map(literal, before), figure, *map(literal, after)])
    return ("-" if value < 0 and figure.strip("0.") else "") + text.strip()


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
