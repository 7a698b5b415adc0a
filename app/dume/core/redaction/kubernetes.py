"""The data of a Kubernetes Secret, all of which is secret whatever its keys are called."""

from collections.abc import Iterator, Sequence

from dume.core.redaction.braces import Span, opening_before, own_words, values_from
from dume.core.redaction.scanning import Cue, Pattern, Secret, line_start
from dume.core.redaction.values import is_blank

CUES = (Cue("kind", followed_by=r"""["']?[ \t]*+(?::|=>?)\s*+["'`]?secret\b"""),)

_KIND = Pattern(
    r"""(?i)["']?kind["']?\s*+(?P<operator>:|=>?)\s*+(?P<quote>["'`]?)secret["'`]?"""
    r"(?P<goes_on>(?: as const)?(?:[ \t]++(?:#|//)[^\n]{0,200}+)?\s*+[,})])?"
)
_DATA_KEY = r"""["']?(?:data|stringData|string_data)["']?[ \t]*+"""
_DATA_IN_BRACES = Pattern(rf"{_DATA_KEY}(?::|=>?)\s*+(?:\{{(?![{{%#])|dict\()")

_NEIGHBOURS = 3  # a Secret may name others, and its annotations may repeat it

_LINE = Pattern(r"(?m)^(?P<margin>[ \t]*+(?P<dash>- ++)?)(?P<rest>[^\r\n]*+)")
_FIELD = Pattern(r"""["']?[\w./-]++["']?[ \t]*+:(?:[ \t]++|$)""")
_DATA = Pattern(rf"{_DATA_KEY}:[ \t]*+(?:#.*)?")
_SCALAR = Pattern(r""""(.*)"|'(.*)'|(?![|>#])(.+?)(?:[ \t]++#.*)?""")


def secret_data(text: str, places: Sequence[int]) -> Iterator[Secret]:
    """A Secret's data lies within a few cues to either side, so text is read only a few times."""
    keys = [place - text.endswith(('"', "'"), 0, place) for place in places]
    bounds = [0] * _NEIGHBOURS + keys + [len(text)] * _NEIGHBOURS
    for earliest, key, latest in zip(bounds, keys, bounds[2 * _NEIGHBOURS :], strict=False):
        for start, end in _data(text, earliest, key, latest):
            if not is_blank(text[start:end]):
                yield Secret(start, end, "secret")


def _data(text: str, earliest: int, key: int, latest: int) -> Iterator[Span]:
    kind = _KIND.match(text, key)
    if kind is None:
        return
    if kind["operator"] == ":" and not kind["goes_on"]:
        yield from _in_yaml(text, earliest, key, latest)
        return
    brackets = "{}()" if kind["operator"] == "=" else "{}"
    opening = opening_before(text, earliest, key, brackets)
    is_entry = kind["quote"] and kind["goes_on"]
    if not (opening.is_shown or is_entry):  # a sentence about one
        return
    end = 0
    for word in own_words(text, opening.end, latest, brackets):
        if word >= end and (data := _DATA_IN_BRACES.match(text, word, latest)):
            spans, end = values_from(text, data.end(), latest, is_code=bool(kind["quote"]))
            yield from spans


def _in_yaml(text: str, earliest: int, place: int, latest: int) -> Iterator[Span]:
    start = line_start(text, place)
    if text[start:place].strip(" \t-"):
        return
    depth = place - start
    spans: list[Span] = []
    is_data = False
    entry_depth = 0
    braces_end = 0
    for line in _LINE.finditer(text, earliest, latest):
        rest, margin = line["rest"].rstrip(), len(line["margin"])
        if not rest or rest.startswith("#") or line.start() < braces_end:
            continue
        is_outside = margin < depth or (margin == depth and not _FIELD.match(rest))
        if is_outside or (margin == depth and line["dash"]):
            if line.start() > place:
                break
            spans = []  # they were another object's
        if margin <= depth:
            is_data = margin == depth and _DATA.fullmatch(rest) is not None
            entry_depth = 0
            data = _DATA_IN_BRACES.match(text, line.start("rest"), latest)
            if data and margin == depth:
                values, braces_end = values_from(text, data.end(), latest, is_code=False)
                spans += values
        elif is_data:
            entry_depth = entry_depth or margin
            spans += _entry(rest, line.start("rest"), is_continued=margin > entry_depth)
    yield from spans


def _entry(line: str, start: int, *, is_continued: bool) -> list[Span]:
    if is_continued:
        return [(start, start + len(line))]
    key = _FIELD.match(line)
    if key is None:
        return []
    if len(line) > 1000:
        return [(start + key.end(), start + len(line))]
    value = _SCALAR.fullmatch(line, key.end())
    if value is None:
        return []
    first, last = value.span(value.lastindex or 0)
    return [(start + first, start + last)]
