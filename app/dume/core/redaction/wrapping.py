"""A value that a formatter has moved to the line after its name, or has split over several."""

import re
from collections.abc import Iterator

from dume.core.redaction.literals import Literal, string_at
from dume.core.redaction.mentions import Mention
from dume.core.redaction.scanning import Pattern, Secret, line_start

_BREAK = Pattern(
    r"(?P<joint>[(\\]?)[ \t]*+(?:(?:#|//)[^\n]{0,200}+)?\r?\n(?P<indent>[ \t]{0,200}+)"
)
_MARGIN = Pattern(r"[ \t]*+")
# The string is the next setting's name, a template, or the first of a tuple.
_IS_NO_VALUE = Pattern(r"""["'`](?:[ \t]*+[:=%]|\.(?:format|join)\()""")
_NEXT_ITEM = Pattern(r"""["'`],\s*+["']""")
_NEXT_PART = Pattern(r"""["'](?: ?[+\\])?[ \t]*+\r?\n[ \t]{1,200}+(?:\+ )?""")
_MOST_PARTS = 100


def value_start(text: str, mention: Mention, operator: re.Match[str]) -> int:
    """Straight after the operator, unless the statement goes on in the next line."""
    wrap = _BREAK.match(text, operator.end())
    if wrap is None:
        return operator.end()
    if wrap["joint"]:
        return wrap.end()
    before = text[line_start(text, mention.start) : mention.start]
    # After other words, a colon opens a block, as in `class Secret:`.
    if operator["operator"].strip() == ":" and before.strip(" \t\"'"):
        return operator.end()
    margin = next(_MARGIN.finditer(before)).end()
    return wrap.end() if len(wrap["indent"]) > margin else operator.end()


def wrapped_string(text: str, mention: Mention, operator: re.Match[str]) -> Literal | None:
    start = value_start(text, mention, operator)
    literal = string_at(text, start) if start > operator.end() else None
    if literal is None or _IS_NO_VALUE.match(text, literal.end):
        return None
    if text.startswith("(", operator.end()) and _NEXT_ITEM.match(text, literal.end):
        return None
    return literal


def further_parts(text: str, secret: Secret) -> Iterator[Secret]:
    """The strings that are joined to a secret which opens its line."""
    if text[line_start(text, secret.start) : secret.start].strip() not in ('"', "'", 'b"', "b'"):
        return
    end = secret.end
    for _ in range(_MOST_PARTS):
        joint = _NEXT_PART.match(text, end)
        part = string_at(text, joint.end()) if joint else None
        if part is None or not part.value or _IS_NO_VALUE.match(text, part.end):
            return
        yield part.secret(text, secret.kind)
        end = part.end
