"""Items keep the numbers that a program shows before them."""

import re
from html import escape

import docx
import pptx
import pytest
from lxml import etree

from dume.intake.readers import read_document
from dume.intake.readers.numbering import numeral
from tests.core.test_secret_shapes import SECRETS, shapes
from tests.intake.readers.samples import book, opendocument, placeless, saved, text_of
from tests.intake.readers.test_word import run, written


def lines(name, data):
    return text_of(name, data).replace("\n", " / ")


@pytest.mark.parametrize(
    ("number", "style", "shown"),
    [
        (28, "a", "ab"),
        (28, "AA", "BB"),
        (1994, "I", "MCMXCIV"),
        (7, "01", "07"),
        (0, "a", "0"),
        (-1, "i", "-1"),
        (2**31, "i", "2147483648"),
        (2**31, "aa", "2147483648"),
    ],
)
def test_numerals(number, style, shown):
    assert numeral(number, style) == shown


@pytest.mark.parametrize(
    ("markup", "shown"),
    [
        ("<ol><li>Stop app<li>Drain<li>Restart</ol>", "1. Stop app / 2. Drain / 3. Restart"),
        ("<ol start=4 type=I><li>a<li value=9>b<li type=a>c</ol>", "IV. a / IX. b / j. c"),
        ("<ol><li>a<ol type=a><li>b</ol><ul><li>c</ul><li>d</ol>e", "1. a / a. b / c / 2. d / e"),
        ("<ol><li><ol><li>a</ol></ol>", "1. 1. a"),
        ("<ol>\n<li>\n<p>\na</p>\n<p>b</p></li></ol>", "1. a / b"),
        ("<ol><li><li hidden>a<li>b<li></ol>c", "2. b / c"),
        ("<ol reversed><li>a<ul><li>b</ul><li>c</ol>", "2. a / b / 1. c"),
        ("<ol reversed start=9><li>a<li>b</ol>", "9. a / 8. b"),
        ("<style>.x { list-style: none }</style><ol class=x><li>a</ol>", "a"),
        ("<ol style='list-style-type: lower-roman'><li>a</ol>", "i. a"),
        ("<ol><li><s>a</s><li><math><msqrt><mn>2</mn></msqrt></math>", "1. ~~a~~ / 2. √2"),
        ("<table><tr><td>Do<td><ol><li>a<li>b</ol></table>", "Do | 1. a 2. b"),
        (f"<ol type=i start={'9' * 5000}><li>a</ol>", "i. a"),
    ],
    ids=lambda value: value[:40],
)
def test_a_page_and_a_book(markup, shown):
    assert lines("a.html", markup.encode()) == shown
    assert lines("a.epub", book({"a.xhtml": markup})) == shown


def level(depth, kind, template, start=1, more=""):
    return (
        f'<w:lvl w:ilvl="{depth}"><w:start w:val="{start}"/><w:numFmt w:val="{kind}"/>{more}'
        f'<w:lvlText w:val="{template}"/></w:lvl>'
    )


def numbering(*levels):
    """Three lists of one definition, of which the last starts again at 7."""
    restart = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="7"/></w:lvlOverride>'
    lists = "".join(
        f'<w:num w:numId="{id}"><w:abstractNumId w:val="0"/>{more}</w:num>'
        for id, more in enumerate(["", "", restart], 1)
    )
    return f'<w:abstractNum w:abstractNumId="0">{"".join(levels)}</w:abstractNum>{lists}'


def item(text, depth=0, id=1, end=""):
    settings = f'<w:numPr><w:ilvl w:val="{depth}"/><w:numId w:val="{id}"/></w:numPr>'
    return f"<w:p><w:pPr>{settings}<w:rPr>{end}</w:rPr></w:pPr>{run(text)}</w:p>"


def table(*rows):
    cells = ("".join(f"<w:tc>{cell}</w:tc>" for cell in row) for row in rows)
    return f"<w:tbl>{''.join(f'<w:tr>{each}</w:tr>' for each in cells)}</w:tbl>"


def plain(text):
    return item(text, id=0)


DECIMAL = level(0, "decimal", "%1.")
NESTED = item("a") + item("b", 1) + item("c") + item("d", 1)


@pytest.mark.parametrize(
    ("levels", "body", "shown"),
    [
        ([DECIMAL, level(1, "lowerLetter", "(%2)")], NESTED, "1. a / (a) b / 2. c / (a) d"),
        ([DECIMAL, level(1, "bullet", "o")], NESTED, "1. a / b / 2. c / d"),
        (
            [DECIMAL, level(1, "decimal", "%1.%2", more='<w:lvlRestart w:val="0"/>')],
            NESTED,
            "1. a / 1.1 b / 2. c / 2.2 d",
        ),
        (
            [level(0, "upperRoman", "Part %1", 4), level(1, "decimal", "%1.%2", 1, "<w:isLgl/>")],
            NESTED,
            "Part IV a / 4.1 b / Part V c / 5.1 d",
        ),
        ([DECIMAL], item("a") + plain("b") + item("c", id=2), "1. a / b / 2. c"),
        ([DECIMAL], item("a") + item("b", id=3) + item("c", id=3), "1. a / 7. b / 8. c"),
        ([DECIMAL], item("") + item("", end="<w:del/>") + item(" a"), "2. a"),
        (
            [DECIMAL],
            table([plain("No"), plain("Step")], [item(""), plain("a")], [item(""), plain("b")]),
            "No | Step / 1. | a / 2. | b",
        ),
        ([level(0, "upperLetter", "%1" * 5000, 2**31)], item("a"), "2147483648. a"),
        ([DECIMAL], item("a", 10**9) + item("b", id=8), "a / b"),
    ],
    ids=range(10),
)
def test_word(levels, body, shown):
    assert lines("a.docx", written(body, numbering=numbering(*levels))) == shown


def test_word_numbers_by_style_and_in_headings():
    word = docx.Document()
    word.styles["Heading 1"].base_style = word.styles["List Number 2"]
    word.add_heading("Failover", 1)
    for text, style in [("Stop", "List Number"), ("Wait", "List Bullet"), ("Go", "List Number")]:
        word.add_paragraph(text, style)
    assert placeless(read_document("a.docx", saved(word))) == [
        ("1. Failover", "1. Failover\n1. Stop\nWait\n2. Go")
    ]


LEVELS = (
    '<text:list-level-style-number text:level="1" style:num-format="1" style:num-suffix="."/>'
    '<text:list-level-style-number text:level="2" style:num-format="a" style:num-prefix="(" '
    'style:num-suffix=")" text:display-levels="2" text:start-value="2"/>'
    '<text:list-level-style-bullet text:level="3"/>'
)
STYLES = (
    f'<text:list-style style:name="L">{LEVELS}</text:list-style><text:list-style style:name="M">'
    '<text:list-level-style-number text:level="1" style:num-format="I"/></text:list-style>'
    f"<text:outline-style>{LEVELS.replace('list-level-style-number', 'outline-level-style')}"
    "</text:outline-style>"
)


def listed(*items, settings='text:style-name="L"'):
    whole = (each if each.startswith("<text:list-") else entry(each) for each in items)
    return f"<text:list {settings}>{''.join(whole)}</text:list>"


def entry(text, inner="", settings=""):
    paragraph = f"<text:p>{text}</text:p>" if text else ""
    return f"<text:list-item {settings}>{paragraph}{inner}</text:list-item>"


@pytest.mark.parametrize(
    ("body", "shown"),
    [
        (listed("a", "b") + listed("c"), "1. a / 2. b / 1. c"),
        (listed(entry("a", "<text:p>b</text:p>"), "c"), "1. a / b / 2. c"),
        (listed(entry("a", settings='text:start-value="7"'), "b"), "7. a / 8. b"),
        (
            listed(entry("a", listed(entry("b", listed("c")), settings="")), "d"),
            "1. a / (1.b) b / c / 2. d",
        ),
        (listed("a", entry("", listed("b")), "c"), "1. a / (1.b) b / 2. c"),
        (
            listed("a", settings='text:style-name="L" xml:id="x"')
            + listed("b", "c")
            + listed("d", settings='text:style-name="L" text:continue-list="x"')
            + listed("e", settings='text:style-name="L" text:continue-numbering="true"'),
            "1. a / 1. b / 2. c / 2. d / 3. e",
        ),
        (listed("<text:list-header><text:p>a</text:p></text:list-header>", "b"), "a / 1. b"),
        ('<text:h>a</text:h><text:h text:outline-level="2">b</text:h>', "1. a / (1.b) b"),
        ("<text:h><text:number>5.</text:number>a</text:h>", "5. a"),
    ],
    ids=range(9),
)
def test_opendocument_text(body, shown):
    assert lines("a.odt", opendocument("text", body, STYLES)) == shown


def test_opendocument_slides_count_by_shape():
    frame = "<draw:frame><draw:text-box>{}</draw:text-box></draw:frame>".format
    first = listed("a") + listed("b") + listed("c", settings='text:style-name="M"')
    slide = f"<draw:page>{frame(first)}{frame(listed('d'))}</draw:page>"
    assert lines("a.odp", opendocument("presentation", slide, STYLES)) == "1. a / 2. b / I c / 1. d"


DRAWING = "{http://schemas.openxmlformats.org/drawingml/2006/main}"


def slide_of(*paragraphs):
    slides = pptx.Presentation()
    frame = slides.slides.add_slide(slides.slide_layouts[1]).placeholders[1].text_frame
    for text, depth, settings in paragraphs:
        paragraph = frame.add_paragraph()
        paragraph.text = text
        paragraph.level = depth
        if settings:
            etree.SubElement(paragraph._pPr, f"{DRAWING}buAutoNum", settings)
    return slides


def test_slides():
    figures = {"type": "arabicPeriod"}
    letters = {"type": "alphaLcParenR"}
    roman = {"type": "romanUcParenBoth", "startAt": "4"}
    slides = slide_of(
        *[("a", 0, figures), ("b", 1, letters), ("", 0, figures), ("c", 0, figures)],
        *[("d", 1, letters), ("e", 0, None), ("f", 0, figures), ("g", 0, roman), ("h", 0, roman)],
    )
    shown = "1. a / a) b / 2. c / a) d / e / 1. f / (IV) g / (V) h"
    assert lines("a.pptx", saved(slides)) == shown


def test_a_slide_is_numbered_by_its_layout():
    slides = slide_of(("a", 0, None), ("b", 1, None), ("c", 0, None))
    style = slides.slide_layouts[1].placeholders[1]._element.find(f".//{DRAWING}lstStyle")
    first = etree.SubElement(style, f"{DRAWING}lvl1pPr")
    etree.SubElement(first, f"{DRAWING}buAutoNum", type="arabicPeriod")
    assert lines("a.pptx", saved(slides)) == "1. a / b / 2. c"


def as_html(texts, numbered):
    tag = "ol" if numbered else "ul"
    return f"<{tag}>{''.join(f'<li>{escape(text)}' for text in texts)}</{tag}>".encode()


def as_docx(texts, numbered):
    body = "".join(item(escape(text), id=int(numbered)) for text in texts)
    return written(body, numbering=numbering(DECIMAL))


def as_odt(texts, numbered):
    return opendocument("text", listed(*map(escape, texts)), STYLES if numbered else "")


@pytest.mark.parametrize("write", [as_html, as_docx, as_odt])
def test_a_number_hides_no_secret(write):
    name = write.__name__.replace("as_", "a.")
    for kind, (secret, *_) in SECRETS.items():
        for shape in shapes(kind):
            texts = shape.replace("§", secret).splitlines()
            bare = text_of(name, write(texts, numbered=False))
            numbered = text_of(name, write(texts, numbered=True))
            assert numbered.count(secret) <= bare.count(secret), shape
            assert re.match(r"\d+\. ", numbered), shape


@pytest.mark.parametrize(
    "rows",
    [
        [[item("User"), item("al")], [item("Password"), item("open sesame")]],
        [[item("user"), item("password"), item("city")], [item("al"), item("open sesame")]],
        [[item(""), plain("User"), plain("al")], [item(""), plain("Password"), plain("a sesame")]],
        [[plain("User"), plain("al")], [plain("Password"), plain("open sesame"), item("")]],
    ],
    ids=range(4),
)
def test_a_number_hides_no_secret_in_a_table(rows):
    text = text_of("a.docx", written(table(*rows), numbering=numbering(DECIMAL)))
    assert "sesame" not in text
    assert "[REDACTED:password]" in text


def test_words_in_a_number_may_name_a_secret():
    data = written(item("hunter2"), numbering=numbering(level(0, "decimal", "%1. Password:")))
    assert text_of("a.docx", data) == "1. Password: [REDACTED:password]"


@pytest.mark.parametrize("step", ["Enter your password:", "Change the password", "Type the PIN:"])
def test_a_number_is_not_taken_for_a_secret(step):
    assert lines("a.html", as_html([step, "Click Save"], True)) == f"1. {step} / 2. Click Save"
