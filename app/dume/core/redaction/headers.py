"""Secrets in HTTP headers: the schemes of `Authorization`, and cookies."""

import base64
import binascii
from collections.abc import Iterator, Sequence

from dume.core.redaction.scanning import Cue, Pattern, Secret
from dume.core.redaction.values import is_blank, is_placeholder, looks_like_password, looks_random

SCHEME_CUES = (
    Cue("bearer", followed_by=r"(?<![a-z]bearer)[ \t]"),
    Cue("basic", followed_by=r"(?<![a-z]basic)[ \t]++[\w+/]{8}"),
    Cue("uthorization", after="a", followed_by=r"""\\?["']?\]? ?[:=,] ?\\?["']?[a-z-]++ """),
)
_SCHEME = Pattern(r"(?ai)(?:uthorization\W++)?([a-z-]++)[ \t]++([\w.~+/|:-]{8,}+=*+)")
_DIGIT = Pattern(r"\d")
_OTHER_SCHEMES = frozenset(
    {"token", "apikey", "api-key", "key", "bot", "ssws", "oauth", "splunk", "ntlm", "negotiate"}
)


def scheme_secrets(text: str, places: Sequence[int]) -> Iterator[Secret]:
    for place in places:
        header = _SCHEME.match(text, place)
        if header is None:
            continue
        scheme, value = header[1].lower(), header[2].rstrip(".:|")
        span = header.start(2), header.start(2) + len(value)
        if scheme == "basic":
            if _is_login(value, is_in_header=header.start(1) > place):
                yield Secret(*span, "basic_auth")
        elif scheme == "bearer":
            if _is_bearer(value, text[max(0, header.start(1) - 24) : header.start(1)].lower()):
                yield Secret(*span, "bearer_token")
        elif looks_random(value) or (scheme in _OTHER_SCHEMES and looks_like_password(value)):
            yield Secret(*span, "token")


def _is_login(value: str, *, is_in_header: bool) -> bool:
    """Some clients leave out the padding or use Latin-1, but a word in prose may look so too."""
    encoding = "utf-8"
    if is_in_header:
        value += "=" * (-len(value) % 4)
        encoding = "latin-1"
    try:
        login = base64.b64decode(value, validate=True).decode(encoding)
    except (binascii.Error, UnicodeDecodeError):
        return False
    return ":" in login and login.isprintable()


def _is_bearer(value: str, before: str) -> bool:
    if not value or is_placeholder(value):
        return False
    if _DIGIT.search(value):
        return len(value) >= 16 or "authorization" in before
    return len(value) >= 20 and not value.isupper() and (value.isalpha() or "auth" in before)


COOKIE_CUES = (
    Cue("kie", after="coo", followed_by=r"""s?\\?["']?\]?[ :=,]++\\?["']?[\w.%-]++="""),
    Cue("b ", after=" -", followed_by=r"""["']?[\w.%-]++="""),
)
_COOKIES_START = Pattern(r"""\w++\\?["']?\]?[ :=,]++\\?["']?""")
_COOKIE = Pattern(r"""([\w.%-]++)(?:=(?:"([^\s";]++)"|([^\s;"'`\\]*+)))?(; ?)?""")
_SESSION_NAME = Pattern(r"(?i)sess|sid\b|auth|token|jwt|[cx]srf|remember|login|secret")
_ATTRIBUTES = frozenset({"path", "domain", "expires", "max-age", "samesite"})


def cookie_secrets(text: str, places: Sequence[int]) -> Iterator[Secret]:
    """Those that may be a session's. `theme=dark` stays."""
    position = 0
    for place in places:
        start = _COOKIES_START.match(text, place) if place >= position else None
        if start is None:
            continue
        position = start.end()
        while cookie := _COOKIE.match(text, position):
            position = cookie.end()
            group = 2 if cookie[2] else 3
            if cookie[group] and _is_session(cookie[1], cookie[group]):
                yield Secret(*cookie.span(group), "session")
            if not cookie[4]:
                break


def _is_session(name: str, value: str) -> bool:
    if name.lower() in _ATTRIBUTES or is_blank(value) or value.startswith(("$", "{", "<")):
        return False
    if _SESSION_NAME.search(name):
        return len(value) >= 6 and (len(value) >= 16 or not value.isalpha())
    return looks_random(value)
