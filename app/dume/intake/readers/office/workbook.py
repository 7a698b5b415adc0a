"""XLSX: every sheet as a table, with each cell as it was last shown, and then its text boxes."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import cache, lru_cache
from typing import NamedTuple
from xml.etree.ElementTree import Element

from dume.core.decoding import whole_characters
from dume.core.values import spell
from dume.intake.readers.blocks import Blocks, check_length
from dume.intake.readers.document import Document
from dume.intake.readers.looks import PLAIN, Look, Run, Shift, as_seen
from dume.intake.readers.office.date_formats import DAY_ZERO
from dume.intake.readers.office.drawings import drawing_text, graphic_ids, shown_shapes
from dume.intake.readers.office.number_formats import BUILT_IN, NumberFormat
from dume.intake.readers.package import Package, Relation, part_of_kind
from dume.intake.readers.tables import Grid, Row, add_table
from dume.intake.readers.xml_parts import attribute

MOST_MEGABYTES = 256

_SHIFTS: dict[str, Shift] = {"superscript": "raised", "subscript": "lowered"}
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")


class _Style(NamedTuple):
    number_format: NumberFormat
    look: Look


class _Text(NamedTuple):
    """Runs with a font of their own, after the text that has the cell's."""

    lead: str
    rest: str

    def shown(self, look: Look) -> str:
        if look == PLAIN:
            return self.lead + self.rest
        return as_seen([(self.lead, look), (self.rest, PLAIN)])


def read_xlsx(data: bytes) -> Document:
    package = Package(data, MOST_MEGABYTES)
    main, workbook = package.main_part("workbook")
    relations = package.relations(main)
    styles = _styles(package.tree(part_of_kind(relations, "styles")), _starts_in_1904(workbook))
    strings: list[_Text] = []
    if part := part_of_kind(relations, "sharedStrings"):
        strings = [_text(item) for item in package.each(part, "si")]

    blocks = Blocks()
    cells = _Cells(styles, strings, is_calculated=_is_calculated(workbook))
    comments: list[str] = []
    for sheet in workbook.iterfind("sheets/sheet"):
        relation = relations.get(attribute(sheet, "id"))
        if relation is None:
            continue  # a module of macros
        enter_sheet(
            blocks, sheet.get("name", ""), hidden=sheet.get("state", "visible") != "visible"
        )
        add_table(blocks, cells.rows(package.each(relation.part, "row")))
        attached = package.relations(relation.part)
        for text in _shape_texts(package, part_of_kind(attached, "drawing")):
            blocks.add(text)
        comments += _comments(package, attached)
    blocks.enter(1, "Comments")
    for comment in comments:
        blocks.add(comment)
    return blocks.document("xlsx")


def enter_sheet(blocks: Blocks, name: str, *, hidden: bool) -> None:
    blocks.enter(1, f"{name} (hidden)" if hidden else name)


class _Cells:
    def __init__(
        self, styles: dict[str, _Style], strings: list[_Text], *, is_calculated: bool
    ) -> None:
        self._is_calculated = is_calculated
        self._shared: dict[str, str] = {}  # the cell that holds each shared formula
        self._styles = styles
        self._strings = strings
        self._unstyled = _Style(NumberFormat("General"), PLAIN)
        self._grid = Grid()
        self._characters = 0
        self._number = lru_cache(maxsize=4096)(NumberFormat.stored)  # dates and prices recur

    def rows(self, rows: Iterator[Element]) -> Iterator[Row]:
        number = 0
        for row in rows:
            number = int(row.get("r", number + 1))
            cells: list[str] = []
            column = 0
            for cell in row.findall("c"):
                column = _column(cell.get("r", "").rstrip("0123456789")) or column + 1
                if len(cell) and (text := self._shown(cell)):
                    cells += [""] * (column - 1 - len(cells))
                    cells.append(text)
                    self._characters += len(text)  # each cell may copy one long string
                    check_length(self._characters)
            self._grid.count(number, len(cells))
            if cells:
                yield number, cells

    def _shown(self, cell: Element) -> str:
        number_format, look = self._styles.get(cell.get("s", "0"), self._unstyled)
        kind = cell.get("t", "n")
        if kind == "inlineStr" and (inline := cell.find("is")) is not None:
            return number_format.text(_text(inline).shown(look))
        value = cell.findtext("v")
        formula = cell.find("f")
        if formula is not None and self._lacks_result(kind, value):
            return self._formula(formula, cell.get("r", ""))
        if not value:
            return ""
        if kind == "s":
            return number_format.text(self._strings[int(value)].shown(look))
        if kind == "n":
            text = self._number(number_format, value)
        elif kind == "d":
            text = _iso_moment(value, number_format)
        elif kind == "b":
            text = spell(value in ("1", "true"))
        else:
            text = number_format.text(_unescaped(value))
        return text if look == PLAIN else as_seen([(text, look)])

    def _lacks_result(self, kind: str, value: str | None) -> bool:
        """Libraries do not calculate. They leave no value, or a zero for Excel to replace."""
        if value == "0":
            return not self._is_calculated
        return value is None or (not value and kind != "str")

    def _formula(self, formula: Element, place: str) -> str:
        group = formula.get("si")
        if formula.text:
            if group:
                self._shared[group] = place
            return f"={_unescaped(formula.text)}"
        return f"(formula as in {self._shared[group]})" if group in self._shared else ""


@lru_cache(maxsize=1024)
def _column(letters: str) -> int:
    number = 0
    for letter in letters.upper()[:3]:
        number = number * 26 + ord(letter) - ord("A") + 1
    return min(max(number, 0), 26**3)


def _iso_moment(value: str, number_format: NumberFormat) -> str:
    """Strict workbooks store dates as text."""
    try:
        moment = datetime.fromisoformat(value).replace(tzinfo=None)
    except ValueError:
        return value
    if not number_format.is_date or moment.year <= 1904:
        return value
    return number_format.number((moment - DAY_ZERO) / timedelta(days=1) - number_format.days_late)


def _text(item: Element) -> _Text:
    """Without `rPh`, the readings of Japanese words."""
    lead = _unescaped(item.findtext("t", ""))
    runs: list[Run] = []
    for run in item.findall("r"):
        text = _unescaped(run.findtext("t", ""))
        font = run.find("rPr")
        if font is None and not runs:
            lead += text
        else:
            runs.append((text, _look(font)))
    return _Text(lead, as_seen(runs) if runs else "")


def _unescaped(text: str) -> str:
    if "_x" not in text:
        return text
    return whole_characters(_ESCAPE.sub(lambda escape: chr(int(escape[1], 16)), text))


def _look(font: Element | None) -> Look:
    if font is None:
        return PLAIN
    strike = font.find("strike")
    struck = strike is not None and strike.get("val") not in ("0", "false")
    alignment = font.find("vertAlign")
    if alignment is None:
        return Look(struck=struck)
    return Look(_SHIFTS.get(alignment.get("val", ""), ""), struck)


def _starts_in_1904(workbook: Element) -> bool:
    properties = workbook.find("workbookPr")
    return properties is not None and properties.get("date1904") in ("1", "true")


def _is_calculated(workbook: Element) -> bool:
    settings = workbook.find("calcPr")
    return settings is None or settings.get("fullCalcOnLoad") not in ("1", "true")


def _styles(sheet: Element, from_1904: bool) -> dict[str, _Style]:
    codes = dict(BUILT_IN)
    for each in sheet.iterfind("numFmts/numFmt"):
        codes[int(each.get("numFmtId", "0"))] = each.get("formatCode", "General")
    looks = dict(enumerate(map(_look, sheet.iterfind("fonts/*"))))

    @cache
    def number_format(id: int) -> NumberFormat:
        return NumberFormat(codes.get(id, "General"), from_1904=from_1904)

    styles = {}
    for index, style in enumerate(sheet.iterfind("cellXfs/xf")):
        look = looks.get(int(style.get("fontId", "0")), PLAIN)
        styles[str(index)] = _Style(number_format(int(style.get("numFmtId", "0"))), look)
    return styles


def _shape_texts(package: Package, drawing: str) -> Iterator[str]:
    """Of a chart only its titles, since its figures are in the cells."""
    relations = package.relations(drawing) if drawing else {}
    for shape in shown_shapes(package.tree(drawing)):
        yield drawing_text(shape).strip()
        for id in graphic_ids(shape):
            if id in relations:
                yield drawing_text(package.tree(relations[id].part)).strip()


def _comments(package: Package, attached: dict[str, Relation]) -> Iterator[str]:
    comments = package.tree(part_of_kind(attached, "comments"))
    for text in comments.iterfind("commentList/comment/text"):
        yield _text(text).shown(PLAIN).strip()
