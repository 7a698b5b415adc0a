"""A document is refused by name or gives text that can be stored. Only an archive can be broken.

An input is a file's name, a line end and its bytes. Changed bytes are seldom still an archive, so
one is spelt as the names and contents of its parts, with a NUL between them.
"""

import io
from xml.parsers.expat import ExpatError
from zipfile import BadZipFile, ZipFile

import msgspec

from dume.intake.readers import UnreadableError, read_document
from dume.intake.readers.cutting import LONGEST
from tests.intake.readers import samples

WORDS = ["{\\*", "\\u-10179?", "\\'e9", "\\cell", "\\row", "{\\field", "{\\footnote", "\\ansicpg"]
WORDS += ["=?utf-8?q?", "; charset=", "; filename*=", "multipart/mixed; boundary=a", "\n--a\n"]
WORDS += ["<table>", "<td rowspan=2>", "<style>", "<select>", "<sup>", "<s>", "&#", "</", '=""']
WORDS += ["\\ud83d", "_xD83D_", "\\\n", "\r", "password", "-1", "1e999", "nan", "99999999999"]
_ARCHIVES = (".docx", ".xlsx", ".pptx", ".odt", ".epub")
_UNREAD_PARTS = ("theme", "Layout", "Master", "docProps", "Effects", "word/styles", "numbering")
# Malformed XML, a part or string that is missing, or a number that is none.
_DAMAGE = (BadZipFile, ExpatError, LookupError, ValueError)


def prepare(_folder):
    files = {name: text.encode() for name, text in samples.TEXTS.items()}
    files |= {path.name: path.read_bytes() for path in samples.FOLDER.glob("*.*")}
    files["table.docx"] = samples.saved(samples.report())
    return [spelt(name, data) for name, data in files.items() if ".pdf" not in name], check


def spelt(name, data):
    if name.endswith(_ARCHIVES):
        with ZipFile(io.BytesIO(data)) as archive:
            parts = [it for it in archive.namelist() if not any(map(it.count, _UNREAD_PARTS))]
            pairs = [(part.encode(), archive.read(part)) for part in parts]
        data = b"\0".join(b"\0".join(pair) for pair in pairs if b"\0" not in pair[1])
    return name.encode() + b"\n" + data


def check(data):
    first_line, _, data = data.partition(b"\n")
    name = first_line.decode(errors="ignore")
    is_archive = name.endswith(_ARCHIVES)
    if is_archive:
        pieces = data.split(b"\0")
        names = (piece[:200].decode(errors="ignore") or "part" for piece in pieces[::2])
        data = samples.zipped(dict(zip(names, pieces[1::2], strict=False)))
    try:
        document = read_document(name, data)
    except UnreadableError as error:
        cause = error.__cause__
        if cause is None or isinstance(cause, BadZipFile):
            return
        if is_archive and isinstance(cause, _DAMAGE):
            return
        raise cause from None
    msgspec.msgpack.encode(document)
    assert all(0 < len(chunk.text) <= LONGEST for chunk in document.chunks)
