"""Whether a sentence has a date, a sum of money or a code that the model was never told."""

import re
from decimal import Decimal

from chat.llm.builtin.checks.record import Record

MONTHS = (
    "jan(?:uary)?|января feb(?:ruary)?|февраля mar(?:ch)?|марта apr(?:il)?|апреля may|мая "
    "june?|июня july?|июля aug(?:ust)?|августа sep(?:t|tember)?|сентября oct(?:ober)?|октября "
    "nov(?:ember)?|ноября dec(?:ember)?|декабря"
)
MONTH, DAY = f"(?P<month>{MONTHS.replace(' ', '|')})", r"(?P<day>\d\d?)(?:st|nd|rd|th|-го)?"
DATES = [
    re.compile(r"\b\d{4}-(?P<month>\d\d)-(?P<day>\d\d)"),
    re.compile(r"\b(?P<day>\d\d?)\.(?P<month>\d\d)\.\d{4}\b"),
    re.compile(rf"\b{MONTH}\.? {DAY}\b"),
    re.compile(rf"\b{DAY} (?:of )?{MONTH}\b"),
]
NUMBER = r"\d+(?:[, \xa0]\d{3}\b)*(?:[.,]\d\d?\b)?"
MONEY = re.compile(
    rf"[$€£₽] ?({NUMBER})|({NUMBER}) ?(?:[$€£₽]|usd|eur|dollar|pound|руб|доллар|евро)"
)
CODE = re.compile(r"(?<![\w:])[a-z]{1,5}-?\d{2,}\b")
# What follows these is not stated as a fact.
AN_EXAMPLE = re.compile(
    r"\b(?:such as|e\.g|for example|(?<!looks )(?<!seems )(?<!['’]d )like|например)\b.*"
)


def is_made_up(sentence: str, record: Record) -> bool:
    said, given = AN_EXAMPLE.sub("", sentence.lower()), record.given.lower()
    if said.rstrip().endswith("?"):
        return False
    sums = {amount(before or after) for before, after in MONEY.findall(said)}
    # A service may count in cents.
    known = {one / unit for one in numbers_in(given) for unit in (1, 100)} if sums else set()
    return bool(
        sums - known
        or (dates_in(said) and dates_in(said) - dates_in(given))
        or any(not re.search(rf"{code}(?!\d)", given) for code in CODE.findall(said))
    )


def numbers_in(text: str) -> set[Decimal]:
    """Both 1,200 and, in case it is a list, 1 and 200. A date gives only its year."""
    text = re.sub(r"(?<=\b\d{4})-\d\d-\d\d", "", text)
    return {amount(one) for pattern in (NUMBER, r"\d+") for one in re.findall(pattern, text)}


def amount(written: str) -> Decimal:
    return Decimal(re.sub(r"[, \xa0](?=\d{3})", "", written).replace(",", "."))


def dates_in(text: str) -> set[tuple[int, int]]:
    found = (one for pattern in DATES for one in pattern.finditer(text))
    return {(month_of(one["month"]), int(one["day"])) for one in found}


def month_of(written: str) -> int:
    named = (n for n, names in enumerate(MONTHS.split(), 1) if re.fullmatch(names, written))
    return next(named, 0) or int(written)
