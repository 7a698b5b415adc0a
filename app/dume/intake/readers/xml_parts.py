"""XML, parsed within limits. Tags lose their prefixes, which programs choose as they like."""

from collections.abc import Container, Iterator
from typing import IO
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from dume.intake.readers.document import DEEPEST, over_limit, too_deep

MOST_ELEMENTS = 5_000_000  # held at once
LONGEST_TAG = 10_000_000  # bytes; expat reads an unfinished one again with each piece

_PIECE = 1 << 18


def parse_tree(stream: IO[bytes]) -> Element:
    (root,) = parse_each(stream, None)
    return root


def parse_each(stream: IO[bytes], wanted: str | None) -> Iterator[Element]:
    """Each element with the wanted tag, which is then let go; or else the root alone."""
    builder = TreeBuilder()
    local_names: dict[str, str] = {}
    opened: list[Element] = []
    finished: list[Element] = []
    held = 0

    def start(name: str, attributes: dict[str, str]) -> None:
        nonlocal held
        if name not in local_names:
            local_names[name] = name.rpartition(":")[2]
        opened.append(builder.start(local_names[name], attributes))
        held += 1
        if len(opened) > DEEPEST:
            raise too_deep()

    def end(name: str) -> None:
        nonlocal held
        element = builder.end(opened.pop().tag)
        if not opened and wanted is None:
            finished.append(element)
        elif opened and element.tag == wanted:
            finished.append(element)
            del opened[-1][:]
            held = 0

    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartDoctypeDeclHandler = _refuse_entities
    parser.StartElementHandler = start
    parser.EndElementHandler = end
    parser.CharacterDataHandler = builder.data
    while True:
        piece = stream.read(_PIECE)
        parser.Parse(piece, not piece)
        if held > MOST_ELEMENTS:
            raise over_limit("XML size", f"{MOST_ELEMENTS:,} elements")
        if piece and stream.tell() - parser.CurrentByteIndex > LONGEST_TAG:
            raise over_limit("XML size", f"{LONGEST_TAG:,} bytes in one tag")
        yield from finished
        finished.clear()
        if not piece:
            return


def _refuse_entities(name: str, system: str | None, public: str | None, defines_any: bool) -> None:
    """An entity can stand for any amount of text, and no office program defines one."""
    if defines_any:
        raise over_limit("XML entity", "none may be defined")


def attribute(element: Element | None, name: str, default: str = "") -> str:
    """One that has a prefix, whichever that is."""
    if element is not None:
        ending = ":" + name
        for key, value in element.items():
            if key.endswith(ending):
                return value
    return default


def value_at(element: Element, path: str) -> str:
    """Word writes each setting as an element with a `val`."""
    return attribute(element.find(path), "val")


def outermost(root: Element, tags: Container[str], skipped: Container[str]) -> Iterator[Element]:
    """The elements with these tags that lie in no other of them, nor in a skipped one."""
    waiting = list(reversed(root))
    while waiting:
        element = waiting.pop()
        if element.tag in tags:
            yield element
        elif element.tag not in skipped:
            waiting += reversed(element)
