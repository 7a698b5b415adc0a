"""Takes personal data out of text, and leaves versions, dates, ids and line numbers.

Time is linear: a pattern is either bounded in length, or possessive from the start of a word.
"""

import ipaddress
import re
from collections.abc import Callable
from typing import NamedTuple

from dume.core.redaction import Redacted

# Logs and JSON spell a line break as \n, whose letter is no part of the next word.
_START = r"(?:(?<![\w.])|(?<=\\[nrt])|(?<=[a-z.]\.))"
_END = r"(?!\w|[.-]\d)"
_LABEL_END = r"(?:[ _-]?(?:number|num|no))?\b\W{1,6}?(?:(?:is|was|at|on) )?"

_FILE_ENDING = re.compile(r"(?i)\.(?:[cm]?js|[jt]sx|ts|png|jpe?g|svg|webp|gif|tgz|service)$")
_VERSION_BEFORE = re.compile(
    r"(?:(?i:version|\bver|\bv|release|\bbuild|firmware|(?:upgraded?|bump(?:ed)?)(?: \S+){0,3} to)"
    r"[\"']?[ :=]{0,3}[\"']?|\b[A-Z][A-Za-z]+/|\w[=~<>]=|(?<!\bip)(?<=[a-z])-)$"
)
_ID_BEFORE = re.compile(r"(?:(?:(?i:\bid|_id)|[a-z]Id)[\"']?[ :=]{0,3}[\"']?|[0-9A-Z]-)$")
_CARD_BEFORE = re.compile(r"(?i)card|\b(?:cc|pan)\b")
_TIME_BEFORE = re.compile(r"\d:\d\d $")
_DATE = re.compile(r"\d\d([ .-])\d\d\1\d{4}\b")
_ISSUED_CARD = re.compile(r"4\d{12}|3[0689]\d{12}|3[47]\d{13}|(?:2[2-7]|35|[456]\d)\d{14,17}")


class _Finder(NamedTuple):
    kind: str
    pattern: re.Pattern[str]  # its group `it` is what goes
    confirms: Callable[[str, str], bool] = lambda found, before: True


def _digits(text: str) -> str:
    return "".join(filter(str.isdecimal, text))


def _is_email(found: str, before: str) -> bool:
    ending = found.rpartition(".")[2]
    is_package = re.search(r"@v?\d+\.\d+\.\d", found)
    is_other = is_package or found.startswith("git@") or _FILE_ENDING.search(found)
    return len(ending) > 1 and ending[:2].isalpha() and not is_other


def _is_address(found: str, before: str) -> bool:
    try:
        address = ipaddress.ip_address(found)
    except ValueError:
        return False
    is_code = _VERSION_BEFORE.search(before) if address.version == 4 else not _digits(found)
    return not (address.is_loopback or address.is_unspecified or is_code)


def _is_card(found: str, before: str) -> bool:
    digits = _digits(found)
    if not _ISSUED_CARD.fullmatch(digits):
        return False
    if _ID_BEFORE.search(before) and not _CARD_BEFORE.search(before):
        return False
    doubled = (sum(divmod(2 * int(digit), 10)) for digit in digits[-2::-2])
    return (sum(map(int, digits[::-2])) + sum(doubled)) % 10 == 0


def _is_phone(found: str, before: str) -> bool:
    is_other = _TIME_BEFORE.search(before) and re.match(r"\+\d{4} ", found)
    return len(_digits(found)) >= 9 and not (is_other or _DATE.match(found) or _is_id(before))


def _is_id(before: str) -> bool:
    return _ID_BEFORE.search(before) is not None


def _bare(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"{_START}(?P<it>{pattern}){_END}", re.ASCII)


def _labelled(labels: str, pattern: str) -> re.Pattern[str]:
    return re.compile(rf"(?i:(?<![a-z])(?:{labels}){_LABEL_END})(?P<it>{pattern})(?!\w)", re.ASCII)


_FINDERS = (
    _Finder(
        "email",
        re.compile(
            r"(?<![\w.%+-])(?P<it>(?:(?!%40)[\w.%+-])++(?:@|%40)[\w-]++(?:\.[\w-]++)++)",
        ),
        _is_email,
    ),
    _Finder(
        "ip_address",
        _bare(r"(?i:[23f][0-9a-f]{3}(?:::?[0-9a-f]{1,4}){1,7}(?:::)?)"),
        _is_address,
    ),
    _Finder(
        "ip_address",
        re.compile(rf"{_START}(?P<it>(?:\d{{1,3}}\.){{3}}\d{{1,3}})(?!\w|\.\d)", re.ASCII),
        _is_address,
    ),
    _Finder(
        "card_number",
        _bare(r"\d{13,19}|[2-6]\d{3}(?:[ -]\d{4}){3}|3\d{3}[ -]\d{6}[ -]\d{4,5}"),
        _is_card,
    ),
    _Finder(
        "national_id",
        _labelled(
            r"ssn|social[ _]security|national[ _]?(?:id|insurance)|nino|passport|aadhaar|cpf|pesel",
            r"[A-Z]{0,2}\d(?:[ .-]?\d){5,13}[A-Z]?",
        ),
    ),
    _Finder(
        "national_id",
        _bare(
            r"(?<![0-9A-Z]-)(?:\d{3}-\d\d-\d{4}|\d{3}\.\d{3}\.\d{3}-\d\d"
            r"|[A-CEGHJ-PR-TW-Z]{2}(?: ?\d\d){3} ?[A-D])"
        ),
    ),
    _Finder(
        "phone",
        _bare(
            r"\+[1-9](?:[ .-]?(?:\(\d{1,4}\)|\d)){6,14}"
            r"|(?:1[ .-])?(?:\([2-9]\d\d\) ?\d{3}[ .-]|[2-9]\d\d(?:-\d{3}-|\.\d{3}\.))\d{4}"
            r"|0[1-9]\d{1,3}(?:[ -]\d{3,4}[ -]\d{3,4}| \d{6,8})|0[1-9](?:[ .]\d\d){4}"
        ),
        _is_phone,
    ),
    _Finder(
        "phone",
        _labelled(
            r"(?:tele|cell)?phone|tel|mobile|fax|call me", r"\+?\(?\d(?:[ ()-]{0,2}\d){6,14}"
        ),
        lambda found, before: not re.match(r"\d{4}-\d\d-\d\d|\d\d-\d\d-\d{4}", found),
    ),
)


def remove_personal_data(text: str) -> Redacted:
    """Replace each find with `[REDACTED:kind]`, as `redact` does for secrets."""
    kinds: dict[str, None] = {}
    for finder in _FINDERS:
        cleaned = _remove(finder, text)
        if cleaned != text:
            text, kinds[finder.kind] = cleaned, None
    return Redacted(text, tuple(kinds))


def _remove(finder: _Finder, text: str) -> str:
    pieces: list[str] = []
    copied = position = 0
    while match := finder.pattern.search(text, position):
        start, end = match.span("it")
        position = start + 1  # a true find may begin inside a false one
        if finder.confirms(match["it"], text[max(0, start - 40) : start]):
            pieces += text[copied:start], f"[REDACTED:{finder.kind}]"
            copied = position = end
    return "".join([*pieces, text[copied:]])
