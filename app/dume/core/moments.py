"""Times as people write and read them. With no zone given, they are in this machine's."""

import re
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from functools import lru_cache

from dume.core.errors import InvalidError, excerpt

DAY = 86_400

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_EARLIEST = datetime(1000, 1, 2, tzinfo=UTC).timestamp()
_LATEST = datetime(3000, 1, 1, tzinfo=UTC).timestamp()
_MAX_TYPED = 100
_SECONDS = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_YEAR = re.compile(r"[0-9]{4}")
_YEAR_FIRST = re.compile(r"(?<![0-9])[0-9]{4}[-/. ][0-9]{1,2}[-/. ][0-9]")
# dateutil reads UTC+3 as POSIX does, three hours west, and stops at a bracketed weekday.
_NOISE = re.compile(r"(?:UTC|GMT)(?=[+-])|[()]", re.IGNORECASE)


def read_moment(given: str | float) -> float:
    """As Unix seconds."""
    read = _from_text(given.strip()) if isinstance(given, str) else given
    seconds = seconds_of(read) if isinstance(read, datetime) else read
    if not _EARLIEST <= seconds <= _LATEST:
        raise InvalidError("A time lies in the years 1000 to 2999; a number is Unix seconds.")
    return float(seconds)


def seconds_of(moment: datetime) -> float:
    if moment.tzinfo:
        return moment.timestamp()
    as_if_utc = moment.replace(tzinfo=UTC).timestamp()
    guess = as_if_utc - _offset_at(as_if_utc)
    better = as_if_utc - _offset_at(guess)
    is_skipped = better + _offset_at(better) != as_if_utc  # as the clocks went forward
    return max(guess, better) if is_skipped else better


def local_time(seconds: float) -> datetime:
    zone = timezone(timedelta(seconds=_offset_at(seconds)))
    return (_EPOCH + timedelta(seconds=seconds)).astimezone(zone)


def local_day(seconds: float) -> str:
    return local_minute(seconds)[:-6]


def local_minute(seconds: float) -> str:
    """As in 2024-05-08 17:30."""
    if 2 * DAY <= seconds <= _LATEST:  # which is several times quicker
        return time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds))
    return f"{local_time(seconds):%Y-%m-%d %H:%M}"


def day_start(seconds: float, days_later: int = 0) -> float:
    """Not every day has 24 hours."""
    day = local_time(seconds).date() + timedelta(days_later)
    return seconds_of(datetime.combine(day, datetime.min.time()))


def _offset_at(seconds: float) -> int:
    # Windows knows no zone before 1970 or after 3000.
    return time.localtime(min(max(seconds, 2 * DAY), _LATEST)).tm_gmtoff


@lru_cache(maxsize=1024)  # parsing is slow, and the turns of a conversation share a date
def _from_text(text: str) -> datetime | float:
    if len(text) > _MAX_TYPED:
        raise _not_a_date(text)
    with suppress(ValueError):
        return datetime.fromisoformat(f"{text}-01-01" if _YEAR.fullmatch(text) else text)
    if _SECONDS.fullmatch(text):
        return float(text)
    moment = _parse(text)
    if moment.year != _parse(text, year=2004).year:
        raise InvalidError(f"The date {excerpt(text)} needs its year.")
    if not _YEAR_FIRST.search(text) and moment != _parse(text, day_first=True):
        raise InvalidError(
            f"The date {excerpt(text)} is ambiguous: its day and month could be either way round. "
            "Write the month's name, or YYYY-MM-DD."
        )
    return moment


def _parse(text: str, *, year: int = 2000, day_first: bool = False) -> datetime:
    from dateutil import parser

    def offset(name: str | None, seconds: int | None) -> int | None:
        if name and seconds is None:
            raise InvalidError(f"The time zone {name} is ambiguous. Write an offset, like -05:00.")
        return seconds

    default = datetime(year, 1, 1)
    try:
        moment = parser.parse(
            _NOISE.sub(" ", text), default=default, dayfirst=day_first, tzinfos=offset
        )
        return moment.astimezone(UTC) if moment.tzinfo else moment
    except (ValueError, ArithmeticError):
        raise _not_a_date(text) from None


def _not_a_date(text: str) -> InvalidError:
    return InvalidError(f"{excerpt(text)} is not a date, such as 2024-05-08 or 8 May 2024.")
