import pytest

from dume.intake.readers import read_document
from dume.kinds.documents.chunks import Chunk
from tests.intake.readers.samples import opendocument, placeless, text_of

DELETION = (
    '<text:tracked-changes><text:changed-region text:id="c"><text:deletion><text:p>30</text:p>'
    "</text:deletion></text:changed-region></text:tracked-changes>"
)
FORM = (
    '<office:forms><form:form><form:text form:id="a" form:current-value="Ana"/>'
    '<form:checkbox form:id="b" form:label="Paid" form:current-state="checked"/>'
    '<form:text form:id="c" form:name="Password" form:current-value="open sesame"/>'
    "</form:form></office:forms>"
)


def row(*cells, settings=""):
    each = (
        c if c.startswith("<") else f"<table:table-cell>{p(c)}</table:table-cell>" for c in cells
    )
    return f"<table:table-row {settings}>{''.join(each)}</table:table-row>"


def p(text):
    return f"<text:p>{text}</text:p>"


@pytest.mark.parametrize(
    ("content", "shown"),
    [
        ('<text:change text:change-id="c"/>60', "60"),
        ('<text:change-start text:change-id="c"/>30<text:change-end text:change-id="c"/>60', "60"),
        ('<text:change-start text:change-id="d"/>60<text:change-end text:change-id="d"/>', "60"),
        ('a<text:s text:c="2"/>b<text:tab/>c<text:line-break/>d\n  e', "a  b\tc\nd e"),
        ('<text:hidden-text text:is-hidden="true">draft</text:hidden-text>', ""),
        ('<draw:control draw:control="a"/>', " Ana "),
        ('<draw:control draw:control="b"/>', " ☒ Paid "),
        ('<draw:control draw:control="c"/>', " [REDACTED:password] "),
        (
            '<text:text-input text:description="Password">x y</text:text-input>',
            "[REDACTED:password]",
        ),
        ('<field:fieldmark field:type="vnd.oasis.opendocument.field.FORMCHECKBOX"/>', "☐"),
        (f"<draw:frame><draw:text-box>{p('boxed')}</draw:text-box></draw:frame>", "\nboxed\n"),
    ],
)
def test_changes_spaces_and_fields(content, shown):
    data = opendocument("text", DELETION + FORM + p(f"({content})"))
    assert text_of("a.odt", data) == f"({shown})"


def test_text_keeps_headings_tables_notes_and_margins():
    note = f"<text:note><text:note-citation>1</text:note-citation><text:note-body>{p('Net.')}"
    note += "</text:note-body></text:note>"
    comment = f"<office:annotation><dc:creator>Al</dc:creator>{p('Is it?')}</office:annotation>"
    rows = row("user", "city", "password") + row("al", "<table:covered-table-cell/>", "open sesame")
    body = f'<text:h text:outline-level="1">Fees</text:h>{p(f"$20{note}{comment} a month")}'
    body += f'<text:section text:display="none">{p("Draft")}</text:section>'
    body += f"<text:list><text:list-item>{p('Cash')}</text:list-item></text:list>"
    master = f"<style:master-page><style:footer>{p('Page foot')}</style:footer></style:master-page>"
    parts = {
        "styles.xml": f"<styles><office:master-styles>{master}</office:master-styles></styles>"
    }
    data = opendocument("text", f"{body}<table:table>{rows}</table:table>", parts=parts)
    assert placeless(read_document("a.odt", data)) == [
        ("Fees", "Fees\n$20[1] a month\nCash"),
        ("Fees > user | city | password", "user | city | password\nal |  | [REDACTED:password]"),
        ("Comments", "Is it?"),
        ("Footer", "Page foot"),
        ("Footnotes", "[1] Net."),
    ]


def test_a_sheet_gives_what_its_cells_show_however_they_are_repeated():
    twice = '<table:table-cell table:number-columns-repeated="2" office:value="0.075">'
    twice += f"{p('7.5%')}</table:table-cell>"
    rest = '<table:table-cell table:number-columns-repeated="16000"/>'
    rows = row(rest, settings='table:number-rows-repeated="2"') + row("item", "low", "high", rest)
    rows += row("tea", twice, settings='table:number-rows-repeated="2"')
    rows += row(rest, settings='table:number-rows-repeated="1048000"')
    data = opendocument("spreadsheet", f'<table:table table:name="Tax">{rows}</table:table>')
    text = "item | low | high\ntea | 7.5% | 7.5%\ntea | 7.5% | 7.5%"
    assert read_document("a.ods", data).chunks == [Chunk(text, 3, None, "Tax > item | low | high")]


def test_slides_keep_their_titles_and_notes():
    def frame(role, text):
        box = f"<draw:text-box>{p(text)}</draw:text-box>"
        return f'<draw:frame presentation:class="{role}">{box}</draw:frame>'

    notes = f"<presentation:notes>{frame('notes', 'Say why.')}</presentation:notes>"
    slide = frame("outline", "Three days") + frame("title", "Refunds") + frame("page-number", "2")
    data = opendocument("presentation", f"<draw:page/><draw:page>{slide}{notes}</draw:page>")
    assert read_document("a.odp", data).chunks == [
        Chunk("Refunds\nThree days", page=2, heading="Refunds"),
        Chunk("Say why.", page=2, heading="Refunds > Notes"),
    ]


def test_a_sheet_keeps_its_text_boxes_and_formulas_without_a_result():
    box = f"<draw:frame><draw:text-box>{p('Prices exclude VAT')}</draw:text-box></draw:frame>"
    cells = row("4", '<table:table-cell table:formula="of:=[.A1]*2"/>')
    sheet = f"<table:table><table:shapes>{box}</table:shapes>{cells}</table:table>"
    data = opendocument("spreadsheet", sheet)
    assert text_of("a.ods", data) == "4 | =[.A1]*2\nPrices exclude VAT"
