"""Java's `.properties`: each setting with its escapes spelt out and its continued lines joined."""

import io
import re
from collections.abc import Iterator

from msgspec.structs import replace

from dume.core.decoding import whole_characters
from dume.intake.readers.blocks import Blocks
from dume.intake.readers.config import read_fields
from dume.intake.readers.document import Document

_SETTING = re.compile(r"((?:[^\s=:\\]|\\.?)*+)(\s*+[=:]?\s*+)(.*)", re.DOTALL)
# Java drops any other backslash, but its writer more likely meant a path or a pattern.
_ESCAPE = re.compile(r"""\\(?:u([0-9A-Fa-f]{4})|([ntrf\\ =:#!'"]))""")
_CONTROLS = {"n": "\n", "t": "\t", "r": "", "f": "\n"}


def read_properties(role: str, text: str) -> Document:
    blocks = Blocks()
    as_ini = []
    for number, line in _whole_lines(text):
        setting = None if line.startswith(("#", "!")) else _SETTING.fullmatch(line)
        if setting is None:
            blocks.add(_unescaped(line), number)
            continue
        key, separator, value = map(_unescaped, setting.groups())
        blocks.add(key + separator + blocks.conceal(key, value), number)
        if role and "\n" not in key + value:
            as_ini.append(f"{key}={value}")
    fields, notes = read_fields("ini", role, "\n".join(as_ini))
    return replace(blocks.document("properties", notes), fields=fields)


def _whole_lines(text: str) -> Iterator[tuple[int, str]]:
    """Each with the number of the line on which it starts."""
    pieces: list[str] = []
    for number, line in enumerate(io.StringIO(text + "\n\n"), 1):
        line = line.lstrip().removesuffix("\n")
        is_comment = not pieces and line.startswith(("#", "!"))
        backslashes = len(line) - len(line.rstrip("\\"))
        if backslashes % 2 and not is_comment:
            pieces.append(line[:-1])
        else:
            yield number - len(pieces), "".join([*pieces, line])
            pieces.clear()


def _unescaped(text: str) -> str:
    if "\\" not in text:
        return text
    return whole_characters(_ESCAPE.sub(_character, text)).replace("\r", "")


def _character(escape: re.Match[str]) -> str:
    code, letter = escape.groups()
    return chr(int(code, 16)) if code else _CONTROLS.get(letter, letter)
