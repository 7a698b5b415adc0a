"""The days, months and years that a query names, in English or ISO 8601, in the local zone."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from dume.core.moments import DAY, day_start, seconds_of

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
_SPELLINGS = tuple(
    re.compile(rf"\b{each}(?!\d)", re.ASCII)
    for each in (  # the fullest first, since each takes its text from the rest
        rf"{_YEAR}[-/](?P<month>\d\d?)(?:[-/]{_DAY})?",
        rf"{_DAY} ?(?:of )?{_MONTH}(?:,? ?{_YEAR})?",
        rf"{_MONTH} {_DAY}\b(?:,? ?{_YEAR})?",
        rf"{_MONTH},? (?:of )?{_YEAR}",
        rf"(?:in|of|during|since|last|this|early|late|mid)[ -]{_MONTH}",
        rf"(?:in|of|during|since|year|spring|summer|autumn|fall|winter) {_YEAR}",
    )
)
_MAY_NAME_ONE = re.compile("|".join(["19", "20", *_MONTHS.split()]))
_DAYS_AGO = {"today": 0, "yesterday": 1}
# From and to, in days before now. People use them loosely.
_RELATIVE = {
    "this week": (7, 0),
    "last week": (14, 2),
    "this month": (31, 0),
    "last month": (62, 7),
}
_MOST_PERIODS = 4


class Period(NamedTuple):
    start: float
    end: float


def periods(query: str, now: float, years: range) -> list[Period]:
    """A date with no year is taken in each of `years`."""
    text = " ".join(query.lower().split())
    found = [
        Period(now - start * DAY, now - end * DAY)
        for words, (start, end) in _RELATIVE.items()
        if words in text
    ]
    for word, ago in _DAYS_AGO.items():
        if word in text:
            found.append(Period(day_start(now, -ago), day_start(now, 1 - ago)))
    for spelling in _SPELLINGS if _MAY_NAME_ONE.search(text) else ():
        spelt = list(spelling.finditer(text))
        for match in spelt[:_MOST_PERIODS]:
            found += _spelled(match.groupdict(), years)
        text = spelling.sub(" ", text) if spelt else text
    return found


def _spelled(parts: dict[str, str | None], years: range) -> Iterator[Period]:
    year, month, day = parts.get("year"), parts.get("month"), parts.get("day")
    number = month and (int(month) if month.isdigit() else _MONTHS.index(month[:3]) // 4 + 1)
    for each in [int(year)] if year else years:
        with suppress(ValueError, OverflowError):  # 31 February
            start = datetime(each, int(number or 1), int(day or 1))
            later = start + timedelta(1 if day else 31 if month else 366)
            yield Period(seconds_of(start), seconds_of(later if day else later.replace(day=1)))
