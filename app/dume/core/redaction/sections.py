"""A field that is called only `Key`, whose section says that it is a secret one."""

from collections.abc import Iterator, Sequence

from dume.core.redaction.literals import Literal, literal_at
from dume.core.redaction.mentions import Mention
from dume.core.redaction.names import OWNER, PASSWORD
from dume.core.redaction.scanning import Cue, Pattern, Secret, any_of
from dume.core.redaction.values import (
    EXPRESSION,
    could_be_password,
    is_technical,
    looks_like_password,
)

_OPERATOR = r"""["'*]{0,2}+ ?[:=]\**+ ?"""
_VALUE = r"""(?:["'][^\n"']{6}|[^\s(),.]{6})"""
CUES = (Cue("key", followed_by=rf"(?<![\w.-]key){_OPERATOR}{_VALUE}"),)
_KEY = Pattern(rf"(?i)key{_OPERATOR}")
_REACH = 300


def _section_of(owner: str) -> str:
    """A regular expression from a section's name to one of its own fields."""
    name = rf"""{owner}[_-]?(?:settings|options|config|bearer|auth|token)?["']?"""
    return (
        rf"(?im)(?:{name}\s*+[:=]\s*+\{{[^{{}}]*+"  # braces
        rf"|{name}\]\r?\n(?:[^\[\n][^\n]*+\n)*+"  # INI and TOML
        rf"|^([ \t]*+){name}:\r?\n(?:\1[ \t][^\n]*+\n)*+\1[ \t]++"  # YAML
        rf"|{name}:)\Z"  # a path, such as `Jwt:Key`
    )


_SIGNING = "jwt hmac signing encryption"
_IN_SIGNING = Pattern(_section_of(any_of(_SIGNING)), hints=_SIGNING.split())
_IN_SERVICE = Pattern(_section_of(rf"\b{OWNER}"))
_NETWORK = "wifi wi-fi wlan ssid"
_AFTER_NETWORK = Pattern(
    rf"(?i)\b{any_of(_NETWORK)}(?:\b(?:[^\n]*+\n\s*+){{1,3}}[-* ]*+|: [^\n]*[,;/|] )\Z",
    hints=_NETWORK.split(),
)
_GENERATED = Pattern(r"(?=.*[a-z])(?=.*[A-Z])(?=.*\d)[^\s/._-]{10,}+|[\da-f]{32}")
_NAME_OF_ONE = Pattern(
    r"[a-z]++(?:_[a-z]++)++|(?:[a-z]++-)++(?:key|secret)|[a-z]++(?:Key|Secret)|alias/.*"
)


def section_keys(text: str, places: Sequence[int]) -> Iterator[Secret]:
    for place in places:
        key = _KEY.match(text, place)
        literal = key and literal_at(text, key.end())
        if not literal:
            continue
        kind = _kind(text, place, literal.value)
        if kind and _is_key(text, literal):
            yield literal.secret(text, kind)


def _kind(text: str, place: int, value: str) -> str | None:
    if _IN_SIGNING.before(text, place, _REACH):
        return "api_key"
    if _AFTER_NETWORK.before(text, place, _REACH):
        return "password"
    # A service's `key` may also name a file or a record.
    if _GENERATED.fullmatch(value) and _IN_SERVICE.before(text, place, _REACH):
        return "api_key"
    return None


def _is_key(text: str, literal: Literal) -> bool:
    """Not the name of one, nor its file, nor a variable."""
    value = literal.value
    if not Mention("", 0, 0, PASSWORD).holds(literal) or is_technical(value):
        return False
    if looks_like_password(value):
        return True
    if _NAME_OF_ONE.fullmatch(value) or EXPRESSION.match(value):
        return False
    return could_be_password(value) and (literal.is_quoted or literal.ends_line(text))
