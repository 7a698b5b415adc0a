"""Follows RTF's control words. Each group inherits the settings of the one around it."""

import re
from collections import Counter
from copy import copy
from dataclasses import dataclass, field

from dume.core.decoding import whole_characters
from dume.intake.readers.blocks import Blocks
from dume.intake.readers.document import DEEPEST, too_deep
from dume.intake.readers.looks import PLAIN, Look, Run, Shift, as_seen, box
from dume.intake.readers.notes import Asides, note_mark
from dume.intake.readers.rtf.fonts import Fonts
from dume.intake.readers.rtf.table import Table
from dume.intake.readers.rtf.tokens import tokens
from dume.intake.readers.tables import add_table

_CHARACTERS = {
    "line": "\n",
    "tab": "\t",
    "~": " ",
    "_": "-",
    "emspace": " ",
    "enspace": " ",
    "emdash": "—",
    "endash": "–",
    "bullet": "•",
    "nestcell": " ",
    "nestrow": "\n",
    "lquote": "‘",
    "rquote": "’",
    "ldblquote": "“",
    "rdblquote": "”",
    "qmspace": " ",
}
_ENDS_OF_PARAGRAPHS = frozenset({"par", "sect", "page", "\n", "\r"})
_SHIFTS: dict[str, Shift] = {"super": "raised", "up": "raised", "sub": "lowered", "dn": "lowered"}
_ASIDES = {
    "footnote": "Footnotes",
    "annotation": "Comments",
    **dict.fromkeys(("header", "headerl", "headerr", "headerf"), "Header"),
    **dict.fromkeys(("footer", "footerl", "footerr", "footerf"), "Footer"),
}
# A group that opens with `\*` is skipped too, unless it is one of the next.
_SKIPPED = """
colortbl info pict objdata nonshppict shprslt nonesttables sp xe tc revtbl filetbl listtable
listoverridetable pntxta pntxtb ftnsep ftnsepc aftnsep aftnsepc
"""
_SKIPPED_GROUPS = frozenset(_SKIPPED.split())
_ENTERED = frozenset({*_ASIDES, "shpinst", "fldinst", "formfield", "ffl", "ffname", "ud"})
_SETTINGS = ("fonttbl", "stylesheet", "fldinst", "ffl", "ffname")
_HEADING_STYLE = re.compile(r"(?i)\s*(?:heading ([1-9])|title)")
_AS_DEFAULT = 25  # in `\ffres`


@dataclass
class _Aside:
    heading: str
    runs: list[Run] = field(default_factory=list)
    is_numbered: bool = False


@dataclass
class _FormField:
    start: int  # in the runs
    name: str = ""
    entries: list[str] = field(default_factory=list)
    numbers: dict[str, int] = field(default_factory=dict)

    def chosen(self) -> str:
        result = self.numbers.get("ffres", _AS_DEFAULT)
        if result == _AS_DEFAULT:
            result = self.numbers.get("ffdefres", 0)
        if self.numbers.get("fftype") == 1:
            return box(result == 1)
        return self.entries[result] if 0 <= result < len(self.entries) else ""


@dataclass
class _Group:
    look: Look = PLAIN
    is_deleted: bool = False
    font: int | None = None
    style: int = 0
    level: int = 0  # of a heading
    in_table: bool = False
    stand_ins: int = 1  # how many bytes follow each `\u`, for programs without Unicode
    setting: str = ""  # what its text defines, if it is not to be read
    aside: _Aside | None = None
    form_field: _FormField | None = None


class Reader:
    def __init__(self, blocks: Blocks) -> None:
        self._blocks = blocks
        self._group = _Group()
        self._outer: list[_Group] = []
        self._fonts = Fonts()
        self._levels: dict[int, int] = {}  # of headings, by style
        self._body: list[Run] = []  # of the paragraph or cell that is open
        self._table = Table()
        self._asides = Asides()
        self._numbered = Counter[str]()
        self._to_pass = 0  # stand-ins

    def read(self, data: bytes) -> None:
        skipped_depth = 0
        is_optional = False
        for word, number, text in tokens(data):
            if skipped_depth:
                skipped_depth += (word == "{") - (word == "}")
                if not skipped_depth:
                    self._close_group()
            elif word == "{":
                self._open_group()
            elif word == "}":
                self._close_group()
            elif word in _SKIPPED_GROUPS or (is_optional and word not in _ENTERED):
                skipped_depth = 1
            elif word:
                self._obey(word, number)
            else:
                self._take_bytes(text)
            is_optional = word == "*"
        while self._outer:
            self._close_group()
        self._group.in_table = False
        self._end_paragraph()
        self._asides.move_to(self._blocks)

    @property
    def _runs(self) -> list[Run]:
        return self._group.aside.runs if self._group.aside else self._body

    @property
    def _font(self) -> int:
        return self._fonts.default if self._group.font is None else self._group.font

    @property
    def _is_unseen(self) -> bool:
        return self._group.is_deleted or self._group.look.hidden

    def _open_group(self) -> None:
        if len(self._outer) == DEEPEST:
            raise too_deep()
        self._outer.append(self._group)
        self._group = copy(self._group)
        self._to_pass = 0

    def _close_group(self) -> None:
        if not self._outer:
            return
        closed, self._group = self._group, self._outer.pop()
        self._to_pass = 0
        if closed.aside and closed.aside is not self._group.aside:
            self._end_aside(closed.aside)
        elif closed.form_field and closed.form_field is not self._group.form_field:
            self._end_field(closed.form_field)

    def _obey(self, word: str, number: int | None) -> None:
        group = self._group
        is_on = number != 0
        if self._to_pass and (word in _CHARACTERS or word in _ENDS_OF_PARAGRAPHS):
            self._to_pass -= 1
        elif word in _CHARACTERS:
            self._write(_CHARACTERS[word])
        elif word in _ENDS_OF_PARAGRAPHS:
            self._end_paragraph()
        elif word == "plain":
            group.look = PLAIN
            group.is_deleted = False
            group.font = None
        elif word == "pard":
            group.style = group.level = 0
            group.in_table = False
        elif word in _SHIFTS or word == "nosupersub":
            group.look = group.look._replace(shift=_SHIFTS.get(word, "") if is_on else "")
        elif word in ("strike", "striked"):
            group.look = group.look._replace(struck=is_on)
        elif word == "v":
            group.look = group.look._replace(hidden=is_on)
        elif word in ("deleted", "mvf"):
            group.is_deleted = is_on
        elif word in ("intbl", "trowd", "cellx", "cell", "row"):
            self._obey_in_table(word, number or 0)
        elif word in _SETTINGS or word in ("upr", "ud", "field") or word in _ASIDES:
            self._enter(word)
        elif word == "ftnalt" and group.aside:
            group.aside.heading = "Endnotes"
        elif word == "chftn" and group.aside:
            group.aside.is_numbered = True
        elif number is not None:
            self._set(word, number)

    def _set(self, word: str, number: int) -> None:
        group = self._group
        if word == "u":
            character = chr(number % 0x10000)
            self._write(self._fonts.drawn(character, self._font) if number < 0 else character)
            self._to_pass = group.stand_ins
        elif word == "uc":
            group.stand_ins = max(number, 0)
        elif word == "f":
            group.font = number
        elif word == "s":
            group.style = number
        elif word == "outlinelevel":
            group.level = number + 1 if 0 <= number < 9 else 0
        elif word == "ansicpg":
            self._fonts.code_page = number
        elif word == "deff":
            self._fonts.default = number
        elif word == "fcharset":
            self._fonts.set_charset(self._font, number)
        elif word in ("fftype", "ffres", "ffdefres") and group.form_field:
            group.form_field.numbers[word] = number

    def _enter(self, word: str) -> None:
        group = self._group
        if word in _ASIDES:
            group.aside = _Aside(_ASIDES[word])
            group.look = PLAIN
            group.form_field = None
        elif word == "field":
            group.form_field = _FormField(len(self._runs))
        elif word == "upr":  # it holds its text twice, and the copy under `\ud` is in Unicode
            group.setting = group.setting or word
        elif word == "ud":
            group.setting = group.setting.removesuffix("upr")
        else:
            group.setting = word
            if word == "ffl" and group.form_field:
                group.form_field.entries.append("")

    def _obey_in_table(self, word: str, number: int) -> None:
        if self._group.aside:
            self._write({"cell": " | ", "row": "\n"}.get(word, ""))
        elif word == "intbl":
            self._group.in_table = True
        elif word == "trowd":
            self._table.edges = []
        elif word == "cellx":
            self._table.edges.append(number)
        elif word == "cell":
            self._table.cells.append(self._take_text(self._body))
        else:
            self._table.end_row()
            self._group.in_table = False

    def _take_bytes(self, data: bytes) -> None:
        passed = min(self._to_pass, len(data))
        self._to_pass -= passed
        if self._group.setting == "fonttbl":
            self._fonts.set_name(self._font, data.decode("latin-1"))
        else:
            self._write(self._fonts.decoded(data[passed:], self._font))

    def _write(self, text: str) -> None:
        group = self._group
        if not group.setting:
            if not group.is_deleted:
                self._runs.append((text, group.look))
        elif group.setting == "stylesheet" and (heading := _HEADING_STYLE.match(text)):
            self._levels[group.style] = int(heading[1] or 1)
        elif group.setting == "ffname" and group.form_field:
            group.form_field.name = text
        elif group.setting == "ffl" and group.form_field:
            group.form_field.entries[-1] = (group.form_field.entries[-1] + text)[:255]

    def _end_paragraph(self) -> None:
        group = self._group
        if group.aside or group.in_table or group.setting:
            self._write("\n")
            return
        add_table(self._blocks, self._table.take_rows())
        text = self._take_text(self._body)
        if text and (level := group.level or self._levels.get(group.style)):
            self._blocks.enter(level, text)
        self._blocks.add(text)

    def _end_aside(self, aside: _Aside) -> None:
        if self._is_unseen:
            return
        mark = ""
        if aside.is_numbered:
            self._numbered[aside.heading] += 1
            is_endnote = aside.heading == "Endnotes"
            mark = note_mark(self._numbered[aside.heading], is_endnote=is_endnote)
            self._runs.append((mark, self._group.look._replace(shift="")))
        self._asides.add(aside.heading, f"{mark} {self._take_text(aside.runs)}".strip())

    def _end_field(self, form_field: _FormField) -> None:
        if not form_field.numbers and not form_field.name:
            return  # a link, a page number or the like
        typed = as_seen(self._runs[form_field.start :]).strip()
        del self._runs[form_field.start :]
        self._write(self._blocks.conceal_field([form_field.name], form_field.chosen() or typed))

    @staticmethod
    def _take_text(runs: list[Run]) -> str:
        text = whole_characters(as_seen(runs)).replace("\r", "\n").strip()
        runs.clear()
        return text
