"""Finds code, block quotes and triple quotes in chat text, in one pass from left to right.

Whatever starts first wins: a backtick in a directive's value opens no code, and a directive in
code is not seen. Where the text is ambiguous, it counts as quoted.
"""

import re
from collections.abc import Callable
from typing import Literal, NamedTuple

# The names of the tags in which models reason.
REASONING = "think|thinking|thought|reasoning|reflection|analysis|scratchpad"

_LOOKALIKES = dict.fromkeys("\u00a0\u2007\u2009\u200b\u202f\u3000\ufeff", " ") | {
    "：": ":",
    "＝": "=",
    "！": "!",
    "＞": ">",
    "［": "[",
    "］": "]",
}
_MARGIN = r"[ \t]*+(?:(?:[-*+]|\d{1,3}[.)])[ \t]++)?"
# Every branch starts with a literal, which lets the regex engine skip ordinary text quickly.
_MARKUP = (
    rf"\n{_MARGIN}(?:(?P<fence>`{{3,}}+(?![^`\n]*+`)|~{{3,}}+)|(?P<quote>>[^\n]*+))"
    r"|`(?P<ticks>`*+)"
    r"""|"(?P<doubles>"")|'(?P<singles>'')"""
)
_SIGNS = ("`", ">", "＞", "~", '"""', "'''")
_MARKDOWNS = ("fence", "quote", "ticks", "doubles", "singles")
_FENCE_LINE = re.compile(r"\n[ \t]*+(`{3,}+|~{3,}+)([^`\n]*+)(?!`)")
_FENCE_INFO = re.compile(r"[\w+-]*+[ \t]*+\n")
_BARE = re.compile(r"[ \t]*+(?:\n|\Z)")
_PARAGRAPH_END = re.compile(r"\n[ \t]*+(?:\n|```[`]*+(?![^`\n]*+`)|~~~)|\Z")
_TICKS = re.compile(r"``*+")


class Span(NamedTuple):
    kind: Literal["quoted", "unclosed", "directive", "wrapper", "voice"]
    start: int
    end: int


def fold(text: str) -> str:
    """The text with plain spaces, punctuation and line ends, every character in its place."""
    if "\r" in text:
        text = text.replace("\r\n", " \n").replace("\r", "\n")
    if not text.isascii():
        for lookalike in _LOOKALIKES:
            if lookalike in text:
                text = text.replace(lookalike, _LOOKALIKES[lookalike])
    return text


def may_quote(text: str) -> bool:
    """Far quicker than a scan, and false for most messages."""
    return any(sign in text for sign in _SIGNS)


def markup_or(*branches: str) -> re.Pattern[str]:
    """The marks for `scan`: Markdown's, and the caller's own."""
    return re.compile("|".join((_MARKUP, *branches)))


def scan(
    text: str,
    marks: re.Pattern[str],
    claim: Callable[[re.Match[str]], Span | None],
    trim: Callable[[Span], Span] = lambda span: span,
) -> list[Span]:
    """The spans of folded text that starts with a newline, in order and never overlapping.

    `claim` reads the caller's own marks; `trim` may end a piece of code or a quote early.
    """
    markup = _Markup(text)
    spans: list[Span] = []
    position = 0
    while mark := marks.search(text, position):
        own = mark.lastgroup not in _MARKDOWNS
        span = claim(mark) if own else markup.read(mark)
        if span is None:
            position = mark.end()
            continue
        if span.kind == "quoted":
            span = trim(span)
        while spans and spans[-1].start >= span.start:
            spans.pop()
        spans.append(span)
        position = span.end
    return spans


class _Markup:
    def __init__(self, text: str) -> None:
        self._text = text
        self._first_fence: dict[str, int] = {}
        self._last_triple: dict[str, int] = {}
        self._paragraph_end = 0
        self._last_run: dict[int, int] = {}

    def read(self, mark: re.Match[str]) -> Span | None:
        if mark.lastgroup == "quote":
            return Span("quoted", mark.start() + 1, mark.end())
        if mark.lastgroup == "fence":
            return self._fence(mark["fence"], mark.start() + 1, mark.end())
        if mark.lastgroup != "ticks":
            return self._triple_quote(mark)
        if span := self._code_span(*mark.span()):
            return span
        if len(mark[0]) >= 3 and _FENCE_INFO.match(self._text, mark.end()):
            return self._fence(mark[0], *mark.span())
        return None

    def _triple_quote(self, opening: re.Match[str]) -> Span | None:
        """It runs to the last of its kind, since the quoted text may hold some too."""
        quotes = opening[0]
        if quotes not in self._last_triple:
            self._last_triple[quotes] = self._text.rfind(quotes)
        closing = self._last_triple[quotes]
        if closing < opening.end():
            return None
        return Span("quoted", opening.start(), closing + len(quotes))

    def _fence(self, marker: str, start: int, after: int) -> Span:
        first = self._first_fence.setdefault(marker, start)
        depth = 1
        for line in _FENCE_LINE.finditer(self._text, after):
            if line[1].startswith(marker) and not line[2].strip():
                depth -= 1
            elif line[1] == marker:
                depth += 1
            if depth == 0:
                return Span("quoted", start, line.end())
        # A bare fence left over may be the true end of an earlier one, whose file held a fence.
        left_over = _BARE.match(self._text, after)
        return Span("unclosed", first if left_over else start, len(self._text))

    def _code_span(self, start: int, after: int) -> Span | None:
        if start >= self._paragraph_end:
            self._index_paragraph(after)
        width = after - start
        if self._last_run.get(width, 0) <= start:
            return None
        runs = _TICKS.finditer(self._text, after)
        return Span("quoted", start, next(run.end() for run in runs if len(run[0]) == width))

    def _index_paragraph(self, start: int) -> None:
        """Knowing the last run of each width spares a search from every unmatched backtick."""
        self._paragraph_end = next(_PARAGRAPH_END.finditer(self._text, start)).start()
        runs = _TICKS.finditer(self._text, start, self._paragraph_end)
        self._last_run = {len(run[0]): run.start() for run in runs}
