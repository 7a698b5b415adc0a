"""Which directives in a text count: the human's, the assistant's, and those merely echoed."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice

from dume.core.decoration import plain_human_lines, plain_model_lines, unwrapped
from dume.core.echoes import Echoes
from dume.core.errors import TooLargeError
from dume.core.grammar import (
    LINE_START,
    MID_LINE,
    VERBS,
    Directive,
    Reader,
    Verb,
    names_dume,
    start_of,
)
from dume.core.markdown import REASONING, Span, fold, markup_or, scan

__all__ = [
    "ASSISTANT_VERBS",
    "MAX_DIRECTIVES",
    "USERS_ALONE",
    "Directive",
    "Verb",
    "assistant_directives",
    "human_directives",
    "may_hold_directive",
    "mentioned",
    "stray_directives",
]

MAX_DIRECTIVES = 256

ASSISTANT_VERBS = ("set", "unset", "remember")
USERS_ALONE = "only the user can do that, by typing it."

_NOT_A_LINE = "it counts only as a line of its own, outside code blocks and quotes."
_MAX_STRAYS = 8
_TOOL_CALLS = "tool_call|write_to_file|replace_in_file|execute_command"
_HIDDEN = rf"<(?P<tag>(?i:{REASONING}|{_TOOL_CALLS}))(?:\s[^<>]*+)?>|\[(?P<bracket>THINK)\]"
_REASONING_TAG = re.compile(rf"(?i)<(?<!`<)(/?)(?:{REASONING})>")
_HUMAN_MARKS = markup_or(LINE_START, MID_LINE)
_ASSISTANT_MARKS = markup_or(LINE_START, _HIDDEN)
_NEXT_ON_LINE = re.compile(r"[ \t]++(?=(?i:!set)[ \t])")
_LINE_END = re.compile(r"[ \t]*+(?:\n|\Z)")
_BANG = re.compile(rf"[!！](?i:{VERBS})")
_NAME = re.compile(r"(?i)(?<![\w/-])dume[ \t]*+:")
_INLINE_CODE = re.compile(r"`[^\n]*\Z")


def may_hold_directive(text: str) -> bool:
    """Far quicker than reading the text, and false for nearly all of it."""
    if names_dume(text):
        return True
    return ("!" in text or "！" in text) and _BANG.search(text) is not None


def human_directives(words: str) -> list[Directive]:
    """The directives in the human's words, outside code and block quotes."""
    if not may_hold_directive(words):
        return []
    finder = _Finder(words, plain_human_lines(fold(words)))
    return finder.within(scan(finder.folded, _HUMAN_MARKS, finder.claim_human))


def assistant_directives(reply: str) -> list[Directive]:
    """The well-formed set, unset and remember lines in the visible text of a reply."""
    if not may_hold_directive(reply):
        return []
    finder = _answer_finder(reply)
    found = finder.within(scan(finder.folded, _ASSISTANT_MARKS, finder.claim_assistant))
    return [_unwrapped(each) for each in found]


def stray_directives(reply: str) -> list[Directive]:
    """Those that a reply seems to mean but that do not count, each with its `problem`."""
    if not may_hold_directive(reply):
        return []
    finder = _answer_finder(reply)
    return finder.strays(scan(finder.folded, _ASSISTANT_MARKS, finder.claim_assistant))


def mentioned(directives: Sequence[Directive], texts: Iterable[str]) -> set[Directive]:
    """Those directives that stand anywhere in the texts, in either spelling, however embedded."""
    echoes = Echoes(directives)
    if directives:
        for text in texts:
            echoes.listen(text)
    return echoes.heard


def _answer_finder(reply: str) -> "_Finder":
    folded = fold(reply)
    start = _answer_start(folded)
    return _Finder(reply[start:], plain_model_lines(folded[start:]))


def _unwrapped(directive: Directive) -> Directive:
    value = directive.value if directive.quoted else unwrapped(directive.value)
    return replace(directive, key=unwrapped(directive.key), value=value)


def _answer_start(reply: str) -> int:
    """Some chat templates open the reasoning themselves, so the reply holds only its end tag."""
    tag = _REASONING_TAG.search(reply)
    return tag.end() if tag and tag[1] else 0


class _Finder:
    def __init__(self, text: str, folded: str) -> None:
        self.folded = "\n" + folded
        self._reader = Reader("\n" + text, self.folded)
        self._found: dict[int, list[Directive]] = {}
        self._count = 0

    def within(self, spans: Iterable[Span]) -> list[Directive]:
        starts = (span.start for span in spans if span.kind == "directive")
        return [directive for start in starts for directive in self._found[start]]

    def strays(self, spans: Sequence[Span]) -> list[Directive]:
        """Inline code is left out: that is how a model shows the user what to type."""
        pieces, position = [], 0
        for kind, start, end in spans:
            if kind in ("directive", "wrapper") or _INLINE_CODE.match(self.folded, start, end):
                pieces.append((position, start))
                position = end
        pieces.append((position, len(self.folded)))
        names = (name for piece in pieces for name in _NAME.finditer(self.folded, *piece))
        found = (self._stray(name.start()) for name in islice(names, _MAX_STRAYS))
        return [each for each in found if each]

    def _stray(self, start: int) -> Directive | None:
        directive = self._reader.read(start)
        if directive is None:
            return None
        opens_line = not self.folded[self.folded.rfind("\n", 0, start) : start].strip()
        if directive.verb not in ASSISTANT_VERBS:
            return replace(directive, problem=USERS_ALONE) if opens_line else None
        if directive.problem:
            return directive if opens_line else None
        return replace(_unwrapped(directive), problem=_NOT_A_LINE)

    def claim_human(self, mark: re.Match[str]) -> Span | None:
        start = start_of(mark)
        directive = self._reader.read(start)
        if directive is None:
            return None
        return self._keep([directive], start, start + len(directive.source))

    def claim_assistant(self, mark: re.Match[str]) -> Span | None:
        if mark.lastgroup != "line":
            return self._hidden(mark)
        start = at = start_of(mark)
        line: list[Directive] = []
        while (found := self._reader.read(at)) and found.verb in ASSISTANT_VERBS:
            if found.problem:
                break
            line.append(found)
            self._check(len(line))
            at += len(found.source)
            if _LINE_END.match(self.folded, at):
                return self._keep(line, start, at)
            gap = _NEXT_ON_LINE.match(self.folded, at)
            if gap is None:
                break
            at = gap.end()
        return None

    def _hidden(self, mark: re.Match[str]) -> Span:
        closing = f"</{mark['tag']}>" if mark["tag"] else "[/THINK]"
        end = self.folded.find(closing, mark.end())
        return Span("wrapper", mark.start(), len(self.folded) if end < 0 else end + len(closing))

    def _keep(self, directives: list[Directive], start: int, end: int) -> Span:
        self._check(len(directives))
        self._count += len(directives)
        self._found[start] = directives
        return Span("directive", start, end)

    def _check(self, more: int) -> None:
        if self._count + more > MAX_DIRECTIVES:
            raise TooLargeError(
                f"A message may hold at most {MAX_DIRECTIVES} directives; split it, "
                "or send the values to POST /v1/dume/state/batch."
            )
