"""Tells what the human typed from what their client put around it, in one user message."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from dume.core.directives import human_directives, may_hold_directive
from dume.core.errors import TooLargeError
from dume.core.grammar import LINE_START, MID_LINE, Reader, start_of
from dume.core.markdown import Span, fold, markup_or, may_quote, scan
from dume.gateway.turn.clients import SHAPES
from dume.gateway.turn.inline import InlineTags
from dume.gateway.turn.wrappers import OPENING, Tags, closed_names

SHORT_MESSAGE = 500  # characters; few pages and files are as short

_LONGEST_LEAD = 200
_MARKS = markup_or(LINE_START, MID_LINE)
_MARKS_AND_TAGS = markup_or(LINE_START, MID_LINE, OPENING)
_LEADING_TAG = re.compile(rf"\s*+{OPENING}")
_ENTITY = re.compile(r"\[(?i:entity)[ \t]*+:[ \t]*+([^\[\]\n]*+)\]")


class Voice(Struct, frozen=True):
    words: str
    """What the human typed, code and block quotes included."""
    quoted: str
    """All that is not their own voice: wrappers, tool results, code and block quotes."""
    prose: str
    """The words without code and block quotes."""
    has_attachments: bool = False
    with_inline_tags: str = ""  # the words, if the human typed a tag among them

    @property
    def written(self) -> str:
        """The words to store and to search for. Never read directives in them."""
        return self.with_inline_tags or self.words


class EntityTag(NamedTuple):
    name: str
    source: str


def split_voice(texts: Sequence[str]) -> Voice:
    """Split the text parts of one user message."""
    if texts and (asked := SHAPES.asked_results.match(texts[0])):
        return tagged_voice([texts[0][asked.end() :], *texts[1:]])
    if any(map(SHAPES.result_marks.search, texts)):
        return nobodys(texts)
    own, clients = _without_clients_text(texts)
    voice = _split(own, SHAPES.voice_tags)[0]
    if not clients:
        return voice
    quoted = _paragraphs([voice.quoted, *clients])
    is_attached = voice.has_attachments or not all(map(SHAPES.reminders.match, clients))
    return replace(voice, quoted=quoted, has_attachments=is_attached)


def tagged_voice(texts: Sequence[str]) -> Voice:
    """Of a result in which only what stands in a tag for the human's words is theirs."""
    voice, is_tagged = _split(texts, SHAPES.answer_tags)
    return voice if is_tagged and not any(map(SHAPES.results.match, texts)) else nobodys(texts)


def nobodys(texts: Sequence[str]) -> Voice:
    is_attached = not all(map(SHAPES.reminders.match, texts))
    return Voice("", "\n".join(texts), "", is_attached)


def without_directives(words: str) -> str:
    if not may_hold_directive(words):
        return words
    with suppress(TooLargeError):  # none of them was carried out
        for directive in human_directives(words):
            words = words.replace(directive.source, "", 1)
    return words


def may_hold_tag(text: str) -> bool:
    return b"entity" in text.encode(errors="replace").lower()


def entity_tags(text: str) -> list[EntityTag]:
    """Each `[ENTITY:name]`."""
    found = _ENTITY.finditer(fold(text)) if may_hold_tag(text) else ()
    tags = (EntityTag(text[slice(*it.span(1))].strip(), text[slice(*it.span())]) for it in found)
    return [tag for tag in tags if tag.name]


def _without_clients_text(texts: Sequence[str]) -> tuple[list[str], list[str]]:
    """The parts that may hold the human's words, and what the client is known to have added."""
    own: list[str] = []
    clients: list[str] = []
    for index, text in enumerate(texts):
        if SHAPES.results.match(text):
            clients += texts[index:]
            break
        if SHAPES.expansions.match(text):
            if arguments := SHAPES.arguments.match(text):
                own.append(arguments[1])
            clients += texts[index:]
            break
        if SHAPES.notices.match(text) or SHAPES.summaries.match(text):
            clients.append(text)
            continue
        if prefix := SHAPES.prefixes.match(text):
            clients.append(prefix[0])
            text = text[prefix.end() :]
        if appendix := SHAPES.appendices.search(text):
            clients.append(text[appendix.start() :])
            text = text[: appendix.start()]
        own.append(_unquoted(text))
    return own, clients


def _split(texts: Sequence[str], voice_tags: Collection[str]) -> tuple[Voice, bool]:
    """Also whether the words stood in tags of their own."""
    if len(texts) == 1 and _is_plain(texts[0]):
        words = _paragraphs([texts[0]])
        return Voice(words, "", words), False
    parts = _split_parts(texts, voice_tags, keeps_inline=False)
    voice, is_tagged = _voice_of(parts)
    if any(each.has_inline_tags for part in parts for each in (part, *part.voices)):
        whole = _voice_of(_split_parts(texts, voice_tags, keeps_inline=True))[0]
        voice = replace(voice, with_inline_tags=whole.words)
    return voice, is_tagged


def _split_parts(
    texts: Sequence[str], voice_tags: Collection[str], *, keeps_inline: bool
) -> list["_Pieces"]:
    parts = []
    for text in _whole_wrappers(texts):
        parts.append(_split_part(text, voice_tags, keeps_inline))
        if not parts[-1].voices and "".join(parts[-1].prose).strip():
            voice_tags = ()  # these are the human's words, and any tag after them is in a page
    return parts


def _voice_of(parts: list["_Pieces"]) -> tuple[Voice, bool]:
    is_attached = any(part.has_wrappers for part in parts)
    spoken = [voice for part in parts for voice in part.voices]
    if not spoken:
        return _joined(parts, [], is_attached), False
    around = ["".join(part.prose) for part in parts] + _quoted(parts)
    is_attached |= any(part.has_wrappers for part in spoken)
    return _joined(spoken, around, is_attached), True


def _split_part(text: str, voice_tags: Collection[str], keeps_inline: bool) -> "_Pieces":
    """A page may hold a tag for the human's words. A client puts little text before its own."""
    pieces = _Part(text, voice_tags, keeps_inline).split()
    if not pieces.voices or pieces.lead_characters == 0:
        return pieces
    around = "".join(pieces.prose)
    is_deep = pieces.lead_characters > _LONGEST_LEAD
    if is_deep or len(around) > SHORT_MESSAGE or human_directives(around):
        return _Part(text, (), keeps_inline).split()
    return pieces


@dataclass(slots=True)
class _Pieces:
    keeps_inline: bool  # a typed tag counts as code does, and not as a wrapper
    words: list[str] = field(default_factory=list)
    prose: list[str] = field(default_factory=list)
    quoted: list[str] = field(default_factory=list)
    unclosed: str = ""
    voices: list["_Pieces"] = field(default_factory=list)
    lead_characters: int = 0  # before the first of the voices; 0 if only wrappers are there
    has_wrappers: bool = False
    has_inline_tags: bool = False

    def say(self, text: str) -> None:
        self.words.append(text)
        self.prose.append(text)

    def add(self, kind: str, text: str) -> None:
        if kind == "directive":
            self.say(text)
        elif kind == "voice":
            inside = text[fold(text).index(">") + 1 : text.rindex("</") if "</" in text else None]
            if not self.voices and "".join(self.words).strip():
                self.lead_characters = sum(map(len, self.prose + self.quoted))
            part = _Part(inside, SHAPES.voice_tags, self.keeps_inline, nested=True)
            self.voices.append(part.split())
        else:
            self.quoted.append(text)
            self.prose.append(" ")
            self.has_wrappers |= kind == "wrapper"
            if kind == "unclosed":
                self.unclosed = text
            else:
                self.words.append(text if kind == "quoted" else " ")


class _Part:
    def __init__(
        self, text: str, voice_tags: Collection[str], keeps_inline: bool, *, nested: bool = False
    ) -> None:
        self._text = "\n" + text
        self._folded = fold(self._text)
        self._nested = nested
        self._voice_tags = voice_tags
        self._tags = Tags(self._folded)
        self._inline = InlineTags(self._folded)
        self._pieces = _Pieces(keeps_inline)
        self._reader = Reader(self._text, self._folded)

    def split(self) -> _Pieces:
        pieces = self._pieces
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
        if may_quote(text):
            return scan(text, _MARKS, self._claim)
        return []

    def _claim(self, mark: re.Match[str]) -> Span | None:
        if mark.lastgroup != "tag":
            return self._directive(start_of(mark))
        if not self._tags.is_closed(mark):
            return None
        if mark["tag"] not in self._voice_tags:
            return self._wrapper(mark)
        return None if self._nested else self._tags.voice(mark)

    def _wrapper(self, opening: re.Match[str]) -> Span:
        if end := self._inline.end_of(opening):
            self._pieces.has_inline_tags = True
            if self._pieces.keeps_inline:
                return Span("quoted", opening.start(), end)
        return self._tags.wrapper(opening)

    def _directive(self, start: int) -> Span | None:
        directive = self._reader.read(start)
        if directive is None:
            return None
        return self._tags.trim(Span("directive", start, start + len(directive.source)))


def _is_plain(text: str) -> bool:
    """Most messages have no markup at all."""
    return not ("<" in text or may_quote(text))


def _joined(parts: list[_Pieces], around: list[str], is_attached: bool) -> Voice:
    words = ["".join(part.words) for part in parts]
    if parts:
        # Anywhere but last, an unclosed fence would pair up with a fence of the next part.
        words[-1] += parts[-1].unclosed
    prose = ["".join(part.prose) for part in parts]
    quoted = _paragraphs(around + _quoted(parts))
    return Voice(_paragraphs(words), quoted, _paragraphs(prose), is_attached)


def _quoted(parts: list[_Pieces]) -> list[str]:
    return [text for part in parts for text in part.quoted]


def _paragraphs(texts: list[str]) -> str:
    return "\n\n".join(filter(None, (text.strip(" \t\r\n") for text in texts)))


def _unquoted(text: str) -> str:
    quoted = SHAPES.quotings.fullmatch(text)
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
