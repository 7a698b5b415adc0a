"""The text of shapes, tables, charts and diagrams, as slides, Word and Excel hold them."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from dume.intake.readers.blocks import Blocks
from dume.intake.readers.looks import PLAIN, Look, Run, Shift, as_seen, in_font
from dume.intake.readers.office.equations import equation_text
from dume.intake.readers.office.number_formats import NumberFormat
from dume.intake.readers.office.slide_lists import Bullets, SlideList, bullets_of
from dume.intake.readers.tables import Grid, add_table
from dume.intake.readers.xml_parts import attribute, outermost

_FALLBACK = ("Fallback",)  # a second copy, for older programs
_SHAPES = ("sp", "graphicFrame", "grpSp")
_EQUATIONS = ("oMath", "oMathPara")


def shown_shapes(root: Element) -> Iterator[Element]:
    """Those that are shown, with groups taken apart."""
    for shape in outermost(root, _SHAPES, _FALLBACK):
        properties = shape.find("*/cNvPr")
        if properties is not None and properties.get("hidden") in ("1", "true"):
            continue
        if shape.tag == "grpSp":
            yield from shown_shapes(shape)
        else:
            yield shape


def add_drawing(blocks: Blocks, root: Element, inherited: Bullets | None = None) -> None:
    items = SlideList((inherited or {}) | bullets_of(root))
    for element in outermost(root, ("p", "tbl", "plotArea"), _FALLBACK):
        if element.tag == "p":
            blocks.add(_paragraph(element, items))
        elif element.tag == "tbl":
            rows = (map(_cell, row.findall("tc")) for row in element.findall("tr"))
            add_table(blocks, ((None, list(cells)) for cells in rows))
        else:
            add_drawing(blocks, element)  # the titles of its axes
            _add_series(blocks, element)


def drawing_text(root: Element) -> str:
    items = SlideList(bullets_of(root))
    return "\n".join(_paragraph(each, items) for each in outermost(root, ("p",), _FALLBACK))


def _cell(cell: Element) -> str:
    is_covered = cell.get("hMerge") in ("1", "true") or cell.get("vMerge") in ("1", "true")
    return "" if is_covered else drawing_text(cell)


def _paragraph(paragraph: Element, items: SlideList) -> str:
    runs: list[Run] = []
    for element in outermost(paragraph, ("r", "fld", "br", *_EQUATIONS), _FALLBACK):
        if element.tag == "br":
            runs.append(("\n", PLAIN))
        elif element.tag in _EQUATIONS:
            runs.append((equation_text(element), PLAIN))
        else:
            runs.append((_run_text(element), _look(element.find("rPr"))))
    text = as_seen(runs).strip()
    return items.number(paragraph) + text if text else ""


def _run_text(run: Element) -> str:
    text = run.findtext("t", "")
    font = run.find("rPr/sym")
    if font is None:
        return text
    name = font.get("typeface", "")
    return "".join(in_font(each, name) if "\uf020" <= each <= "\uf0ff" else each for each in text)


def _look(properties: Element | None) -> Look:
    if properties is None:
        return PLAIN
    baseline = float(properties.get("baseline", "0").removesuffix("%"))
    shift: Shift = ""
    if baseline:
        shift = "raised" if baseline > 0 else "lowered"
    return Look(shift, struck=properties.get("strike", "noStrike") != "noStrike")


def _add_series(blocks: Blocks, plot: Element) -> None:
    """A chart's figures as a table, with a row for each category."""
    all_series = list(outermost(plot, ("ser",), _FALLBACK))
    if not all_series:
        return
    names = [" ".join(_points(series, "tx").values()) for series in all_series]
    categories = _points(all_series[0], "cat", "xVal")
    columns = [categories, *(_points(series, "val", "yVal") for series in all_series)]
    places = dict.fromkeys(place for column in columns for place in column)
    Grid().count(len(places), len(places) * len(columns))
    rows = ([column.get(place, "") for column in columns] for place in places)
    add_table(blocks, ((None, cells) for cells in (["category", *names], *rows)))


def _points(series: Element, *tags: str) -> dict[str, str]:
    """The values that the chart last showed, by their place in it."""
    points: dict[str, str] = {}
    for source in outermost(series, tags, ("dLbls", "errBars", "trendline", "extLst")):
        code = source.findtext(".//formatCode")
        number_format = NumberFormat(code or "General")
        for point in source.iter("pt"):
            value = point.findtext("v", "")
            points.setdefault(point.get("idx", ""), number_format.stored(value) if code else value)
    return points


def graphic_ids(shape: Element) -> list[str]:
    """The ids by which a shape refers to the part that holds its chart or diagram."""
    charts = [attribute(each, "id") for each in shape.iter("chart")]
    return charts + [attribute(each, "dm") for each in shape.iter("relIds")]
