"""A file of `.agent/` as pieces, so that whatever a sync does not change keeps its bytes."""

import codecs
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from dume.core.errors import ConflictError, InvalidError
from dume.kinds.memories.model import Memory
from dume.kinds.memories.screening import Screened

_CONFLICT = re.compile(rb"(?:<{7}|>{7})(?:\s|$)")


class Piece(NamedTuple):
    raw: bytes
    line: int
    slot: bytes = b""  # which entry it is; empty for other text, and a bad entry that does not say
    entry: Screened | None = None
    problem: str = ""


class Format(Protocol):
    """How one file spells memories. Reading a rendered memory gives one that renders the same."""

    path: str

    def pieces(self, lines: list[bytes]) -> Iterable[Piece]: ...

    def slot(self, memory: Memory) -> bytes: ...

    def render(self, memory: Memory, old: Piece | None = None) -> bytes: ...

    def assemble(
        self, kept: list[Piece], added: list[tuple[Memory, bytes]], newline: bytes
    ) -> bytes: ...


@dataclass(frozen=True)
class Sheet:
    form: Format
    data: bytes | None  # None if there is no such file
    pieces: list[Piece]

    @classmethod
    def read(cls, form: Format, data: bytes | None) -> "Sheet":
        if data and data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise InvalidError(f"{form.path} is UTF-16. Save it as UTF-8.", code="not_utf8")
        lines = (data or b"").removeprefix(codecs.BOM_UTF8).splitlines(keepends=True)
        for number, line in enumerate(lines, 1):
            if _CONFLICT.match(line):
                raise ConflictError(
                    f"{form.path}, line {number}: a git conflict marker. Keep both sides, delete "
                    "the markers and sync again. Nothing was changed.",
                    code="merge_conflict",
                )
        return cls(form, data, list(form.pieces(lines)))

    def entries(self) -> dict[bytes, list[Screened]]:
        """A merge can leave several in one slot."""
        found: dict[bytes, list[Screened]] = {}
        for piece in self.pieces:
            if piece.entry:
                found.setdefault(piece.slot, []).append(piece.entry)
        return found

    def damaged(self) -> set[bytes]:
        """The slots that only a bad entry fills. A slip of the hand is not a removal."""
        named = {piece.slot for piece in self.pieces if piece.problem and piece.slot}
        return named - self.entries().keys()

    def saying(self, wanted: Mapping[bytes, Memory], erased: set[bytes]) -> bytes:
        """The file with just these entries. Bad ones stay, unless their slot is `erased`."""
        newline = b"\r\n" if b"\r\n" in (self.data or b"") else b"\n"
        kept = list(self._kept(wanted, erased, newline))
        present = {piece.slot for piece in kept}
        new = (memory for slot, memory in wanted.items() if slot not in present)
        added = [(memory, self.form.render(memory).replace(b"\n", newline)) for memory in new]
        mark = codecs.BOM_UTF8 if (self.data or b"").startswith(codecs.BOM_UTF8) else b""
        return mark + self.form.assemble(kept, added, newline)

    def _kept(
        self, wanted: Mapping[bytes, Memory], erased: set[bytes], newline: bytes
    ) -> Iterator[Piece]:
        render, best = self.form.render, dict[bytes, Piece]()
        for piece in reversed(self.pieces):
            if piece.entry and piece.slot in wanted:
                if render(piece.entry.memory) == render(wanted[piece.slot]):
                    best[piece.slot] = piece
                elif piece.slot not in best:
                    raw = render(wanted[piece.slot], piece).replace(b"\n", newline)
                    best[piece.slot] = piece._replace(raw=raw)
        for piece in self.pieces:
            if not piece.entry and piece.slot not in erased:
                yield piece
            elif piece.slot in best and best[piece.slot].line == piece.line:
                yield best[piece.slot]


def ended(text: bytes, newline: bytes) -> bytes:
    return text if not text or text.endswith((b"\n", b"\r")) else text + newline
