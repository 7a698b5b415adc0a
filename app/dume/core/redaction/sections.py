"""A field that is called only `Key`, whose section says that it is a secret one."""

from collections.abc import Iterator, Sequence

from dume.core.redaction.literals import Literal, literal_at
from dume.core.redaction.mentions import Mention
from dume.core.redaction.names import PASSWORD
from dume.core.redaction.scanning import Cue, Pattern, Secret, any_of
from dume.core.redaction.values import (
    EXPRESSION,
    could_be_password,
    is_technical,
    looks_like_password,
)

_OPERATOR = r"""["'*]{0,2}+ ?[:=]\**+ ?"""
CUES = (
    Cue("key", followed_by=rf"""(?<![\w.-]key){_OPERATOR}(?:["'][^\n"']{{6}}|[^\s(),.]{{6}})"""),
)
_KEY = Pattern(rf"(?i)key{_OPERATOR}")

_SIGNING = "jwt hmac signing encryption"
_NETWORK = "wifi wi-fi wlan ssid"
_SECTION = rf"""{any_of(_SIGNING)}[_-]?(?:settings|options|config|bearer|auth|token)?["']?"""
_IN_SECTION = Pattern(
    rf"(?i){_SECTION}(?:"
    r"\s*+[:=]\s*+\{[^{}]*+"  # in braces
    r"|\]\r?\n(?:[^\[\n][^\n]*+\n)*+"  # in INI or TOML
    r"""|:["']?"""  # in a path such as `Jwt:Key`
    r")\Z",
    hints=_SIGNING.split(),
)
_IN_YAML_SECTION = Pattern(
    rf"(?im)^([ \t]*+)[\w-]*?{_SECTION}:\r?\n(?:\1[ \t][^\n]*+\n)*+\1[ \t]++\Z",
    hints=_SIGNING.split(),
)
_AFTER_NETWORK = Pattern(
    rf"(?i)\b{any_of(_NETWORK)}\b(?:[^\n]*+\n\s*+){{1,3}}[-* ]*+\Z"
    rf"|\b{any_of(_NETWORK)}: [^\n]*[,;/|] \Z",
    hints=_NETWORK.split(),
)
_NAME_OF_ONE = Pattern(r"(?:[a-z]++[_/-])++(?:key|secret)|[a-z]++(?:Key|Secret)|alias/.*")
_REACH = 300


def section_keys(text: str, places: Sequence[int]) -> Iterator[Secret]:
    for place in places:
        key = _KEY.match(text, place)
        literal = key and literal_at(text, key.end())
        if not literal:
            continue
        if _is_for_signing(text, place):
            kind = "api_key"
        elif _AFTER_NETWORK.before(text, place, _REACH):
            kind = "password"
        else:
            continue
        if _is_key(text, literal):
            yield literal.secret(text, kind)


def _is_for_signing(text: str, place: int) -> bool:
    if _IN_SECTION.before(text, place, _REACH):
        return True
    return _IN_YAML_SECTION.before(text, place, _REACH) is not None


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
