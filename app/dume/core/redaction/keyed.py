"""Whole values that stand under a secret's name.

In code, `password = word` names a variable, so `redact` leaves it. In a configuration file or a
table it is the password. This works on the text, so it also covers files that do not parse.
"""

import re
from collections.abc import Iterator

from dume.core.redaction import Redacted, redact_value
from dume.core.redaction.labels import repeats_name
from dume.core.redaction.names import secret_name
from dume.core.redaction.scanning import Pattern, Secret
from dume.core.redaction.values import is_blank

FORMS = ("json", "jsonl", "yaml", "toml", "ini")

_LONGEST_KEY = 64
_HINT = r"(?i:pass|pw|psk|secret|token|key|credential|senha|contrase|kennw|wachtw|heslo|[^\0-~])"
_KEY = rf"(?=[\w .-]{{0,{_LONGEST_KEY}}}?{_HINT})(?P<key>[\w .-]{{1,{_LONGEST_KEY}}}+)"
_JSON_KEY = Pattern(rf'"{_KEY}"\s*+:\s*+')
_LINE_KEY = Pattern(
    rf"""(?m)(?:^(?P<margin>[ \t]*+(?:- ++)?+)|[{{,] *+)["']?{_KEY}["']?[ \t]*+[:=][ \t]*+"""
)
_INLINE_VALUE = Pattern(r"[^\s,{}\[\]*$!](?:[^\s,}]| ++(?=[^\s,}#]))*+")
_STRING = (
    r'''"""((?s:.*?))"""|\'\'\'((?s:.*?))\'\'\'|"((?:[^"\\\n]++|\\.)*+)"|'((?:[^'\n]++|'')*+)\''''
)
_STRINGS = Pattern(_STRING)
_QUOTED = Pattern(rf"(?>{_STRING})|\[(?:[\s,]++|{_STRING})*+\]")
_NUMBER = Pattern(r"-?\d[\d.eE+-]*+")
_YAML_LEAD = Pattern(r"(?:(?:&|!!)[^\s,{}]++[ \t]*+)*+(?P<block>[|>][-+\d]{0,2}+(?=\s))?")
_YAML_NOT_A_SCALAR = Pattern(
    r"""[*{]|![A-Za-z]++\s|(?:#.*+)?\n(?:\s|#.*+)*+(?:- ++)?["']?[\w.$<-]++["']?:\s"""
)
_NEXT_LINE = Pattern(r"\n(?:[ \t]*+\n)*+([ \t]*+)(- )?.*")
_LINE = Pattern(r".*")
_COMMENT = Pattern(r"(?:^|[ \t])#")


def is_secret_name(key: str) -> bool:
    return len(key) <= _LONGEST_KEY and secret_name(_singular(key)) is not None


def marker_for(key: str, value: str) -> Redacted | None:
    """What replaces the value, if its key makes it a secret."""
    if not is_secret_name(key) or is_blank(value) or repeats_name(key.strip(), value):
        return None
    redacted = redact_value(_singular(key), value)
    return redacted if redacted.kinds else None


def _singular(key: str) -> str:
    """`secrets` and `credentials` list names of secrets more often than secrets."""
    key = key.strip(" :*")
    return key[:-1] if key.lower().endswith(("keys", "tokens", "passwords")) else key


def keyed_secrets(text: str, form: str) -> Iterator[Secret]:
    for key, start, end in keyed_values(text, form):
        if marker := marker_for(key, text[start:end]):
            yield Secret(start, end, marker.kinds[0])


def keyed_values(text: str, form: str) -> Iterator[tuple[str, int, int]]:
    """The key, start and end of each value under a secret's name, in order."""
    keys = _JSON_KEY if form in ("json", "jsonl") else _LINE_KEY
    position = 0
    while found := keys.search(text, position):
        position = found.end()
        if is_secret_name(found["key"]):
            for start, position in _spans(text, found, form):
                yield found["key"], start, position


def _spans(text: str, key: re.Match[str], form: str) -> Iterator[tuple[int, int]]:
    lead = _YAML_LEAD.match(text, key.end()) if form == "yaml" else None
    start = (lead or key).end()
    if quoted := _QUOTED.match(text, start):
        for string in _STRINGS.finditer(text, start, quoted.end()):
            yield string.span(string.lastindex or 0)
    elif form == "yaml" and key["margin"] is None:
        if inline := _INLINE_VALUE.match(text, start):
            yield inline.span()
    elif form in ("yaml", "ini") and key["margin"] is not None:
        if not (lead and not lead["block"] and _YAML_NOT_A_SCALAR.match(text, start)):
            yield _bare(text, start, len(key["margin"]), is_yaml=form == "yaml")
    elif number := _NUMBER.match(text, start):
        yield number.span()


def _bare(text: str, start: int, margin: int, *, is_yaml: bool) -> tuple[int, int]:
    """The rest of the line, and the lines that hang under it."""
    end = first_end = next(_LINE.finditer(text, start)).end()
    while line := _NEXT_LINE.match(text, end):
        is_item = is_yaml and line[2] and len(line[1]) == margin
        if not (len(line[1]) > margin or is_item):
            break
        end = line.end()
    if is_yaml and (comment := _COMMENT.search(text[start:first_end])):
        if comment.start() > 0:
            end = start + comment.start()
        else:
            start = first_end
    value = text[start:end]
    start += len(value) - len(value.lstrip())
    return start, start + len(value.strip())
