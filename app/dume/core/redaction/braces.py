"""Reads mappings in braces, as JSON, YAML's flow style, Python and JavaScript write them.

Any text may stand around one, so reading starts at a known place within it and goes outwards.
"""

from collections.abc import Iterator
from typing import NamedTuple

from dume.core.redaction.scanning import Pattern
from dume.core.redaction.values import NAMES_A_SECRET, looks_like_password, looks_random

Span = tuple[int, int]

# No escaped quote opens a string, or each of a row of them would be read to the line's end.
_STRING = (
    r'''(?<![\w'\\])(?P<prefix>[bfru]{0,2})(?:"""((?:[^"]++|"(?!""))*+)"""'''
    r"""|'''((?:[^']++|'(?!''))*+)'''|"((?:[^"\\\n]++|\\.)*+)"|'((?:[^'\\\n]++|\\.|'')*+)'"""
    r"|`([^`]*+)`)"
)
_COMMENT = r"(?<!\S)(?:#|//)[^\n]*+|/\*[^*]{0,400}+\*/"
_CUT_OFF = r"\n(?:```|---|\r?\n(?=[^\s})]))"
_TOKEN = Pattern(
    rf"(?P<cut>{_CUT_OFF})|{_COMMENT}|{_STRING}|[{{}}()\[\]]"
    r"|(?P<operator>:|(?<![=!<>])=>?(?!=))|\w++"
)
_REVERSED_TOKEN = Pattern(
    r"(?P<cut>(?:```|---|(?<=[^\s})])\n\r?)\n)"
    r"""|(?P<quote>["'])(?!\\)(?:[^"'\n]++|(?!(?P=quote))["']|["'](?=\\))*+(?P=quote)|[{}()]"""
)
_GAP = Pattern(rf"(?:\s++|{_COMMENT})*+")
_QUOTED = Pattern(
    rf"(?:!!\w++ |(?=[\w.]{{0,40}}(?:64|btoa|Buffer\.from|[Ee]ncode))[\w.]++\(\s*+|\(\s*+){{0,3}}+"
    rf"{_STRING}"
)
_PLAIN = Pattern(r"(?:\$\{[^{}\n]*+\}|\{\{[^{}\n]*+\}\}|[^\s,{}]|[ \t]++(?=[^\s,}#]))++")
_WORD = Pattern(r"""[^\s,{}()\[\]"'`]++""")
_ENTRY_END = Pattern(r"\s*+[,}]")


class Opening(NamedTuple):
    end: int
    is_shown: bool  # or only some of the mapping's lines were pasted


class Values(NamedTuple):
    spans: list[Span]
    end: int  # of the mapping


def opening_before(text: str, earliest: int, place: int, brackets: str) -> Opening:
    """Of the mapping that is open at `place`. Only these `brackets` are counted."""
    depth = 0
    for token in _REVERSED_TOKEN.finditer(text[earliest:place][::-1]):
        depth += _step(token[0], brackets)
        if depth > 0 or token["cut"]:
            return Opening(place - token.start(), is_shown=depth > 0)
    return Opening(earliest if depth == 0 else place, is_shown=False)


def own_words(text: str, start: int, latest: int, brackets: str) -> Iterator[int]:
    """Where each word or string begins, of the mapping that is open at `start` and no inner one."""
    depth = 0
    for token in _TOKEN.finditer(text, start, latest):
        depth += _step(token[0], brackets)
        if depth < 0 or token["cut"]:
            return
        if depth == 0:
            yield token.start()


def values_from(text: str, position: int, latest: int, *, is_code: bool) -> Values:
    """Those that are written out, in the mapping that is open at `position`."""
    spans: list[Span] = []
    depth = 0
    while depth >= 0 and (token := _TOKEN.search(text, position, latest)) and not token["cut"]:
        position = token.end()
        depth += _step(token[0], "{}()[]")
        if depth == 0 and token["operator"]:
            found, position = _value(text, position, latest, is_code=is_code)
            spans += found
    return Values(spans, position)


def _step(token: str, brackets: str) -> int:
    if len(token) > 1 or token not in brackets:
        return 0
    return 1 if token in "{([" else -1


def _value(text: str, position: int, latest: int, *, is_code: bool) -> Values:
    """What holds brackets is left to be read again, so that they are counted."""
    start = next(_GAP.finditer(text, position, latest)).end()
    if quoted := _QUOTED.match(text, start, latest):
        first, last = quoted.span(quoted.lastindex or 0)
        is_filled_in = "f" in quoted["prefix"] or text[last] == "`"
        is_template = is_filled_in and "{" in text[first:last]
        return Values([] if is_template else [(first, last)], start)
    bare = (_WORD if is_code else _PLAIN).match(text, start, latest)
    if bare is None:
        return Values([], start)
    if bare[0].startswith('\\"'):  # within a string, which is read again without its escapes
        return Values([], bare.end())
    if is_code and (_is_variable(bare[0]) or not _ENTRY_END.match(text, bare.end())):
        return Values([], bare.end())
    return Values([bare.span()], bare.end())


def _is_variable(word: str) -> bool:
    """YAML with some quotes looks like code, and only the word itself tells them apart."""
    if word.isidentifier() and (NAMES_A_SECRET.search(word) or "64" in word):
        return not looks_random(word)
    return not (looks_like_password(word) or looks_random(word) or word.endswith("="))
