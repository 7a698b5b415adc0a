"""OpenDocument text, sheets and slides. A sheet's cells hold their text as it was last shown."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element
from zipfile import BadZipFile

from dume.intake.readers.blocks import Blocks
from dume.intake.readers.document import Document, encrypted
from dume.intake.readers.item_numbers import item_number
from dume.intake.readers.looks import PLAIN, Look, Run, Shift, as_seen, box, is_prompt
from dume.intake.readers.mathml import mathml_text
from dume.intake.readers.notes import Asides
from dume.intake.readers.office.opendocument_lists import OpenDocumentLists
from dume.intake.readers.office.slides import enter_slide
from dume.intake.readers.office.styles import Changes, Styles
from dume.intake.readers.office.workbook import enter_sheet
from dume.intake.readers.package import Package, linked_part
from dume.intake.readers.tables import MOST_COLUMNS, Grid, Row, add_table
from dume.intake.readers.xml_parts import attribute, outermost

_BLOCKS = ("p", "h", "table", "section", "control", "annotation")
# Deleted text, the definitions of form fields, a slide's notes, pictures, and Japanese readings.
_SKIPPED = frozenset({"tracked-changes", "forms", "notes", "binary-data", "desc", "ruby-text"})
_CHARACTERS = {"tab": "\t", "line-break": "\n"}
_MOST_SPACES = 80
_SPACE = re.compile(r"[ \t\r\n]+")
_STORED_VALUES = ("string-value", "date-value", "time-value", "boolean-value", "value")
_FORMULA_LANGUAGE = re.compile(r"\A\w++:(?==)")  # as in `of:=[.A1]*2`
_MARGINS = re.compile(r"(header|footer)(?:-left|-first)?")


def read_opendocument(form: str, data: bytes) -> Document:
    package = Package(data)
    manifest = package.tree("META-INF/manifest.xml")
    if manifest.find("*/encryption-data") is not None:
        raise encrypted("OpenDocument file")
    content = package.tree("content.xml")
    body = content.find("body/*")
    if body is None:
        raise BadZipFile
    _embed_formulas(body, package, manifest)
    styles = package.tree("styles.xml")
    blocks = Blocks()
    reader = _Reader(blocks, body, OpenDocumentLists(body, styles, content).numbers)
    reader.define_styles(styles)
    if body.tag == "text":
        reader.read_margins(styles)  # first, as the content's own styles take the same names
    reader.define_styles(content)
    if body.tag == "spreadsheet":
        reader.add_sheets(body)
        return blocks.document(form)
    if body.tag == "text":
        reader.add_text(body)
    else:
        reader.add_slides(body)
    return blocks.document_with_text(form)


def _embed_formulas(body: Element, package: Package, manifest: Element) -> None:
    """Each formula is a document in a folder of its own. Its text takes the place of its frame."""
    entries = (each for each in manifest if attribute(each, "media-type").endswith(".formula"))
    folders = {linked_part("", attribute(entry, "full-path")) for entry in entries}
    for frame in list(body.iter("frame")):
        folder = linked_part("", attribute(frame.find("object"), "href"))
        if folder in folders:
            frame.tag = "p"
            frame.text = mathml_text(package.tree(f"{folder}/content.xml"))
            del frame[:]


class _Reader:
    def __init__(self, blocks: Blocks, body: Element, numbers: dict[Element, str]) -> None:
        self._blocks = blocks
        self._numbers = numbers
        self._asides = Asides()
        self._grid = Grid()
        self._styles = {family: Styles() for family in ("text", "paragraph", "table-cell")}
        self._hidden_styles: set[str] = set()  # of sheets and slides
        forms = outermost(body, ("forms",), ("p", "table-row"))
        self._controls = {attribute(each, "id"): each for form in forms for each in form.iter()}
        regions = body.iterfind("tracked-changes/changed-region[deletion]")
        self._deletions = {attribute(region, "id") for region in regions}
        self._is_deleted = False  # between the two ends of a tracked deletion

    def define_styles(self, root: Element) -> None:
        for style in root.iterfind("*/style"):
            name = attribute(style, "name")
            if styles := self._styles.get(attribute(style, "family")):
                changes = _changes(style.find("text-properties"))
                styles.define(name, attribute(style, "parent-style-name"), changes)
            if attribute(style.find("table-properties"), "display") == "false":
                self._hidden_styles.add(name)
            if attribute(style.find("drawing-page-properties"), "visibility") == "hidden":
                self._hidden_styles.add(name)

    def read_margins(self, styles: Element) -> None:
        for element in styles.iterfind("master-styles/master-page/*"):
            margin = _MARGINS.fullmatch(element.tag)
            if margin and attribute(element, "display") != "false":
                self._asides.add(margin[1].capitalize(), self._text_in(element))

    def add_text(self, body: Element) -> None:
        self._add(body, with_headings=True)
        self._asides.move_to(self._blocks)

    def add_sheets(self, body: Element) -> None:
        for sheet in body.iterfind("table"):
            enter_sheet(self._blocks, attribute(sheet, "name"), hidden=self._is_hidden(sheet))
            add_table(self._blocks, self._rows(sheet))
            for shapes in sheet.iterfind("shapes"):  # those that are tied to no cell
                self._add(shapes)
        self._asides.move_to(self._blocks)

    def add_slides(self, body: Element) -> None:
        for number, slide in enumerate(body.iterfind("page"), 1):
            self._blocks.page = number
            shapes = [shape for shape in slide if shape.tag not in _SKIPPED]
            titles = [shape for shape in shapes if attribute(shape, "class") == "title"]
            title = " ".join(map(self._text_in, titles))
            enter_slide(self._blocks, title, hidden=self._is_hidden(slide))
            self._blocks.add(title)
            slide[:] = [shape for shape in slide if _is_on_show(shape)]
            self._add(slide)
            for notes in slide.iterfind("notes"):
                notes[:] = filter(_is_on_show, notes)
                self._asides.add("Notes", self._text_in(notes))
            self._asides.move_to(self._blocks, level=2)

    def _is_hidden(self, page: Element) -> bool:
        return attribute(page, "style-name") in self._hidden_styles

    def _add(self, root: Element, *, with_headings: bool = False) -> None:
        for element in outermost(root, _BLOCKS, _SKIPPED):
            if element.tag == "table":
                add_table(self._blocks, ((None, cells) for _, cells in self._rows(element)))
            elif element.tag == "section":
                if not _is_switched_off(element):
                    self._add(element, with_headings=with_headings)
            elif text := self._text(element, PLAIN):
                if element.tag == "h" and with_headings:
                    self._blocks.enter(int(attribute(element, "outline-level", "1")), text)
                self._blocks.add(text)

    def _rows(self, table: Element) -> Iterator[Row]:
        column_styles: list[str] = []
        for column in outermost(table, ("table-column",), ("table-row",)):
            times = min(_times(column, "columns"), MOST_COLUMNS - len(column_styles))
            column_styles += [attribute(column, "default-cell-style-name")] * times
        number = 1
        for row in outermost(table, ("table-row",), _SKIPPED):
            cells = self._cells(row, column_styles)
            times = _times(row, "rows")
            # A sheet ends in one empty row that is repeated a million times.
            if cells:
                self._grid.count(number + times - 1, len(cells) * times)
                yield from ((number + more, cells) for more in range(times))
            number += times

    def _cells(self, row: Element, column_styles: list[str]) -> list[str]:
        cells: list[str] = []
        column = 0
        for cell in row:
            style = attribute(cell, "style-name")
            if not style and column < len(column_styles):
                style = column_styles[column]
            times = _times(cell, "columns")
            if text := self._cell_text(cell, self._styles["table-cell"].apply(style, PLAIN)):
                self._grid.check_width(column + times)
                cells += [""] * (column - len(cells))
                cells += [text] * times
            column += times
        return cells

    def _cell_text(self, cell: Element, look: Look) -> str:
        if cell.tag != "table-cell":
            return ""  # it lies under a merged one
        if len(cell):
            return self._text_in(cell, look)
        stored = next(filter(None, (attribute(cell, name) for name in _STORED_VALUES)), "")
        return stored or _FORMULA_LANGUAGE.sub("", attribute(cell, "formula"))

    def _text_in(self, container: Element, look: Look = PLAIN) -> str:
        texts = []
        for element in outermost(container, _BLOCKS, _SKIPPED):
            if element.tag not in ("table", "section"):
                texts.append(self._text(element, look))
            elif not _is_switched_off(element):
                texts.append(self._text_in(element))
        return "\n".join(filter(None, texts))

    def _text(self, element: Element, look: Look) -> str:
        runs: list[Run] = []
        self._read(element, look, runs)
        text = as_seen(runs).strip()
        if not text and (element.text or len(element)):  # it is hidden or deleted
            return ""
        last_shown = item_number(element.findtext("number", ""))
        return (last_shown or self._numbers.get(element, "")) + text

    def _read(self, element: Element, look: Look, runs: list[Run]) -> None:
        tag = element.tag
        if tag in ("change-start", "change-end"):
            if attribute(element, "change-id") in self._deletions:
                self._is_deleted = tag == "change-start"
        elif tag in ("p", "h"):
            if not any(map(_is_switched_off, element.findall("hidden-paragraph"))):
                look = self._styles["paragraph"].apply(attribute(element, "style-name"), look)
                self._read_content(element, look, runs)
        elif tag == "span":
            look = self._styles["text"].apply(attribute(element, "style-name"), look)
            self._read_content(element, look, runs)
        elif tag in _SKIPPED or _is_switched_off(element) or look.hidden or self._is_deleted:
            return
        elif (text := self._stand_in(element)) is not None:
            runs.append((text, look._replace(shift="") if tag == "note" else look))
        else:
            self._read_content(element, look, runs)

    def _read_content(self, element: Element, look: Look, runs: list[Run]) -> None:
        self._write(element.text, look, runs)
        for child in element:
            self._read(child, look, runs)
            self._write(child.tail, look, runs)

    def _write(self, text: str | None, look: Look, runs: list[Run]) -> None:
        if text and not self._is_deleted:
            runs.append((_SPACE.sub(" ", text), look))

    def _stand_in(self, element: Element) -> str | None:
        """What is shown for an element that is more than the text in it."""
        tag = element.tag
        if tag in _CHARACTERS:
            return _CHARACTERS[tag]
        if tag == "number":  # it is put before the paragraph as a list's number
            return ""
        if tag == "s":
            return " " * min(int(attribute(element, "c", "1")), _MOST_SPACES)
        if tag == "note":
            mark = f"[{element.findtext('note-citation', '')}]"
            heading = "Endnotes" if attribute(element, "note-class") == "endnote" else "Footnotes"
            self._asides.add(heading, f"{mark} {self._text_in(element)}")
            return mark
        if tag == "annotation":
            self._asides.add("Comments", self._text_in(element))
            return ""
        if tag in ("frame", "custom-shape", "g", "rect", "ellipse", "line"):
            text = self._text_in(element)
            return f"\n{text}\n" if text else ""
        if tag in ("fieldmark", "fieldmark-start"):
            return _chosen(element)
        if tag == "control":
            return self._control_text(self._controls.get(attribute(element, "control")))
        if tag in ("text-input", "content-control"):
            value = "".join(element.itertext())
            if attribute(element, "showing-place-holder") == "true" and is_prompt(value):
                return ""
            names = [attribute(element, name) for name in ("description", "alias", "tag")]
            if self._blocks.names_a_secret(names):
                return self._blocks.conceal_field(names, value)
        return None

    def _control_text(self, control: Element | None) -> str:
        if control is None or control.tag == "password" or attribute(control, "echo-char"):
            return ""
        label = attribute(control, "label")
        if control.tag in ("checkbox", "radio"):
            state = attribute(control, "current-state") or attribute(control, "current-selected")
            return f" {box(state in ('checked', 'true'))} {label} "
        chosen = (each for each in control if attribute(each, "current-selected") == "true")
        value = ", ".join(attribute(option, "label") for option in chosen)
        value = value or attribute(control, "current-value") or attribute(control, "value")
        return f" {label or self._blocks.conceal_field([attribute(control, 'name')], value)} "


def _chosen(field: Element) -> str:
    """What a check box or a drop-down list that came from Word shows."""
    settings = [(attribute(each, "name"), attribute(each, "value")) for each in field]
    if attribute(field, "type").endswith("FORMCHECKBOX"):
        return box(("Checkbox_Checked", "true") in settings)
    entries = [value for name, value in settings if name == "Dropdown_ListEntry"]
    index = int(dict(settings).get("Dropdown_Selected", 0))
    return entries[index] if 0 <= index < len(entries) else ""


def _is_on_show(shape: Element) -> bool:
    """A slide's title has been read already, and its number says nothing."""
    if attribute(shape, "class") in ("title", "page-number"):
        return False
    return attribute(shape, "display") != "none"


def _is_switched_off(element: Element) -> bool:
    return attribute(element, "display") == "none" or attribute(element, "is-hidden") == "true"


def _times(element: Element, unit: str) -> int:
    return max(int(attribute(element, f"number-{unit}-repeated", "1")), 1)


def _changes(properties: Element | None) -> Changes:
    changes: Changes = {}
    if position := attribute(properties, "text-position").split():
        changes["shift"] = _shift(position[0])
    if line := attribute(properties, "text-line-through-style"):
        changes["struck"] = line != "none"
    if display := attribute(properties, "display"):
        changes["hidden"] = display == "none"
    return changes


def _shift(position: str) -> Shift:
    if position == "sub" or position.startswith("-"):
        return "lowered"
    return "raised" if position.strip("0.%") else ""
