"""Secrets in the ways to reach a server: URLs, DSNs, `.pgpass`, and statements that log in."""

from collections.abc import Iterator, Sequence

from dume.core.redaction.literals import literal_at
from dume.core.redaction.scanning import Cue, Pattern, Secret, line_start
from dume.core.redaction.values import (
    could_be_password,
    is_blank,
    is_placeholder,
    looks_like_password,
    looks_random,
)

URL_CUES = (
    Cue("://", followed_by=r"""[^\s/"'<>@]*+@|hooks\.slack|discord"""),
    Cue("://", followed_by=r"[\w.-]*+:[a-z\d+/=]{8,200}+@"),
    Cue("g=", after="si", followed_by=r"(?<=[?&;]sig=)"),
    Cue("gnature=", after="si", followed_by=r"(?<=[?&;-]signature=)"),
)
_URL_PASSWORD = Pattern(r"""://(?:\[REDACTED:\w++\]|[^\s:/"'<>\[])*+:([^\s/"'<>]+)@(?=[\w\[$<{])""")
# A generated one, whose slash nobody escaped. Digits before a slash are a port.
_URL_BASE64 = Pattern(r"://[\w.-]*+:(?!(?:\d*+|(?i:port))/)([A-Za-z\d+/=]{8,200}+)@(?=\w)")
_EXAMPLE = Pattern(
    r"(?i)://user(?:name)?:(?:pass(?:word)?|pwd|token)@|://\w*+:(?-i:TOKEN|PASSWORD)@"
)
_URL_TOKEN = Pattern(r"://([\w-]{20,}+)@")
_WEBHOOK = Pattern(
    r"(?ai)://(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]{24,}+)"
)
_SIGNATURE = Pattern(r"(?a)\w++=([\w%+/=-]{16,}+)")


def url_secrets(text: str, places: Sequence[int]) -> Iterator[Secret]:
    for place in places:
        if found := _URL_PASSWORD.match(text, place):
            if not is_placeholder(found[1]) and not _EXAMPLE.fullmatch(found[0]):
                yield Secret(*found.span(1), "password")
        elif found := _URL_BASE64.match(text, place):
            if looks_like_password(found[1]):
                yield Secret(*found.span(1), "password")
        elif found := _WEBHOOK.match(text, place):
            yield Secret(*found.span(1), "webhook")
        elif found := _URL_TOKEN.match(text, place):
            if looks_random(found[1]) and text.endswith(("http", "https"), 0, place):
                yield Secret(*found.span(1), "token")
        else:
            found = _SIGNATURE.match(text, place, place + 2000)
            if found and not is_placeholder(found[1]):
                yield Secret(*found.span(1), "signature")


DSN_CUES = (
    Cue(":", followed_by=r"[^\s:/@][^\s:/@]{2,63}+@[\w(]"),
    Cue("plus", after="sql"),
    Cue("pdp", followed_by="(?:(?<=expdp)|(?<=impdp))"),
    Cue("hin:", after="oracle:t"),
)
_DSN = Pattern(
    r""":([^\s:/"'`]{3,64})@(?:(?P<go>tcp|unix)\(|[a-z\d-]++(?:\.[a-z\d-]++)++|[\w-]++:\d)"""
)
_USER_BEFORE = Pattern(r"""(?:^|[\s"'`=(])(?!mailto:|sips?:|xmpp:|acct:|npm:)[A-Za-z][\w.-]*+:\Z""")
_ORACLE = Pattern(
    r"""(?i)(?:hin:|(?:plus|pdp)(?: -\w++)* )\w++/"?([^\s"'`/]{1,64}(?=@)|[^\s"'`/]{1,64}+)"""
)


def dsn_secrets(text: str, places: Sequence[int]) -> Iterator[Secret]:
    """A login with no scheme before it: `ana:x@tcp(db)`, or Oracle's `ana/x@db`."""
    for place in places:
        if found := _ORACLE.match(text, place, place + 200):
            if could_be_password(found[1]) and found[1].lower() != "password":
                yield Secret(*found.span(1), "password")
            continue
        found = _DSN.match(text, place)
        if not (found and _USER_BEFORE.before(text, place + 1)):
            continue
        if looks_like_password(found[1]) or (found["go"] and not is_blank(found[1])):
            yield Secret(*found.span(1), "password")


PGPASS_CUES = (Cue(":", followed_by=r"[\d*]\d{0,4}+(?<![\s:]\d):[\w*.-]++:[\w*.@-]++:\S"),)
_PGPASS = Pattern(
    r""":(?:\d{4,5}+|\*):(?:\*|(?:\d++\.)?[A-Za-z_][\w.-]*+):(?:\*|[A-Za-z_][\w.@-]*+):"""
    r"""([^\s"'`]{1,200}+)(?=["'`]|[ \t]*+(?:[\r\n>]|\Z))"""
)
_HOST_BEFORE = Pattern(r"""(?:^|[\s"'`])(?:\*|[\w.-]++)\Z""")
_IPV6_TAIL = Pattern(r"(?i)[0-9a-f:*]++(?:[/%\]].*)?")


def pgpass_lines(text: str, places: Sequence[int]) -> Iterator[Secret]:
    for place in places:
        found = _PGPASS.match(text, place)
        if not found or not _HOST_BEFORE.before(text, place) or _IPV6_TAIL.fullmatch(found[0]):
            continue
        if not is_blank(found[1]) and found[1] != "password":
            yield Secret(*found.span(1), "password")


STATEMENT_CUES = (
    Cue("uth ", after="a", followed_by=r"(?<![a-z]auth )\S++(?: \S++)?[ \t]*+(?:[\r\n]|\Z)"),
    Cue("gin ", after="vault lo"),
)
_REDIS_PROMPT = Pattern(r"(?:.*\d\]?> |.*redis-cli .*)(?i:a)|A")
_REDIS_AUTH = Pattern(r"(?i)uth (?:\S++ (?=\S))?")
_MECHANISM = Pattern(r"[A-Z\d-]++")


def statement_secrets(text: str, places: Sequence[int]) -> Iterator[Secret]:
    """Redis's `AUTH x` and `vault login x`."""
    for place in places:
        if auth := _REDIS_AUTH.match(text, place, place + 200):
            literal = literal_at(text, auth.end())
            if not literal or not _REDIS_PROMPT.fullmatch(text, line_start(text, place), place):
                continue
            if could_be_password(literal.value) and not _MECHANISM.fullmatch(literal.value):
                yield literal.secret(text, "password")
        elif (literal := literal_at(text, place + len("gin "))) and looks_random(literal.value):
            yield literal.secret(text, "token")
