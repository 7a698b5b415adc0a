"""PPTX: each slide under its title, and then its notes and comments."""

from collections.abc import Callable
from functools import cache, partial
from xml.etree.ElementTree import Element

from dume.intake.readers.blocks import Blocks
from dume.intake.readers.document import Document
from dume.intake.readers.office.drawings import add_drawing, drawing_text, graphic_ids, shown_shapes
from dume.intake.readers.office.slide_lists import Bullets, bullets_of
from dume.intake.readers.package import Package, part_of_kind
from dume.intake.readers.xml_parts import attribute

_TITLES = ("title", "ctrTitle")
_MARGINS_OF_NOTES = ("sldNum", "hdr", "ftr", "dt")

_Layouts = Callable[[str], dict[str, Bullets]]


def read_pptx(data: bytes) -> Document:
    package = Package(data)
    main, presentation = package.main_part("presentation")
    relations = package.relations(main)
    blocks = Blocks()
    layouts = cache(partial(_layout_bullets, package))
    for number, slide in enumerate(presentation.iterfind("sldIdLst/sldId"), 1):
        blocks.page = number
        _add_slide(blocks, package, relations[attribute(slide, "id")].part, layouts)
    return blocks.document_with_text("pptx")


def enter_slide(blocks: Blocks, title: str, *, hidden: bool) -> None:
    heading = title.strip() or f"Slide {blocks.page}"
    blocks.enter(1, f"{heading} (hidden)" if hidden else heading)


def _add_slide(blocks: Blocks, package: Package, part: str, layouts: _Layouts) -> None:
    slide = package.tree(part)
    relations = package.relations(part)
    shapes = [shape for shape in shown_shapes(slide) if _role(shape) != "sldNum"]
    shapes.sort(key=lambda shape: _role(shape) not in _TITLES)
    title = " ".join(drawing_text(shape) for shape in shapes if _role(shape) in _TITLES)
    enter_slide(blocks, title, hidden=slide.get("show") in ("0", "false"))
    layout = layouts(part_of_kind(relations, "slideLayout"))
    for shape in shapes:
        add_drawing(blocks, shape, layout.get(_placeholder_index(shape)))
        for id in graphic_ids(shape):
            if id in relations:
                add_drawing(blocks, package.tree(relations[id].part))

    blocks.enter(2, "Notes")
    for shape in shown_shapes(package.tree(part_of_kind(relations, "notesSlide"))):
        if _role(shape) not in _MARGINS_OF_NOTES:
            add_drawing(blocks, shape)

    blocks.enter(2, "Comments")
    for comment in package.tree(part_of_kind(relations, "comments")):
        blocks.add(comment.findtext("text") or drawing_text(comment))


def _layout_bullets(package: Package, part: str) -> dict[str, Bullets]:
    """By placeholder. A layout for an agenda numbers whatever is typed into it."""
    shapes = filter(_placeholder_index, shown_shapes(package.tree(part)))
    return {_placeholder_index(shape): bullets_of(shape) for shape in shapes}


def _placeholder_index(shape: Element) -> str:
    placeholder = shape.find("*/nvPr/ph")
    return "" if placeholder is None else placeholder.get("idx", "0")


def _role(shape: Element) -> str:
    placeholder = shape.find("*/nvPr/ph")
    return "" if placeholder is None else placeholder.get("type", "")
