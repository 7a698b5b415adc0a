"""HTML: its words without its markup, by heading, paragraph and table row.

`html.parser` takes quadratic time over unclosed tags on some supported Pythons, and other parsers
do not tell lines, so tags are found here, in one pass.
"""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from html import unescape

from dume.core.decoding import unix_lines
from dume.intake.readers import mathml
from dume.intake.readers.blocks import Blocks
from dume.intake.readers.document import Document
from dume.intake.readers.looks import PLAIN, Look, Run, as_seen
from dume.intake.readers.tables import add_table
from dume.intake.readers.web.elements import INLINE, Elements, attributes_of
from dume.intake.readers.web.fields import field_text
from dume.intake.readers.web.formula import Formula
from dume.intake.readers.web.lists import LISTS
from dume.intake.readers.web.styles import Stylesheet
from dume.intake.readers.web.table import Table

_ATTRIBUTES = r"""(?:[^>=]++|=\s*+"[^"]*+"|=\s*+'[^']*+'|=)*+"""
_TOKEN = re.compile(
    r"<!--(?P<comment>.*?)(?:-->|\Z)|<!\[CDATA\[(?P<data>.*?)(?:\]\]>|\Z)|<(?:!|\?xml)[^<>]*+>"
    rf"|<(?P<raw>script|style|select|textarea)(?![\w-])(?P<settings>{_ATTRIBUTES})"
    r"(?:(?<=/)>|>?(?P<source>.*?)(?=</(?P=raw)|\Z))"
    rf"|<(?P<closing>/?)(?P<tag>[a-z][^\s/>]*+)(?P<attributes>{_ATTRIBUTES})(?P<closed>>?)"
    r"|(?P<text>.[^<]*+)",
    re.DOTALL | re.IGNORECASE,
)
_SPOKEN = ("alt", "title", "placeholder", "aria-label")
_DESCRIBES = re.compile(r"(?i)description|keywords|author")
_COUNTS_DOWN = re.compile(r"(?i)<ol\s[^<>]*?reversed")
_HEADINGS = {f"h{level}": level for level in range(1, 7)}
_MOST_STYLESHEETS = 16

Linked = Callable[[str], Stylesheet | None]


def read_html(text: str) -> Document:
    blocks = Blocks()
    _Page(blocks, is_source=True).read(text)
    return blocks.document("html")


def add_html(blocks: Blocks, text: str, linked: Linked | None = None) -> None:
    """Of a book or a mail, whose reader meets no lines, title, comments or scripts."""
    _Page(blocks, is_source=False, linked=linked).read(unix_lines(text))


def _tag_name(written: str) -> str:
    """Books give MathML's tags a prefix of their choice."""
    tag = written.lower()
    local = tag.rpartition(":")[2]
    return local if local in mathml.TAGS else tag


def _list_lengths(text: str) -> Counter[int]:
    """By where each list starts. One that counts down needs this before its first item."""
    lengths = Counter[int]()
    opened: list[int] = []
    for token in _TOKEN.finditer(text) if _COUNTS_DOWN.search(text) else ():
        tag = (token["tag"] or "").lower()
        if tag in LISTS and token["closing"]:
            del opened[-1:]
        elif tag in LISTS:
            opened.append(token.start())
        elif tag == "li" and opened and not token["closing"]:
            lengths[opened[-1]] += 1
    return lengths


class _Page:
    def __init__(self, blocks: Blocks, *, is_source: bool, linked: Linked | None = None) -> None:
        self._blocks = blocks
        self._is_source = is_source
        self._linked = linked
        self._sheets = [Stylesheet()]
        self._elements = Elements(self._sheets)
        self._line = self._start = 1
        self._runs: list[Run] = []
        self._asides: list[str] = []
        self._level = self._tables = 0
        self._preformatted = False
        self._table = Table()
        self._formula: Formula | None = None
        self._number = ""  # of the list item that the runs open
        self._lengths = Counter[int]()
        if not is_source:
            self._sheets[0].add("title { display: none }")

    def read(self, text: str) -> None:
        self._lengths = _list_lengths(text)
        for token in _TOKEN.finditer(text):
            self._take(token)
            self._line += token[0].count("\n")
        self._end_table()

    def _take(self, token: re.Match[str]) -> None:
        if token["text"]:
            self._write(unix_lines(unescape(token["text"])), self._elements.look)
        elif token["tag"] and not token["closed"]:
            self._write(token[0], self._elements.look)
        elif token["closing"]:
            self._close(_tag_name(token["tag"]))
        elif token["tag"]:
            length = self._lengths.get(token.start(), 0)
            self._open(_tag_name(token["tag"]), token["attributes"], length=length)
        elif token["raw"]:
            self._take_raw(token)
        elif token["data"] or (token["comment"] and self._is_source):
            self._aside(token["comment"] or token["data"])

    def _open(self, tag: str, source: str, content: str = "", length: int = 0) -> None:
        attributes = attributes_of(source) if source else {}
        is_empty = source.endswith("/")
        look = self._elements.open(tag, attributes, is_empty=is_empty, length=length)
        if tag == "link":
            self._link(attributes.get("href", ""))
        if look.hidden:
            return
        if self._formula and tag in mathml.TAGS:
            self._formula.open(tag, attributes, is_empty=is_empty)
        elif tag == "math" and not is_empty:
            self._write("", look)  # the paragraph starts on this line
            self._formula = Formula(look, is_block=attributes.get("display") == "block")
        self._structure(tag, attributes)
        if tag in ("input", "select", "textarea"):
            text = unix_lines(field_text(tag, attributes, content, self._blocks))
            self._write(f" {text} ", look)
        for name, value in attributes.items():
            if name in _SPOKEN or (name == "content" and _DESCRIBES.search(source)):
                self._aside(value)

    def _close(self, tag: str) -> None:
        if self._elements.close(tag).hidden:
            return
        if tag == "math":
            self._end_formula()
        elif self._formula:
            self._formula.close(tag)
        self._structure(tag, None)

    def _end_formula(self) -> None:
        formula = self._formula
        self._formula = None
        if formula:
            self._write(formula.text(), formula.look)

    def _take_raw(self, token: re.Match[str]) -> None:
        tag, content = token["raw"].lower(), token["source"] or ""
        if tag == "style":
            if "print" not in attributes_of(token["settings"]).get("media", ""):
                self._sheets[0].add(content)
        elif tag != "script":
            self._open(tag, token["settings"], content)
        elif content and self._is_source:
            self._flush()
            self._add(content, self._line + token["settings"].count("\n"))

    def _link(self, href: str) -> None:
        if self._linked and len(self._sheets) < _MOST_STYLESHEETS and (sheet := self._linked(href)):
            self._sheets.append(sheet)

    def _write(self, text: str, look: Look) -> None:
        if look.hidden:
            return
        if text.strip():
            self._number += self._elements.take_numbers()
        if self._formula:
            self._formula.write(text, look)
            return
        if not self._runs:
            self._start = self._line
        self._runs.append((text, look))

    def _aside(self, text: str) -> None:
        """Words that are not in the flow of a paragraph follow it."""
        self._write("", PLAIN)
        self._asides.append(text)

    def _structure(self, tag: str, attributes: Mapping[str, str] | None) -> None:
        """An end tag has no attributes."""
        opens = attributes is not None
        if tag in ("label", "button"):
            self._write(" ", PLAIN)
        elif tag in INLINE:
            return
        elif tag == "table":
            self._end_table()
            self._tables = max(0, self._tables + (1 if opens else -1))
        elif self._tables and tag in ("tr", "td", "th"):
            self._flush()
            if opens and tag == "tr":
                self._table.open_row(self._place(self._line))
            elif attributes is not None:
                self._table.open_cell(self._place(self._line), attributes)
        else:
            self._flush()
            if tag in _HEADINGS:
                self._level = _HEADINGS[tag] if opens else 0
            elif tag == "pre":
                self._preformatted = opens

    def _flush(self) -> None:
        self._end_formula()  # one that was left open
        if not self._runs:
            return
        text = as_seen(self._runs)
        if not self._preformatted:
            text = "\n".join(" ".join(line.split()) for line in text.split("\n"))
        if self._number and text.strip():
            start = text.rfind("\n", 0, len(text) - len(text.lstrip())) + 1
            text = text[:start] + self._number + text[start:]
        self._number = ""
        if self._level and text.strip() and not self._table.has_rows:
            self._blocks.enter(self._level, text)
            self._level = 0
        asides = "\n".join(self._asides).strip()
        self._add(f"{text.rstrip()}\n{asides}" if text.strip() else asides, self._start)
        self._runs, self._asides = [], []

    def _add(self, text: str, line: int) -> None:
        if not text.strip():
            return
        if (cell := self._table.cell) is not None:
            cell.append(text)
        else:
            blank = text.rfind("\n", 0, len(text) - len(text.lstrip())) + 1
            self._blocks.add(text[blank:].rstrip(), self._place(line + text.count("\n", 0, blank)))

    def _place(self, line: int) -> int | None:
        return line if self._is_source else None

    def _end_table(self) -> None:
        self._flush()
        add_table(self._blocks, self._table.rows())
        self._table = Table()
