"""Packs the paragraphs and rows of a structured document into chunks.

A block is a `Chunk` of any size whose text is not yet redacted.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from dume.core.redaction import Redacted, redact
from dume.intake.readers.cutting import LONGEST, PROSE, TARGET, cut
from dume.intake.readers.document import Document, UnreadableError, over_limit
from dume.intake.readers.item_numbers import has_numbers, renumbered, spelt_out, unnumbered
from dume.intake.readers.keyed_secrets import is_secret_name, marker_for
from dume.intake.readers.outline import Outline
from dume.kinds.documents.chunks import Chunk

MOST_BLOCKS = 2_000_000
MOST_CHARACTERS = 100_000_000
_LONGEST_HEADING = 1000


class Blocks:
    """One document's blocks, in order."""

    def __init__(self) -> None:
        self._blocks: list[Chunk] = []
        self._kinds: dict[str, None] = {}
        self._outline = Outline()
        self._characters = 0
        self.page: int | None = None  # or slide, of what follows

    @property
    def trail(self) -> str:
        return self._outline.trail

    def enter(self, level: int, title: str) -> None:
        """What follows stands under this heading."""
        self._outline.enter(level, self.label(title))

    def label(self, text: str) -> str:
        """Text fit for a heading. It is redacted first, as half a secret is not recognised."""
        text, kinds = _redacted(text)
        self._kinds |= dict.fromkeys(kinds)
        return text[:_LONGEST_HEADING]

    def conceal(self, key: str, value: str) -> str:
        marker = marker_for(key, unnumbered(value))
        if marker is None:
            return value
        self._kinds |= dict.fromkeys(marker.kinds)
        return renumbered(value, marker.text)

    @staticmethod
    def names_a_secret(names: Iterable[str]) -> bool:
        return any(is_secret_name(_field_key(name)) for name in names)

    def conceal_field(self, names: Iterable[str], value: str) -> str:
        """The value of a form's field, which may go by several names."""
        for name in names:
            concealed = self.conceal(_field_key(name), value)
            if concealed != value:
                return concealed
        return value

    def add(self, text: str, line: int | None = None, heading: str = "") -> None:
        if unnumbered(text).strip():
            self._blocks.append(Chunk(text, line, self.page, heading or self.trail))
            self._characters += len(text)
        if len(self._blocks) > MOST_BLOCKS:
            raise over_limit("row and paragraph", f"{MOST_BLOCKS:,}")
        check_length(self._characters)

    def document(self, form: str, notes: Iterable[str] = ()) -> Document:
        text, kinds = _redacted("\n".join(block.text for block in self._blocks))
        chunks = list(_packed(_with_text(self._blocks, text)))
        return Document(form, chunks, {}, tuple(self._kinds | dict.fromkeys(kinds)), tuple(notes))

    def document_with_text(self, form: str, notes: Iterable[str] = ()) -> Document:
        if not self._blocks:
            raise UnreadableError("no text layer: the document is empty or holds only pictures")
        return self.document(form, notes)


def _redacted(text: str) -> Redacted:
    """First without the numbers of list items, which would hide how their lines start."""
    bare = redact(unnumbered(text))
    if not has_numbers(text):
        return bare
    lines = map(renumbered, text.split("\n"), bare.text.split("\n"))
    whole = redact(spelt_out("\n".join(lines)))  # a number may come with words: "Password 1:"
    return Redacted(whole.text, bare.kinds + whole.kinds)


def _field_key(name: str) -> str:
    """Forms give names such as `user[password]` and `page1[0].Password[0]`."""
    words = re.findall(r"[^\W\d_]+", name[-_LONGEST_HEADING:])
    return " ".join(words[-4:])


def check_length(characters: int) -> None:
    if characters > MOST_CHARACTERS:
        raise over_limit("extracted text", f"{MOST_CHARACTERS:,} characters")


def _with_text(blocks: list[Chunk], redacted: str) -> Iterator[Chunk]:
    """Redaction keeps every line, so each block takes back as many as it gave."""
    lines = iter(redacted.split("\n"))
    for block in blocks:
        text = "\n".join(islice(lines, block.text.count("\n") + 1))
        if len(text) > LONGEST or (len(text) > TARGET and "\n" in text):
            yield from cut(text, PROSE, line=block.line, page=block.page, heading=block.heading)
        elif text:
            yield Chunk(text, block.line, block.page, block.heading)


def _packed(blocks: Iterable[Chunk]) -> Iterator[Chunk]:
    group: list[Chunk] = []
    size = 0
    for block in blocks:
        if group and (size + len(block.text) > TARGET or _place(block) != _place(group[0])):
            yield _joined(group)
            group, size = [], 0
        group.append(block)
        size += len(block.text) + 1
    if group:
        yield _joined(group)


def _place(block: Chunk) -> tuple[int | None, str]:
    return block.page, block.heading


def _joined(group: list[Chunk]) -> Chunk:
    return Chunk("\n".join(block.text for block in group), group[0].line, *_place(group[0]))
