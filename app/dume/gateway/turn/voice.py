"""Tells what the human typed from what their client put around it, in one user message."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from dume.core.grammar import LINE_START, MID_LINE, Reader, start_of
from dume.core.markdown import Span, fold, markup_or, scan
from dume.gateway.turn.wrappers import OPENING, VOICE_TAGS, Tags, closed_names

_MARKS = markup_or(LINE_START, MID_LINE)
_MARKS_AND_TAGS = markup_or(LINE_START, MID_LINE, OPENING)
_LEADING_TAG = re.compile(rf"\s*+{OPENING}")
_NOT_HUMAN = re.compile(r"\s*+\[(?:SYSTEM\]|[\w.-]++(?: .*?)?\] Result:)", re.DOTALL)
_SHELL_QUOTED = re.compile(r'"((?:[^"]++|(?<=\\)"(?!\s*+\Z))*+)"\s*+')
_ENTITY = re.compile(r"\[(?i:entity)[ \t]*+:[ \t]*+([^\[\]\n]*+)\]")


@dataclass(frozen=True, slots=True)
class Voice:
    words: str
    """What the human typed, code and block quotes included."""
    quoted: str
    """All that is not their own voice: wrappers, tool results, code and block quotes."""
    prose: str
    """The words without code and block quotes."""


def split_voice(texts: Sequence[str]) -> Voice:
    """Split the text parts of one user message."""
    if any(_NOT_HUMAN.match(text) for text in texts):
        return Voice("", "\n".join(texts), "")
    if len(texts) == 1 and _is_plain(texts[0]):
        words = _paragraphs([texts[0]])
        return Voice(words, "", words)
    parts = [_Part(_unquoted(text)).split() for text in _whole_wrappers(texts)]
    spoken = [voice for part in parts for voice in part.voices]
    if not spoken:
        return _joined(parts, [])
    return _joined(spoken, ["".join(part.prose) for part in parts] + _quoted(parts))


def entity_tag(voice: Voice) -> str | None:
    """The name in the last `[ENTITY:name]` of the human's prose."""
    tags = _ENTITY.finditer(fold(voice.prose))
    names = [name for tag in tags if (name := voice.prose[slice(*tag.span(1))].strip())]
    return names[-1] if names else None


@dataclass(slots=True)
class _Pieces:
    words: list[str] = field(default_factory=list)
    prose: list[str] = field(default_factory=list)
    quoted: list[str] = field(default_factory=list)
    unclosed: str = ""
    voices: list["_Pieces"] = field(default_factory=list)

    def say(self, text: str) -> None:
        self.words.append(text)
        self.prose.append(text)

    def add(self, kind: str, text: str) -> None:
        if kind == "directive":
            self.say(text)
        elif kind == "voice":
            inside = text[text.index(">") + 1 : text.rindex("</") if "</" in text else None]
            self.voices.append(_Part(inside, nested=True).split())
        else:
            self.quoted.append(text)
            self.prose.append(" ")
            if kind == "unclosed":
                self.unclosed = text
            else:
                self.words.append(text if kind == "quoted" else " ")


class _Part:
    def __init__(self, text: str, *, nested: bool = False) -> None:
        self._text = "\n" + text
        self._folded = fold(self._text)
        self._nested = nested
        self._tags = Tags(self._folded)
        self._reader = Reader(self._text, self._folded)

    def split(self) -> _Pieces:
        pieces = _Pieces()
        position = 1
        for kind, start, end in self._spans():
            pieces.say(self._text[position:start])
            # An unclosed fence may have run over wrappers, which must stay out of the words.
            pieces.add(
                "wrapper" if kind == "unclosed" and self._tags else kind, self._text[start:end]
            )
            position = end
        pieces.say(self._text[position:])
        return pieces

    def _spans(self) -> list[Span]:
        text = self._folded
        if self._tags:
            return scan(text, _MARKS_AND_TAGS, self._claim, self._tags.trim)
        if "`" in text or ">" in text or "~" in text:
            return scan(text, _MARKS, self._claim)
        return []

    def _claim(self, mark: re.Match[str]) -> Span | None:
        if mark.lastgroup != "tag":
            return self._directive(start_of(mark))
        if not self._tags.is_closed(mark):
            return None
        if mark["tag"] not in VOICE_TAGS:
            return self._tags.wrapper(mark)
        return None if self._nested else self._tags.voice(mark)

    def _directive(self, start: int) -> Span | None:
        directive = self._reader.read(start)
        if directive is None:
            return None
        return self._tags.trim(Span("directive", start, start + len(directive.source)))


def _is_plain(text: str) -> bool:
    """Most messages have no markup at all."""
    folded = fold(text)
    return not any(mark in folded for mark in "<>`~") and folded.lstrip()[:1] not in ("", '"')


def _joined(parts: list[_Pieces], around: list[str]) -> Voice:
    words = ["".join(part.words) for part in parts]
    if parts:
        # Anywhere but last, an unclosed fence would pair up with a fence of the next part.
        words[-1] += parts[-1].unclosed
    prose = ["".join(part.prose) for part in parts]
    return Voice(_paragraphs(words), _paragraphs(around + _quoted(parts)), _paragraphs(prose))


def _quoted(parts: list[_Pieces]) -> list[str]:
    return [text for part in parts for text in part.quoted]


def _paragraphs(texts: list[str]) -> str:
    return "\n\n".join(filter(None, (text.strip(" \t\r\n") for text in texts)))


def _unquoted(text: str) -> str:
    """`opencode run` puts its argument in double quotes and escapes those inside."""
    quoted = _SHELL_QUOTED.fullmatch(text)
    return quoted[1].replace('\\"', '"') if quoted else text


def _whole_wrappers(texts: Sequence[str]) -> Iterator[str]:
    """The parts, joined where one opens with a wrapper that only a later part closes."""
    closed = [closed_names(text) for text in texts] if len(texts) > 1 else []
    last_part = {name: index for index, names in enumerate(closed) for name in names}
    start = 0
    while start < len(texts):
        end = start
        if closed and (tag := _LEADING_TAG.match(texts[start])) and tag["tag"] not in closed[start]:
            end = max(start, last_part.get(tag["tag"], start))
        yield "\n".join(texts[start : end + 1])
        start = end + 1
