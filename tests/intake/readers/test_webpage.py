from dume.kinds.documents.chunks import Chunk
from tests.intake.readers.samples import joined, read

PAGE = """\
<!DOCTYPE html><title>Shop</title><style>p { color: red }</style>
<H1 class="a>b">Caf&eacute;</H1>
<p>Cr<b>è</b>me <img alt="a bowl"> if 1 < 2<p>Next
<h2>Staff</h2>
<table><tr><th>user<th>password<th>city
<tr><td>al<td>open sesame<td><p>Oslo</table>
<pre>
  indented</pre><!-- check this -->
<script>if (a<b) start()</script>
"""


def test_a_page_keeps_its_words_structure_and_lines():
    header = "user | password | city"
    assert read("a.html", PAGE).chunks == [
        Chunk("Shop", 1),
        Chunk("Café\nCrème if 1 < 2\na bowl\nNext", 2, heading="Café"),
        Chunk("Staff", 4, heading="Café > Staff"),
        Chunk(f"{header}\nal | [REDACTED:password] | Oslo", 5, heading=f"Café > Staff > {header}"),
        Chunk("  indented\ncheck this\nif (a<b) start()", 8, heading="Café > Staff"),
    ]


def test_unclosed_markup_loses_no_words():
    assert joined(read("a.html", "<p>one <!-- two")) == "one\ntwo"
    assert joined(read("a.html", "<p>one <two three")) == "one <two three"


def test_a_secret_in_a_long_heading_is_not_half_kept():
    assert "ghp_" not in repr(read("a.html", f"<h1>{'x ' * 55}ghp_{'a1B2' * 9}</h1>"))
