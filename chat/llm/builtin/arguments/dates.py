"""Find dates and times of day in English text, and write them as ISO 8601."""

import re
from collections.abc import Iterator
from datetime import date, timedelta

Found = tuple[str, tuple[int, int]]  # The value, and where it is in the text.

MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july", "august", "september"),
    *("october", "november", "december"),
)
WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
DAYS_AHEAD = {"yesterday": -1, "today": 0, "tonight": 0, "day after tomorrow": 2, "tomorrow": 1}
MONTH = "(?P<month>" + "|".join(f"{name[:3]}(?:{name[3:]})?" for name in MONTHS) + ")"
DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?"
YEAR = r"(?:,? (?P<year>\d{4}))?"
ANY_DAY = r"\d{1,2}(?:st|nd|rd|th)?"
UNTIL = r"(?: to | until | ?- ?)(?:the )?"
CALENDAR_DATES = (
    r"(?P<year>\d{4})-(?P<month>\d\d)-(?P<day>\d\d)",
    # The start of "2 to 6 August" and the end of "August 2 to 6" borrow their month.
    rf"{DAY}(?={UNTIL}{ANY_DAY} (?:of )?{MONTH}{YEAR})",
    rf"{MONTH} {ANY_DAY}(?P<until>{UNTIL}){DAY}(?!:| [ap]m){YEAR}",
    rf"{DAY} (?:of )?{MONTH}{YEAR}",
    rf"{MONTH} (?:the )?{DAY}(?=(?:{UNTIL}{ANY_DAY})?{YEAR})(?:,? \d{{4}})?",
)


def dates(text: str, today: date) -> list[Found]:
    found = list(calendar_dates(text, today))
    if not found:  # In "Friday 5 March" the weekday is no second date.
        for match in whole_words(rf"(last )?({'|'.join(WEEKDAYS)})", text):
            ahead = (WEEKDAYS.index(match[2].lower()) - today.weekday()) % 7
            found.append((today + timedelta(ahead - 7 if match[1] else ahead or 7), match.span()))
    for match in whole_words("|".join(DAYS_AHEAD), text):
        found.append((today + timedelta(DAYS_AHEAD[match[0].lower()]), match.span()))
    return [(day.isoformat(), span) for day, span in sorted(found, key=lambda item: item[1])]


def months(text: str, today: date) -> list[Found]:
    found = [(match[0], match.span()) for match in whole_words(r"\d{4}-(?:0[1-9]|1[0-2])", text)]
    for match in whole_words(rf"{MONTH}(?! I\b){YEAR}", text):
        month = month_number(match["month"])
        year = match["year"] or today.year - (month > today.month)
        found.append((f"{year}-{month:02}", match.span()))
    for match in whole_words("(this|last) month", text):
        day = today if match[1].lower() == "this" else today - timedelta(today.day)
        found.append((f"{day:%Y-%m}", match.span()))
    return found


def times(text: str) -> list[Found]:
    found = []
    for match in whole_words(
        r"noon|(\d{1,2})(?:[:.]([0-5]\d))? ?([ap])m|(\d{1,2}):([0-5]\d)", text
    ):
        hour, minute = int(match[1] or match[4] or 12), match[2] or match[5] or "00"
        if match[3]:
            hour = hour % 12 + (12 if match[3].lower() == "p" else 0)
        if hour < 24:
            found.append((f"{hour:02}:{minute}", match.span()))
    return found


def calendar_dates(text: str, today: date) -> Iterator[tuple[date, tuple[int, int]]]:
    for pattern in CALENDAR_DATES:
        for match in whole_words(pattern, text):
            month = month_number(match["month"])
            try:
                day = date(int(match["year"] or today.year), month, int(match["day"]))
                # With no year, a date more than a month ago is next year's.
                if not match["year"] and (today - day).days > 31:
                    day = day.replace(year=day.year + 1)
            except ValueError:
                continue
            is_range_end = match.groupdict().get("until")
            yield day, (match.start("day") if is_range_end else match.start(), match.end())


def month_number(name: str) -> int:
    return int(name) if name.isdigit() else [m[:3] for m in MONTHS].index(name.lower()[:3]) + 1


def whole_words(pattern: str, text: str) -> Iterator[re.Match[str]]:
    return re.finditer(rf"\b(?:{pattern})\b", text, re.IGNORECASE | re.ASCII)
