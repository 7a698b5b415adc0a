"""A PDF is refused by name or gives text that can be stored. Only PDFium may call one broken.

The seeds are not compressed, and PDFium mends offsets, so most changed files still draw a page.
"""

import io

import msgspec
from PIL import Image
from pypdfium2 import PdfiumError
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

import dume.intake.readers.pdf.pages  # noqa: F401 - or it is imported too late to be watched
from dume.intake.readers import UnreadableError, read_document
from dume.intake.readers.cutting import LONGEST
from tests.intake.readers import samples

WORDS = [" 0 Tf", " -9 Tf", " 3 Tr", " 4 Ts", " 0 Tz", " 0 0 0 0 0 0 Tm", " 0 1 -1 0 0 0 cm"]
WORDS += ["9" * 38, "-" + "9" * 38, " 0.0000001", "\\000", "\\r", "-) Tj T* (", "password"]
WORDS += ["<FEFFD83D>", "<D83DDE00>", "<FFFE>", "/Rotate 90", "/UserUnit 0", "/F 2", "/Ff 8192"]
WORDS += ["/Widget", "/FreeText", "/StrikeOut", "/Btn", "/Ch", "/Opt[]", "/Kids[]", " 1 0 R"]
_STRIKE = "/Subtype/StrikeOut/Rect[40 750 90 770]/QuadPoints[40 769 90 769 40 757 90 757]"
_NOTES = f"<<{_STRIKE}/Contents(Why?)>><</Subtype/FreeText/Rect[99 755 200 770]/Contents(Typed)>>"
_CODES = "begincmap 2 beginbfchar <41> <D83DDE00> <42> <0001> endbfchar endcmap"


def prepare(_folder):
    plain = samples.pdf("A B hyphen-\nated", "")
    noted = plain.replace(b"/MediaBox", f"/Annots[{_NOTES}]/MediaBox".encode(), 1)
    codes = f"99 0 obj\n<</Length {len(_CODES)}>>\nstream\n{_CODES}\nendstream\nendobj\ntrailer"
    mapped = plain.replace(b"/Encoding", b"/ToUnicode 99 0 R/Encoding")
    return [plain, noted, mapped.replace(b"trailer", codes.encode()), _drawn(), _form()], check


def _drawn():
    page = Canvas(io.BytesIO(), pageCompression=0)
    page.beginForm("struck")
    page.drawString(72, 700, "Old price")
    page.line(72, 704, 120, 704)
    page.endForm()
    page.doForm("struck")
    page.drawImage(ImageReader(Image.new("L", (1, 1))), 60, 480, 200, 50)
    for y, size, rise, mode in [(600, 8, 4, 0), (560, 8, -2, 0), (500, 12, 0, 3), (99, 12, 0, 3)]:
        text = page.beginText(72, y)
        text.setFont("Helvetica", 12)
        text.setTextRenderMode(0)
        text.textOut("10")
        text.setFont("Helvetica", size)
        text.setRise(rise)
        text.setTextRenderMode(mode)
        text.textOut("3")
        page.drawText(text)
    return page.getpdfdata()


def _form():
    page = Canvas(io.BytesIO(), pageCompression=0)
    page.drawString(72, 700, "Name:")
    page.acroForm.textfield("Zoë", name="a", tooltip="Password", x=120, y=695)
    page.acroForm.choice("g", name="b", options=[("Basic", "b"), ("Gold", "g")], x=120, y=665)
    page.acroForm.checkbox(checked=True, name="c", x=50, y=695)
    return page.getpdfdata()


def check(data):
    try:
        document = read_document("a.pdf", data)
    except UnreadableError as error:
        if error.__cause__ is None or isinstance(error.__cause__, PdfiumError):
            return
        raise error.__cause__ from None
    msgspec.msgpack.encode(document)
    assert all(0 < len(chunk.text) <= LONGEST for chunk in document.chunks)
