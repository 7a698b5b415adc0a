import io
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from zipfile import ZIP_DEFLATED, ZipFile

import docx
import pytest
import xlsxwriter
from openpyxl.comments import Comment

from dume.intake.readers import UnreadableError, read_document
from dume.kinds.documents.chunks import Chunk
from tests.intake.readers.samples import (
    ROWS,
    edited,
    joined,
    pdf,
    placeless,
    report,
    saved,
    text_of,
    workbook,
)

HEADER = "item | city | price"
TABLE = (f"Stock > {HEADER}", f"{HEADER}\nCrème | Zürich | 4.5\nTea | Köln | 3")


def test_docx_keeps_tables_in_order_and_what_stands_outside_the_body():
    word = report()
    word.sections[0].footer.paragraphs[0].text = "Page foot"
    word.add_comment(word.paragraphs[1].runs[0], "Is it?")
    run = b"<w:r><w:t>After the table.</w:t></w:r>"
    data = edited(saved(word), run, b"<w:ins>" + run + b"</w:ins>")
    assert placeless(read_document("a.docx", data)) == [
        ("Stock", "Stock\nBefore the table."),
        TABLE,
        ("Stock", "After the table."),
        ("Comments", "Is it?"),
        ("Footer", "Page foot"),
    ]


def test_merged_cells_keep_a_secret_under_its_column():
    word = report([["first", "last", "password"], ["Al", "", "open sesame"]])
    word.tables[0].cell(1, 0).merge(word.tables[0].cell(1, 1))
    assert "Al |  | [REDACTED:password]" in joined(read_document("a.docx", saved(word)))


def test_xlsx_keeps_every_sheet_with_its_rows():
    log = [[], ["when", "ok", "api key"], [date(2024, 1, 2), True, "open sesame"]]
    book = workbook(Stock=ROWS, Log=log)
    book["Log"].sheet_state = "hidden"
    book["Log"]["A2"].comment = Comment("In UTC", "")
    header, row = "when | ok | api key", "2024-01-02 | true | [REDACTED:api_key]"
    assert read_document("a.xlsx", saved(book)).chunks == [
        Chunk(TABLE[1], 1, heading=TABLE[0]),
        Chunk(f"{header}\n{row}", 2, heading=f"Log (hidden) > {header}"),
        Chunk("In UTC", heading="Comments"),
    ]


@pytest.mark.parametrize("margin", [[], [None, None]])
def test_titles_empty_rows_and_margins_in_a_sheet(margin):
    rows = [["May"], [], *(margin + row for row in (ROWS[0], [], ROWS[1], [None], ROWS[2]))]
    document = read_document("a.xlsx", saved(workbook(Stock=rows)))
    assert placeless(document) == [("Stock", "May"), TABLE]


def test_a_sheet_keeps_its_text_boxes_and_the_titles_of_its_charts():
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream) as book:
        sheet = book.add_worksheet("Stock")
        for number, row in enumerate(ROWS):
            sheet.write_row(number, 0, row)
        sheet.insert_textbox("E2", "Prices exclude VAT\npassword: hunter2")
        chart = book.add_chart({"type": "bar"})
        chart.add_series({"values": "=Stock!$C$2:$C$3"})
        chart.set_title({"name": "By city"})
        sheet.insert_chart("E9", chart)
    assert placeless(read_document("a.xlsx", stream.getvalue())) == [
        TABLE,
        ("Stock", "By city\nPrices exclude VAT\npassword: [REDACTED:password]"),
    ]


@pytest.mark.parametrize(
    ("cell", "shown"),
    [
        ('<c r="B1"><f>A1*2</f><v></v></c>', "4 | =A1*2"),
        ('<c r="B1" t="str"><f>A1*2</f></c>', "4 | =A1*2"),
        ('<c r="B1"><f>A1*2</f><v>8</v></c>', "4 | 8"),
        ('<c r="B1" t="str"><f>""</f><v></v></c>', "4"),
        (
            '<c r="B1"><f t="shared" si="0">A1*2</f></c><c r="C1"><f t="shared" si="0"/></c>',
            "4 | =A1*2 | (formula as in B1)",
        ),
    ],
)
def test_a_formula_stands_in_for_a_result_that_was_not_stored(cell, shown):
    data = edited(saved(workbook(Sums=[[4]])), b"</row>", f"{cell}</row>".encode())
    assert text_of("a.xlsx", data) == shown


def test_formulas_as_libraries_write_them():
    assert text_of("a.xlsx", saved(workbook(Sums=[[4, "=A1*2"]]))) == "4 | =A1*2"
    stream = io.BytesIO()
    with xlsxwriter.Workbook(stream) as book:
        book.add_worksheet().write_row(0, 0, [0, "=A1*2"])
    assert text_of("a.xlsx", stream.getvalue()) == "0 | =A1*2"
    calculated = edited(stream.getvalue(), b' fullCalcOnLoad="1"', b"")
    assert text_of("a.xlsx", calculated) == "0 | 0"


@pytest.mark.parametrize("formula", ['="open sesame"', '=CONCAT("open ","sesame")', '=A2&"sesame"'])
def test_a_formula_under_a_secrets_name_is_a_secret(formula):
    rows = [["user", "password", "city"], ["al", formula, "Oslo"]]
    assert "sesame" not in text_of("a.xlsx", saved(workbook(Staff=rows)))


def test_a_false_dimension_loses_no_rows():
    data = edited(saved(workbook(Stock=ROWS)), b'ref="A1:C3"', b'ref="A1:A1"')
    assert placeless(read_document("a.xlsx", data)) == [TABLE]


def test_a_sheet_past_the_limit_is_refused():
    data = edited(saved(workbook(Stock=ROWS)), b'<row r="3"', b'<row r="900000000"')
    with pytest.raises(UnreadableError, match="sheet size limit"):
        read_document("a.xlsx", data)


@pytest.mark.parametrize("declared", [None, 10])
def test_an_archive_that_expands_too_far_is_refused(declared):
    stream = io.BytesIO()
    with ZipFile(stream, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("word/document.xml", bytes(65 * 1024 * 1024))
        archive.filelist[0].file_size = declared or archive.filelist[0].file_size
    with pytest.raises(UnreadableError, match="archive expansion limit"):
        read_document("a.docx", stream.getvalue())


def test_pdf_chunks_know_their_page_on_any_thread():
    data = pdf("Café\nopens", "", "Closes")
    with ThreadPoolExecutor(8) as pool:
        for document in pool.map(read_document, ["a.pdf"] * 100, [data] * 100):
            assert document.chunks == [Chunk("Café\nopens", page=1), Chunk("Closes", page=3)]
            assert document.notes == ("no text layer on 1 of its 3 pages",)


LOCK = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O({'o' * 32})/U({'u' * 32})>>/ID[(a)(a)]"


@pytest.mark.parametrize(
    ("name", "make", "reason"),
    [
        ("a.pdf", lambda: pdf(""), "no text layer"),
        ("a.pdf", lambda: pdf("x", trailer=LOCK), "encrypted"),
        ("a.pdf", lambda: pdf(*[""] * 10_001), "PDF page limit"),
        ("a.pdf", lambda: b"%PDF-1.4 and no more", "broken PDF"),
        ("a.docx", lambda: saved(docx.Document()), "no text layer"),
        ("a.docx", lambda: b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "encrypted"),
        ("a.docx", lambda: saved(workbook(Stock=ROWS)), "broken DOCX"),
        ("a.xlsx", lambda: b"PK", "broken XLSX"),
        ("a.xlsx", lambda: b"", "an empty file"),
    ],
)
def test_each_refusal_gives_its_reason(name, make, reason):
    with pytest.raises(UnreadableError, match=reason):
        read_document(name, make())
