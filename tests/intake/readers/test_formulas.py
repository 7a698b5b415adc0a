"""A formula reads the same as MathML and as Office's equations."""

import re

import pptx
import pytest

from tests.intake.readers.samples import book, edited, opendocument, saved, text_of, zipped


def tokens(source):
    return re.findall(r"\d+|.", source)


def mathml(node):
    """A node is plain text, a list of neighbours, or a tuple of a construct and its parts."""
    if isinstance(node, str):
        tags = ("mn" if each.isdigit() else "mi" for each in tokens(node))
        pieces = (f"<{tag}>{each}</{tag}>" for tag, each in zip(tags, tokens(node), strict=True))
        return f"<mrow>{''.join(pieces)}</mrow>"
    if isinstance(node, list):
        return f"<mrow>{''.join(map(mathml, node))}</mrow>"
    return CONSTRUCTS[node[0]][0].format(*map(mathml, node[1:]))


def omml(node):
    if isinstance(node, str):
        return f"<r><t>{node}</t></r>"
    if isinstance(node, list):
        return "".join(map(omml, node))
    return CONSTRUCTS[node[0]][1].format(*map(omml, node[1:]))


CONSTRUCTS = {
    "/": ("<mfrac>{}{}</mfrac>", "<f><num>{}</num><den>{}</den></f>"),
    "choose": (
        '<mfenced><mfrac linethickness="0px">{}{}</mfrac></mfenced>',
        '<d><e><f><fPr><type m:val="noBar"/></fPr><num>{}</num><den>{}</den></f></e></d>',
    ),
    "√": ("<msqrt>{}</msqrt>", "<rad><deg/><e>{}</e></rad>"),
    "root": ("<mroot>{1}{0}</mroot>", "<rad><deg>{}</deg><e>{}</e></rad>"),
    "^": ("<msup>{}{}</msup>", "<sSup><e>{}</e><sup>{}</sup></sSup>"),
    "_": ("<msub>{}{}</msub>", "<sSub><e>{}</e><sub>{}</sub></sSub>"),
    "before": (
        "<mmultiscripts>{2}<mprescripts/>{0}{1}</mmultiscripts>",
        "<sPre><sub>{}</sub><sup>{}</sup><e>{}</e></sPre>",
    ),
    "∑": (
        "<munderover><mo>∑</mo>{}{}</munderover>{}",
        '<nary><naryPr><chr m:val="∑"/></naryPr><sub>{}</sub><sup>{}</sup><e>{}</e></nary>',
    ),
    "bar": (
        "<mover>{}<mo>¯</mo></mover>",
        '<bar><barPr><pos m:val="top"/></barPr><e>{}</e></bar>',
    ),
    "unseen": (
        "<mphantom>{}</mphantom>",
        '<phant><phantPr><show m:val="0"/></phantPr><e>{}</e></phant>',
    ),
    "matrix": (
        "<mtable>" + "<mtr><mtd>{}</mtd><mtd>{}</mtd></mtr>" * 2 + "</mtable>",
        "<m>" + "<mr><e>{}</e><e>{}</e></mr>" * 2 + "</m>",
    ),
}
HALF = ("/", "1", "2")
FORMULAS = {
    "1/2": HALF,
    "2 1/2": ["2", HALF],
    "1/2 x": [HALF, "x"],
    "(a+b)/(2c)": ("/", "a+b", "2c"),
    "(1/2)/3": ("/", HALF, "3"),
    "(1/2)²": ("^", HALF, "2"),
    "(5; 2)": ("choose", "5", "2"),
    "√2": ("√", "2"),
    "√2 3": [("√", "2"), "3"],
    "2 ³√(x+1)": ["2", ("root", "3", "x+1")],
    "10⁻³": ("^", "10", "−3"),
    "2^(3²)": ("^", "2", ("^", "3", "2")),
    "(2³)²": ("^", ("^", "2", "3"), "2"),
    "m/s²": ("^", "m/s", "2"),
    "e^st": ("^", "e", "st"),
    "H₂O": [("_", "H", "2"), "O"],
    "a_n x": [("_", "a", "n"), "x"],
    "2 ₆¹⁴C": ["2", ("before", "6", "14", "C")],
    "∑_(i=1)^∞ i": ("∑", "i=1", "∞", "i"),
    "0.3\u0305": ["0.", ("bar", "3")],
    "1": ["1", ("unseen", "0")],
    "1 2; 3 4": ("matrix", "1", "2", "3", "4"),
}


def annotated(node):
    annotation = '<annotation encoding="application/x-tex">99</annotation>'
    annotation += "<annotation-xml><apply><cn>99</cn></apply></annotation-xml>"
    return f"<math><semantics><mrow>{mathml(node)}</mrow>{annotation}</semantics></math>"


def as_html(before, node, after):
    return f"<p>{before}{annotated(node).replace('><', '>  <')}{after}</p>".encode()


def as_epub(before, node, after):
    prefixed = re.sub("<(/?)", r"<\1mml:", annotated(node))
    return book({"a.xhtml": f"<p>{before}{prefixed}{after}</p>"})


def as_odt(before, node, after):
    frame = '<draw:frame><draw:object xlink:href="./Object 1"/></draw:frame>'
    entry = '<file-entry m:full-path="Object 1/" '
    entry += 'm:media-type="application/vnd.oasis.opendocument.formula"/>'
    parts = {"META-INF/manifest.xml": f"<manifest>{entry}</manifest>"}
    parts["Object 1/content.xml"] = annotated(node)
    return opendocument("text", f"<text:p>{before}{frame}{after}</text:p>", parts=parts)


def equation(before, node, after):
    return f"{omml(before)}<oMath>{omml(node)}</oMath>{omml(after)}"


def word(paragraph):
    start = '<Relationships><Relationship Type="/officeDocument" Target="a.xml"/></Relationships>'
    return zipped({"_rels/.rels": start, "a.xml": f"<document><p>{paragraph}</p></document>"})


def as_docx(before, node, after):
    return word(equation(before, node, after))


def as_pptx(before, node, after):
    slides = pptx.Presentation()
    slides.slides.add_slide(slides.slide_layouts[6]).shapes.add_textbox(0, 0, 9, 9).text = "?"
    return edited(saved(slides), b"<a:r><a:t>?</a:t></a:r>", equation(before, node, after).encode())


@pytest.mark.parametrize("write", [as_html, as_epub, as_odt, as_docx, as_pptx])
def test_a_formula_keeps_its_value(write):
    name = write.__name__.replace("as_", "a.")
    for shown, node in FORMULAS.items():
        assert text_of(name, write("Use ", node, " cup")) == f"Use {shown} cup"
    assert text_of(name, write("2", HALF, "3")) == "2 1/2 3"


def test_the_lines_of_an_equation_stay_apart():
    lines = f"<oMath>{omml('x=1')}</oMath><oMath>{omml('2y=3')}</oMath>"
    assert text_of("a.docx", word(f"<oMathPara>{lines}</oMathPara>")) == "x=1; 2y=3"


KATEX = '<span><span>{}</span><span class="katex-html"><span>2</span><span>1</span></span></span>'


@pytest.mark.parametrize(
    ("markup", "shown"),
    [
        ("Use <math><mfrac><mn>1</mn><mn>2</mn></mfrac></math> cup", "Use 1/2 cup"),
        ("<math>\n<mfrac>\n<mn> 1 </mn>\n<mn>2</mn>\n</mfrac>\n</math>", "1/2"),
        ("<math><mi>sin</mi><mo>&ApplyFunction;</mo><mi>x</mi></math>", "sin x"),
        ("<math><mtext>10<sup>6</sup> rows</mtext></math>", "10⁶ rows"),
        ("<math display=block><mn>1</mn></math><math display=block><mn>2</mn></math>", "1 2"),
        (f"<s>{annotated(HALF)}</s>", "~~1/2~~"),
        (KATEX.format(annotated(HALF)), "1/2"),
        ("<p><math><msqrt><mn>2<p>Next<math/> one", "√2\nNext one"),
        ("<math>" + "<mrow>" * 20_000 + "<mn>7</mn>", "7"),
    ],
    ids=lambda value: value[:30],
)
def test_formulas_as_pages_write_them(markup, shown):
    assert text_of("a.html", markup.encode()) == shown
