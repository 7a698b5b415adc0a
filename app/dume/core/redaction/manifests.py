"""Secrets whose name and value are two fields, or that only their document marks as secret."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from dume.core.redaction.literals import Literal, literal_at, string_at
from dume.core.redaction.mentions import Mention
from dume.core.redaction.scanning import Cue, Pattern, Secret, line_start
from dume.core.redaction.values import EXPRESSION, is_blank, looks_like_password

_Q = r"""(?:\\?["'])?"""
_REACH = 400
_NAME_FIELD = Pattern(
    rf"(?i)(?:(?:(?<![a-z])(?:parameter|option)?_?(?:name|key)|<input [^<>]*\b(?:type|id)){_Q}"
    rf"[ \t]*+(?:[:=]>?|>)[ \t]*+|--name |\bvariable ){_Q}(?:[\w/:.]*[/:])?\Z",
    hints=("name", "key", "<input", "variable"),
)
_MAY_BE_PAIRED = Pattern(r"""[\\"'<\r\n}]|, ?\w*+ ?[:=]| (?:[{#]|--)| *+(?:[\r\n}]|\Z)""")
_VALUE_FIELD = (
    rf"(?<![\w.-])(?i:(?:parameter|default|current)?_?value|default){_Q}[ \t]*+(?:=>|[:=])[ \t]*+"
    r"|--value[ =]"
)
_VALUE_OR_END = Pattern(
    rf"""(?P<value>{_VALUE_FIELD})|[}}<>]|\n[ \t]*+(?:-|\r?\n(?![ \t]))"""
    rf"|(?<![\w.-])(?i:name|key){_Q} ?[:=]"
    r'|"(?:[^"\n]* [^"\n]*)"(?<!value=")(?=[,\r\n])'
)
_VALUE_FIRST = Pattern(
    rf"(?:{_VALUE_FIELD})(?=(?:\"[^\"\n]*+\"|'[^'\n]*+'|[^\s,]++),?\s++{_Q}(?i:name|key)\W++[\w.-]*\Z)"
)
_OPENS_FIELDS = Pattern(rf"{_Q}[ \t]*+(?:[:=][ \t]*+\{{|:[ \t]*+(?=\r?\n))")
_INDENT = Pattern(r"[ \t]*+(?:- ++)?")
_CONTENT = r"\s*+(?:<!\[CDATA\[(?P<data>[^\n]{1,400}?)\]\]>|(?P<plain>[^<>\n]{1,4000}+))\s*+</"
_ELEMENT = Pattern(rf"(?: [^<>\n]{{0,300}}+)?(?<!/)>(?:\s*+<(?i:value)>)?{_CONTENT}")
_NEXT_CELL = Pattern(rf":?(?:</\w++>)?</t[dh]>\s*+<td\b[^<>\n]{{0,100}}+>(?:<code>)?{_CONTENT}")
_OPENS_TAG = Pattern(r"<(?:\w++:)?\Z")
_KEYED_ELEMENT = Pattern(
    rf"""(?:["'][^<>\n]{{0,200}}+(?<!/)>|</[\w-]++>)(?:\s*+<(?i:(?:\w++-)?value|string)\b[^<>\n]{{0,100}}+>)?"""
    rf"{_CONTENT}"
)


def element(text: str, mention: Mention) -> Secret | None:
    """`<password>x</password>`"""
    if cell := _content(text, mention, _NEXT_CELL):
        return cell if looks_like_password(text[cell.start : cell.end]) else None
    if not _OPENS_TAG.before(text, mention.start, 20):
        return None
    secret = _content(text, mention, _ELEMENT)
    if secret and mention.name in text[secret.end : secret.end + 200]:
        return secret
    return None


def _content(text: str, mention: Mention, pattern: Pattern) -> Secret | None:
    found = pattern.match(text, mention.end)
    if found is None:
        return None
    group = found.lastgroup or 0
    value = found[group].rstrip()
    literal = Literal(value, found.start(group), found.start(group) + len(value), is_quoted=True)
    return literal.secret(text, mention.secret.kind) if mention.holds(literal) else None


def paired_value(text: str, mention: Mention) -> Secret | None:
    """`name: DB_PASSWORD` beside `value: x`, or a `default` under the name, in any notation."""
    if opening := _OPENS_FIELDS.match(text, mention.end):
        is_yaml = not opening[0].endswith("{")
        return _value_after(text, mention, opening.end(), is_nested=is_yaml)
    if not _MAY_BE_PAIRED.match(text, mention.end) or not _NAME_FIELD.before(text, mention.start):
        return None
    secret = _content(text, mention, _KEYED_ELEMENT) or _value_after(text, mention, mention.end)
    if secret:
        return secret
    earlier = _VALUE_FIRST.before(text, mention.start, 200)
    return _value(text, mention, earlier.end()) if earlier else None


def _value_after(
    text: str, mention: Mention, position: int, *, is_nested: bool = False
) -> Secret | None:
    for found in _VALUE_OR_END.finditer(text, position, position + _REACH):
        if found[0].startswith('"'):  # a description, whose words mean nothing here
            continue
        if not found["value"]:
            return None
        if text.find("\n", position, found.start()) >= 0:
            deeper = _indent(text, found.start()) - _indent(text, mention.start)
            if deeper < is_nested or not _opens_line(text, found.start()):
                return None
        return _value(text, mention, found.end())
    return None


def _indent(text: str, position: int) -> int:
    return len(next(_INDENT.finditer(text, line_start(text, position)))[0])


def _opens_line(text: str, position: int) -> bool:
    return not text[line_start(text, position) : position].strip(" \t\"'\\")


def _value(text: str, mention: Mention, position: int) -> Secret | None:
    literal = literal_at(text, position)
    if literal is None or not mention.holds(literal):
        return None
    if not literal.is_quoted:
        is_code = text.endswith(("= ", "=> "), 0, position) or EXPRESSION.match(literal.value)
        if is_code or literal.value.startswith("!") or literal.value == mention.name:
            return None
    return literal.secret(text, mention.secret.kind)


SENSITIVE_CUES = (Cue('ble "', after="varia"),)
_STRING_OR_CHARACTER = r'"(?:[^"\\\n]++|\\.)*+"|[^{}]'
_VARIABLE = Pattern(rf"[^{{\n]*+\{{(?:{_STRING_OR_CHARACTER}|\{{(?:{_STRING_OR_CHARACTER})*+\}})*+")
_SENSITIVE = Pattern(r"sensitive *+= *+true")
_DEFAULT = Pattern(r"\n[ \t]*+default[ \t]*+=[ \t]*+")


def sensitive_defaults(text: str, places: Sequence[int]) -> Iterator[Secret]:
    """Of Terraform's variables."""
    for place, latest in pairwise([*places, len(text)]):
        block = _VARIABLE.match(text, place, latest)
        if block is None or not _SENSITIVE.search(block[0]):
            continue
        default = _DEFAULT.search(text, place, block.end())
        literal = default and string_at(text, default.end())
        if literal and not is_blank(literal.value):
            yield literal.secret(text, "secret")
