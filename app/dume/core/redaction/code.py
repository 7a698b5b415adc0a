"""Secrets in source code that no plain assignment shows: defaults, setters and logins."""

from dume.core.redaction.assignments import OPERATOR
from dume.core.redaction.literals import Literal, string_at
from dume.core.redaction.mentions import Mention
from dume.core.redaction.names import secret_name
from dume.core.redaction.scanning import Pattern, Secret
from dume.core.redaction.values import looks_like_password
from dume.core.redaction.wrapping import value_start

STRING = r"""(?:"(?:[^"\\\n]|\\.){0,200}+"|'(?:[^'\\\n]|\\.){0,200}+')"""
ARGUMENT = (
    rf"""(?:{STRING}|[^,(){{"'\n]|\([^()\n]{{0,80}}+\)|\{{[^{{}}\n]{{0,200}}+\}}){{1,100}}+"""
)
_OR_ELSE = (
    r"""\s*+(?:\|\|=?|\?\?=?|\?:|or\b|\| ?(?:default|d)\b\(?|\{(?= ?["'])"""
    r"|\.(?:unwrap_or(?:_else)?|orElse|getOrElse|default|defaultValue)\((?:\|_?\|)?)\s*+"
)
_FALLBACK = Pattern(rf"""(?:["'][\])]{{1,2}})?{_OR_ELSE}""")
_SHELL_DEFAULT = Pattern(r"""(?::?[-=]|:(?![?+\d]))["']?([^}"'\n]{1,200}+)["']?\}""")
_NEXT_ARGUMENT = Pattern(r"""["']\s*+,\s*+""")
_DEFAULT_ARGUMENT = Pattern(
    rf"""(?:\s*+{ARGUMENT},){{0,6}}?\s*+(?i:default(?:_?value)?|fallback) ?[=:] ?"""
)
_CALLEE = Pattern(r"""(\w++)\(\s*+(?:&?\w++, ?)?["'][#\w:/]{0,40}?\Z""")
_TAKES_A_VALUE = Pattern(
    r"(?i)(?:get|set|put|add|with)_?(?:env\w*+|or_?\w++|default|property|string|item|attr"
    r"|(?:request)?header|config|value|option|param\w*+)?|\w*env\w*+|fetch|define|config|fill|type"
    r"|string(?:var)?|\w*environmentvariable|append"
)
_NO_DEFAULT = frozenset({"unset", "missing", "unknown", "empty"})
_TYPED_IN = Pattern(r"""["'\]]{1,3}\)\)?\s*+\.(?:fill|type|send_?[kK]eys|setValue)\(\s*+""")
_CALL = Pattern(r"(?:\.(?:equals|toBe)\(|\()\s*+")
_SETTER = Pattern(
    r"(?i)(?:.*\.)?(?:(?:set|with|check|verify|hash|make|change|update)_?\w+"
    r"|password|passphrase|api_?key|(?:client_?)secret|(?:access|auth)_?token)"
)
_LOOKUP = Pattern(r"""(?i)[\w.:$]*(?:env|environ\.get|fetch|config)\(\s*+["'][A-Z_\d]++["'], ?""")
_WRAPPER = Pattern(
    r"(?:new )?(?:Secret\w*+|String(?:::from)?|Some|Field|str|bytes"
    r"|(?i:md5|sha\d*+|crypt)|\[\]byte)\("
)
_OPEN_CALL = Pattern(r"[\w.]{1,60}+\(")
_OPERAND = Pattern(rf"""(?:[\w.$:]|[(\[]{STRING}[)\]]){{1,100}}+{_OR_ELSE}""")
_SHELL_VARIABLE = Pattern(r"""["']?\$\{[\w.]++""")


def default_value(text: str, mention: Mention) -> Secret | None:
    """What stands in for a secret that the environment does not give."""
    if text.endswith("${", 0, mention.start):
        return _shell_default(text, mention, mention.end)
    fallback = _FALLBACK.match(text, mention.end)
    if fallback and not _is_prose(mention, fallback[0]):
        return _string(text, mention, fallback.end())
    assignment = OPERATOR.match(text, mention.end)
    if assignment is None:
        return None
    start = value_start(text, mention, assignment)
    if variable := _SHELL_VARIABLE.match(text, start):
        return _shell_default(text, mention, variable.end())
    for pattern in (_LOOKUP, _WRAPPER, _OPERAND):
        found = pattern.match(text, start, start + 400)
        if found and (secret := _string(text, mention, found.end())):
            return secret
    call = _OPEN_CALL.match(text, start)
    return _named_default(text, mention, call.end()) if call else None


def _is_prose(mention: Mention, operator: str) -> bool:
    """As in: a password or "none"."""
    return operator.strip() in ("or", "{") and mention.name.replace(" ", "").isalpha()


def _shell_default(text: str, mention: Mention, position: int) -> Secret | None:
    found = _SHELL_DEFAULT.match(text, position)
    if found and mention.holds(Literal(found[1], *found.span(1), is_quoted=True)):
        return Secret(*found.span(1), mention.secret.kind)
    return None


def _named_default(text: str, mention: Mention, position: int) -> Secret | None:
    default = _DEFAULT_ARGUMENT.match(text, position, position + 400)
    return _string(text, mention, default.end()) if default else None


def argument(text: str, mention: Mention) -> Secret | None:
    """`define("DB_PASSWORD", "x")`, `setPassword("x")`, and what a test types into a form."""
    if typed := _TYPED_IN.match(text, mention.end):
        return _string(text, mention, typed.end())
    if call := _CALL.match(text, mention.end):
        is_setter = call[0].startswith(".") or _SETTER.fullmatch(mention.name)
        secret = _string(text, mention, call.end()) if is_setter else None
        return secret if secret and text.startswith((")", "."), secret.end + 1) else None
    comma = _NEXT_ARGUMENT.match(text, mention.end)
    if comma is None:
        return None
    secret = _string(text, mention, comma.end())
    callee = _CALLEE.before(text, mention.start)
    if secret is None:
        return _named_default(text, mention, comma.end()) if callee else None
    value = text[secret.start : secret.end]
    if callee and _TAKES_A_VALUE.fullmatch(callee[1]) and not value.startswith("-"):
        return None if value in _NO_DEFAULT else secret
    is_first = text[max(0, mention.start - 2) : mention.start - 1] in ("(", "[", "{")
    is_pair = is_first and text.startswith((")", "]", "}"), secret.end + 1)
    if is_pair and looks_like_password(value) and secret_name(value[:64]) is None:
        return secret
    return _named_default(text, mention, comma.end()) if callee else None


def _string(text: str, mention: Mention, position: int) -> Secret | None:
    literal = string_at(text, position)
    if literal and mention.holds(literal):
        return literal.secret(text, mention.secret.kind)
    return None
