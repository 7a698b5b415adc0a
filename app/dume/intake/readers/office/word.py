"""DOCX: paragraphs and tables in order, then comments, notes, headers, footers and charts."""

import re
from collections import Counter
from xml.etree.ElementTree import Element

from dume.core.decoding import unix_lines
from dume.intake.readers.blocks import Blocks
from dume.intake.readers.document import Document
from dume.intake.readers.item_numbers import stripped
from dume.intake.readers.looks import PLAIN, Look, Run, Shift, as_seen, box, in_font, is_prompt
from dume.intake.readers.notes import note_mark
from dume.intake.readers.office.drawings import add_drawing
from dume.intake.readers.office.equations import equation_text
from dume.intake.readers.office.styles import Changes, Styles, changed
from dume.intake.readers.office.word_lists import WordLists
from dume.intake.readers.package import Package, part_of_kind
from dume.intake.readers.tables import WIDEST_SPAN, add_table
from dume.intake.readers.xml_parts import attribute, outermost, value_at

_CHARACTERS = {"tab": "\t", "ptab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Formatting, tracked deletions, readings above Japanese words, and second copies of text.
_SKIPPED = frozenset({"pPr", "rPr", "sdtPr", "del", "moveFrom", "rt", "Fallback"})
_SHIFTS: dict[str, Shift] = {"superscript": "raised", "subscript": "lowered"}
_REFERENCES = {"footnoteReference": "footnote", "endnoteReference": "endnote"}
_HEADING = re.compile(r"(?i)heading ([1-9])|title")
_EXTRA_PARTS = {
    "comments": "Comments",
    "endnotes": "Endnotes",
    "footer": "Footer",
    "footnotes": "Footnotes",
    "header": "Header",
    "chart": "Charts",
    "diagramData": "Diagrams",
}


def read_docx(data: bytes) -> Document:
    package = Package(data)
    main, body = package.main_part("document")
    relations = package.relations(main)
    blocks = Blocks()
    styles = package.tree(part_of_kind(relations, "styles"))
    lists = WordLists(package.tree(part_of_kind(relations, "numbering")), styles)
    reader = _Reader(blocks, styles, lists)
    reader.add_body(body)
    for kind, part in sorted(set(relations.values())):
        if kind not in _EXTRA_PARTS:
            continue
        blocks.enter(1, _EXTRA_PARTS[kind])
        if kind in ("footnotes", "endnotes"):
            reader.add_notes(package.tree(part))
        elif kind in ("chart", "diagramData"):
            add_drawing(blocks, package.tree(part))
        else:
            reader.add(package.tree(part))
    return blocks.document_with_text("docx")


class _Reader:
    def __init__(self, blocks: Blocks, styles: Element, lists: WordLists) -> None:
        self._blocks = blocks
        self._lists = lists
        self._styles = Styles()
        self._levels: dict[str, int] = {}  # of headings, by style
        for style in styles.iterfind("style"):
            name = attribute(style, "styleId")
            self._styles.define(name, value_at(style, "basedOn"), _changes(style.find("rPr")))
            if heading := _HEADING.match(value_at(style, "name")):
                self._levels[name] = int(heading[1] or 1)
        self._marks: dict[str, dict[str, str]] = {"footnote": {}, "endnote": {}}  # by id
        self._numbered = Counter[str]()
        self._unseen_notes: set[tuple[str, str]] = set()  # their marks are deleted or hidden
        self._runs: list[Run] = []  # of the text that is being read
        self._fields: list[tuple[str, int]] = []  # the name and first run of each open one

    def add_body(self, body: Element) -> None:
        self.add(body, with_headings=True)
        for tag, kind in _REFERENCES.items():
            ids = {attribute(reference, "id") for reference in body.iter(tag)}
            self._unseen_notes |= {(kind, id) for id in ids - self._marks[kind].keys()}

    def add_notes(self, notes: Element) -> None:
        for note in notes:
            id = attribute(note, "id")
            if (note.tag, id) not in self._unseen_notes:
                self.add(note, mark=self._marks.get(note.tag, {}).get(id, ""))

    def add(self, root: Element, *, with_headings: bool = False, mark: str = "") -> None:
        for element in outermost(root, ("p", "tbl", "sdt"), _SKIPPED):
            if element.tag == "tbl":
                rows = outermost(element, ("tr",), _SKIPPED)
                add_table(self._blocks, ((None, self._cells(row)) for row in rows))
            elif element.tag == "sdt" and not self._is_field(element):
                self.add(element, with_headings=with_headings)
            elif text := self._text(element):
                level = self._levels.get(_paragraph_style(element))
                if level and with_headings:
                    self._blocks.enter(level, text)
                self._blocks.add(f"{mark} {text}".lstrip())
                mark = ""

    def _is_field(self, control: Element) -> bool:
        """Whether a content control shows anything but the paragraphs and tables in it."""
        if control.find("sdtPr/checkbox") is not None:
            return True
        if _is_on(control.find("sdtPr/showingPlcHdr")) and is_prompt("".join(control.itertext())):
            return True
        return self._blocks.names_a_secret(_control_names(control))

    def _cells(self, row: Element) -> list[str]:
        """A merged cell is followed by empty ones, which keeps the others under their header."""
        if row.find("trPr/del") is not None:
            return []
        cells = [""] * min(int(value_at(row, "trPr/gridBefore") or 0), WIDEST_SPAN)
        for cell in outermost(row, ("tc", "sdt"), _SKIPPED):
            if cell.tag == "sdt" and not self._is_field(cell):
                cells += self._cells(cell)
                continue
            width = min(int(value_at(cell, "tcPr/gridSpan") or 1), WIDEST_SPAN)
            cells += [self._text(cell), *[""] * (width - 1)]
        return cells

    def _text(self, element: Element) -> str:
        self._runs = []
        self._fields = []
        self._read(element, PLAIN)
        return stripped(unix_lines(as_seen(self._runs)))

    def _read(self, element: Element, look: Look) -> None:
        tag = element.tag
        if tag in _SKIPPED:
            return
        if tag == "t":
            self._runs.append((element.text or "", look))
        elif tag == "r":
            self._read_run(element, look)
        elif tag == "p":
            self._read_paragraph(element)
        elif tag in _CHARACTERS:
            self._runs.append((_CHARACTERS[tag], look))
        elif tag in ("sym", "symEx"):
            character = chr(int(attribute(element, "char"), 16))
            if character.isprintable() or character >= "\ue000":
                self._runs.append((in_font(character, attribute(element, "font")), look))
        elif tag in _REFERENCES:
            self._read_reference(element, look)
        elif tag in ("oMath", "oMathPara"):
            self._runs.append((equation_text(element), look))
        elif tag == "sdt":
            self._read_control(element, look)
        elif tag == "fldChar":
            self._read_field(element, look)
        else:
            self._read_children(element, look)

    def _read_children(self, element: Element, look: Look) -> None:
        for child in element:
            self._read(child, look)

    def _read_paragraph(self, paragraph: Element) -> None:
        look = self._styles.apply(_paragraph_style(paragraph), PLAIN)
        self._runs.append(("\n", PLAIN))
        if _end_is_shown(paragraph, look):
            self._runs.append((self._lists.number(paragraph), PLAIN))
        self._read_children(paragraph, look)
        self._runs.append(("\n", PLAIN))

    def _read_run(self, run: Element, look: Look) -> None:
        properties = run.find("rPr")
        if properties is None:
            self._read_children(run, look)
            return
        look = self._styles.apply(value_at(properties, "rStyle"), look)
        look = changed(look, _changes(properties))
        if look.hidden:
            return
        font = attribute(properties.find("rFonts"), "ascii")
        for child in run:
            if child.tag == "t":
                self._runs.append((in_font(child.text or "", font), look))
            else:
                self._read(child, look)

    def _read_reference(self, reference: Element, look: Look) -> None:
        if look.hidden:
            return
        kind = _REFERENCES[reference.tag]
        mark = ""  # a mark of the author's own choice follows as text
        if attribute(reference, "customMarkFollows") not in ("1", "true"):
            self._numbered[kind] += 1
            mark = note_mark(self._numbered[kind], is_endnote=kind == "endnote")
        self._marks[kind][attribute(reference, "id")] = mark
        self._runs.append((mark, look._replace(shift="")))

    def _read_control(self, control: Element, look: Look) -> None:
        if (checkbox := control.find("sdtPr/checkbox")) is not None:
            self._runs.append((box(_is_on(checkbox.find("checked"))), look))
            return
        start = len(self._runs)
        self._read_children(control, look)
        if _is_on(control.find("sdtPr/showingPlcHdr")) and is_prompt(as_seen(self._runs[start:])):
            del self._runs[start:]
        self._conceal(_control_names(control), start)

    def _read_field(self, edge: Element, look: Look) -> None:
        """The form fields of older documents. What was typed lies between their two edges."""
        kind = attribute(edge, "fldCharType")
        if kind == "begin":
            self._fields.append((value_at(edge, "ffData/name"), len(self._runs)))
            self._runs.append((_chosen(edge), look))
        elif kind == "end" and self._fields:
            name, start = self._fields.pop()
            self._conceal([name], start)

    def _conceal(self, names: list[str], start: int) -> None:
        if self._blocks.names_a_secret(names):
            value = stripped(as_seen(self._runs[start:]))
            self._runs[start:] = [(self._blocks.conceal_field(names, value), PLAIN)]


def _control_names(control: Element) -> list[str]:
    return [value_at(control, "sdtPr/alias"), value_at(control, "sdtPr/tag")]


def _chosen(field: Element) -> str:
    """What a check box or a drop-down list shows, which no run holds."""
    if (checkbox := field.find("ffData/checkBox")) is not None:
        state = checkbox.find("checked")
        return box(_is_on(checkbox.find("default") if state is None else state))
    entries = field.findall("ffData/ddList/listEntry")
    index = int(
        value_at(field, "ffData/ddList/result") or value_at(field, "ffData/ddList/default") or 0
    )
    return attribute(entries[index], "val") if 0 <= index < len(entries) else ""


def _paragraph_style(paragraph: Element) -> str:
    properties = paragraph.find("pPr")
    return "" if properties is None else value_at(properties, "pStyle")


def _end_is_shown(paragraph: Element, look: Look) -> bool:
    """A paragraph whose end is deleted or hidden has no number, and is not counted."""
    properties = paragraph.find("pPr")
    end = None if properties is None else properties.find("rPr")
    if end is not None and any(each.tag in ("del", "moveFrom") for each in end):
        return False
    return not changed(look, _changes(end)).hidden


def _changes(properties: Element | None) -> Changes:
    changes: Changes = {}
    for each in () if properties is None else properties:
        if each.tag == "vertAlign":
            changes["shift"] = _SHIFTS.get(attribute(each, "val"), "")
        elif each.tag in ("strike", "dstrike"):
            changes["struck"] = _is_on(each) or changes.get("struck", False)
        elif each.tag == "vanish":
            changes["hidden"] = _is_on(each)
    return changes


def _is_on(switch: Element | None) -> bool:
    return switch is not None and attribute(switch, "val") not in ("0", "false", "off")
