"""Footnotes and comments: a mark where each stands, and its text after the document's own."""

from dume.intake.readers.blocks import Blocks
from dume.intake.readers.numbering import numeral


def note_mark(number: int, *, is_endnote: bool) -> str:
    """Word processors number endnotes i, ii, iii."""
    return f"[{numeral(number, 'i') if is_endnote else number}]"


class Asides:
    """What stands outside the flow of the text, under headings such as Footnotes."""

    def __init__(self) -> None:
        self._texts: dict[str, list[str]] = {}

    def add(self, heading: str, text: str) -> None:
        self._texts.setdefault(heading, []).append(text)

    def move_to(self, blocks: Blocks, level: int = 1) -> None:
        for heading, texts in sorted(self._texts.items()):
            blocks.enter(level, heading)
            for text in dict.fromkeys(texts):  # each section may repeat the same footer
                blocks.add(text)
        self._texts.clear()
