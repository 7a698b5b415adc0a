"""Gathers a page's MathML into a tree, as the tags of a formula come one at a time."""

from xml.etree.ElementTree import Element, SubElement

from dume.intake.readers.document import DEEPEST
from dume.intake.readers.looks import Look, shifted
from dume.intake.readers.mathml import mathml_text


class Formula:
    def __init__(self, look: Look, *, is_block: bool) -> None:
        self.look = look
        self._margin = " " if is_block else ""
        self._open = [Element("math")]
        self._written: list[str] = []  # since the last tag

    def open(self, tag: str, attributes: dict[str, str], *, is_empty: bool) -> None:
        self._settle()
        element = SubElement(self._open[-1], tag, attributes)
        if not is_empty and len(self._open) < DEEPEST:
            self._open.append(element)

    def close(self, tag: str) -> None:
        self._settle()
        tags = [element.tag for element in reversed(self._open[1:])]
        if tag in tags:
            del self._open[-1 - tags.index(tag) :]

    def write(self, text: str, look: Look) -> None:
        if look.shift and look.shift != self.look.shift:  # HTML may stand inside MathML
            text = shifted(text, look.shift)
        self._written.append(text)

    def text(self) -> str:
        self._settle()
        return self._margin + mathml_text(self._open[0]) + self._margin

    def _settle(self) -> None:
        text = "".join(self._written)
        self._written.clear()
        element = self._open[-1]
        if len(element) == 0 and element.text is None:
            element.text = text
        elif text.strip():
            SubElement(element, "mtext").text = text
