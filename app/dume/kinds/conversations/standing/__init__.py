"""The standing statements in a message: what its writer said that should shape later answers.

A message is read sentence by sentence, and a sentence clause by clause. One lasting clause makes a
statement, with its neighbours up to the nearest request. Reading stops where the message turns to
role-play or to a text to work on. A false find is quoted in every later conversation, so whatever
is doubtful is left out. No I/O.
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from dume.core.patterns import LazyPattern
from dume.kinds.conversations.standing import corrections, english, foreign, framing
from dume.kinds.conversations.standing.patterns import either, pattern_of, spelt_out

MAX_READ = 4000  # characters of a message
MAX_LENGTH = 300
MAX_STATEMENTS = 6

_MAX_SENTENCES = 60

_BULLET = r"[ \t]*(?:[-*•–]|\d{1,2}[.)])[ \t]+"
_ITEMS = LazyPattern(rf"(?:\s*\n{_BULLET}[^\r\n]+)+")
_HEADING = LazyPattern(r"[^:：]*[:：](?!//|\d|:)")
_SENTENCE_START = LazyPattern(rf"\s*(?:{_BULLET})?")
_MAY_END = r"(?![\w ])"  # which spares most places the rest
_SENTENCE_END = LazyPattern(
    _MAY_END
    + either(r"""
    (?<!\be\.g)(?<!\bi\.e)(?<!\bvs)(?<!\b[DM]r)(?<!\bMrs)(?<!\bSt)(?<!\b[A-Z])[.!?…]["”)]?(?=\s|$)
    | [。！？] | (?=[\r\n]) | $
""")
)
_SAID_OF_ONESELF = r"(?:prefer|avoid|hate|dislike|refuse|can ?not|can.?t|will only|am allergic)"
_FIRST_HALF = LazyPattern(r"i (?:am|have) (?:(?! to ).)*? (?:and|but) ")
_SECOND_HALF = LazyPattern(rf"(?:and|but) {_SAID_OF_ONESELF}\b")
_CLAUSE_BREAK = LazyPattern(
    "(?i)"
    + either(rf"""
    [,;:](?=\s) | [，；：] | (?<=ので)、? | (?<=です[がし])、 | \s[-–—]+(?=\s) | —
    | \s(?=(?:and|but|so|because|since|as|considering|given(?:\sthat)?)\s(?:i|im|ive|we|my|always
      |never)\b)
    | \s(?=(?:and|but)\s{_SAID_OF_ONESELF}\b)
    | \s(?=(?:and|but|so)\s(?:please|what|how|can|could|suggest|recommend|give)\b)
    | (?<!\band)(?<!\bso)(?<!\bbut)(?<![,;:])\s(?=(?:can|could|would)\s(?:you|u)\b|any\s(?:ideas
      |tips|suggestions)|(?:what|where|how|which)\s(?:should|can|do|would)\s(?:i|we|you)\b|whats\s)
""")
)
_QUOTATION = LazyPattern(
    r'"[^"\n]{1,400}"|“[^”\n]{1,400}”|«[^»\n]{1,400}»|„[^“\n]{1,400}“|「[^」\n]{1,400}」'
)
_JOINING_WORDS = LazyPattern(
    r"(?i)\s*(?:(?:and|but|so|because|since|as(?= i\b)|considering|given)(?: that)? )*"
)
_QUALIFIES = pattern_of(r"""
    (?:except|unless|especially|not even|even|only|mostly|mainly|apart from|other than
      |same (?:goes )?for)\b
    | but (?!i (?:need|want|am)) | (?:they|it) (?:\w+ )?(?:makes?|gives?|hurts?|triggers?) m[ey]\b
    | (?:that|this) (?:includes|means|goes for|applies) | they (?:are|feel)
    | it is (?:severe|serious)
    | [^,]{1,40} (?:is|are) (?:fine|ok|okay)(?: though)?$
""")
_EDGES = " \t\r\n,;:，；：、-–—"
_CLOSING = _EDGES + '.!?…。！？"”)'


class Span(NamedTuple):
    """A part of the message."""

    start: int
    end: int
    said: str  # spelt out, without its closing punctuation


def standing_statements(prose: str) -> list[str]:
    """Verbatim and in order. `prose` is what a person typed, without code or block quotes."""
    text = _unwrapped(prose[:MAX_READ].strip())
    if len(prose) > MAX_READ:
        text = text[: max(map(text.rfind, ".!?。\n")) + 1]  # half a sentence may mean its opposite
    # Blanked, and not removed, so that positions hold.
    masked = _QUOTATION.sub(lambda quoted: "_" * len(quoted[0]), text)
    found = (_shortened(text[start:end]) for start, end in _statements(masked))
    return list(dict.fromkeys(islice(found, MAX_STATEMENTS)))


def _unwrapped(text: str) -> str:
    """Quotation marks around a whole message name no other speaker."""
    return text[1:-1] if _QUOTATION.fullmatch(text) else text


def _statements(text: str) -> Iterator[tuple[int, int]]:
    sentences = list(islice(_sentences(text), _MAX_SENTENCES))
    if not sentences or framing.points_back_at_text(sentences[-1].said):
        return
    if framing.is_not_a_chat(sentences[0].said, sentences[-1].said):
        return
    is_in_task = False
    taken = 0
    for index, sentence in enumerate(sentences):
        if sentence.start < taken:
            continue
        if framing.pretends(sentence.said):
            return
        following = sentences[index + 1 :]
        clauses = _clauses(text, sentence)
        is_in_task = is_in_task or any(framing.limits_to_now(each.said) for each in clauses)
        listed = _listing(text, sentence, following)
        found = [listed] if listed else list(_within(text, sentence, clauses, is_in_task))
        for start, end in found:
            taken = end
            if end == sentence.end and following and _qualifies(text, following[0], start):
                taken = following[0].end
            yield start, taken
        if not found and _hands_over(text, sentence):
            return
        is_in_task = is_in_task or framing.sets_a_task(sentence.said)


def _sentences(text: str) -> Iterator[Span]:
    start = 0
    while start < len(text):
        opening = _SENTENCE_START.match(text, start)
        start = opening.end() if opening else start
        closing = _SENTENCE_END.search(text, start)
        end = closing.end() if closing else len(text)
        if end > start:
            yield _span(text, start, end)
        start = max(end, start + 1)


def _clauses(text: str, sentence: Span) -> list[Span]:
    breaks = _CLAUSE_BREAK.finditer(text, sentence.start, sentence.end)
    starts = [sentence.start, *(each.end() for each in breaks)]
    if len(starts) == 1:
        return [sentence] if sentence.said else []
    ends = [*starts[1:], sentence.end]
    clauses = (_span(text, start, end) for start, end in zip(starts, ends, strict=True))
    return [clause for clause in clauses if clause.said]


def _span(text: str, start: int, end: int) -> Span:
    return Span(start, end, spelt_out(text[start:end]).strip(_CLOSING))


def _within(
    text: str, sentence: Span, clauses: list[Span], is_in_task: bool
) -> Iterator[tuple[int, int]]:
    """Each run of clauses between requests that has a lasting one."""
    has_request = any(framing.is_request(clause.said) for clause in clauses)
    if text[sentence.end - 1] in "?？" and not has_request:
        clauses = clauses[:-1]  # which is the question
    elif not has_request and _is_correction(sentence):
        yield sentence.start, sentence.end
        return
    is_for_ever = False
    run: list[Span] = []
    first: Span | None = None  # of the run's lasting clauses
    for clause in clauses:
        if _is_lasting(_with_subject(clause, sentence), is_in_task, is_for_ever):
            first = first or clause
            run.append(clause)
        elif first is None and _gives_away_the_word(text, clause):
            return
        elif framing.is_request(clause.said):
            if first:
                yield _extent(text, run, first, sentence)
            run = []
            first = None
            is_in_task = is_in_task or framing.sets_a_task(clause.said)
        else:
            run.append(clause)
        is_for_ever = english.is_only_for_ever(clause.said)
    if first:
        yield _extent(text, run, first, sentence)


def _is_correction(sentence: Span) -> bool:
    return sentence.end - sentence.start <= MAX_LENGTH and corrections.corrects(sentence.said)


def _with_subject(clause: Span, sentence: Span) -> str:
    """The second half of "I am tall and hate small cars" is about the speaker too."""
    is_of_oneself = _FIRST_HALF.match(sentence.said)
    is_second_half = _SECOND_HALF.match(clause.said)
    if is_second_half and is_of_oneself and not framing.is_request(sentence.said):
        return f"i {clause.said[4:]}"
    return clause.said


def _is_lasting(clause: str, is_in_task: bool = False, is_for_ever: bool = False) -> bool:
    if len(clause) > 2 * MAX_LENGTH:
        return False
    if (is_for_ever or english.is_for_ever(clause)) and english.is_command(clause):
        return True
    clause = corrections.taken_back(clause) or clause
    return english.is_lasting(clause, is_in_task=is_in_task) or foreign.is_lasting(clause)


def _gives_away_the_word(text: str, clause: Span) -> bool:
    """Whether the rest of its sentence is someone else's, or only supposed."""
    if english.is_for_ever(clause.said):
        return False
    if framing.works_on_text(clause.said) or framing.reports_or_supposes(clause.said):
        return True
    return text[clause.end - 1] in ":：" and not framing.introduces_oneself(clause.said)


def _hands_over(text: str, sentence: Span) -> bool:
    """Whether the rest of the message is material to work on."""
    if framing.works_on_text(sentence.said):
        return True
    heading = _HEADING.match(text, sentence.start, sentence.end)
    if heading is None:
        return False
    said = spelt_out(heading[0])
    is_own = framing.introduces_oneself(said) or english.is_for_ever(said)
    return not is_own and not framing.introduces_code(said)


def _extent(text: str, run: list[Span], first: Span, sentence: Span) -> tuple[int, int]:
    """From the start of the sentence if that belongs to the statement, and else from `first`."""
    before = run[: run.index(first)]
    is_whole = run[-1].end == sentence.end and sentence.end - sentence.start <= MAX_LENGTH
    belongs = is_whole or all(framing.leads_in(clause.said) for clause in before)
    needs_subject = _with_subject(first, sentence) != first.said
    start = sentence.start
    is_near = run[0].start == start and first.end - start <= MAX_LENGTH
    if not (is_near and (belongs or needs_subject)):
        joining = _JOINING_WORDS.match(text, first.start)
        start = joining.end() if joining else first.start
    ends = [clause.end for clause in run if first.end <= clause.end <= start + MAX_LENGTH]
    return start, max(ends, default=first.end)


def _listing(text: str, heading: Span, following: list[Span]) -> tuple[int, int] | None:
    """A statement that ends in a list, such as "I'm allergic to:" and its items."""
    items = _ITEMS.match(text, heading.end)
    if not items or not following or not text[heading.start : heading.end].rstrip().endswith(":"):
        return None
    with_an_item = f"{heading.said} {following[0].said}"
    if not english.is_only_for_ever(heading.said) and not _is_lasting(with_an_item):
        return None
    limit = min(items.end(), heading.start + MAX_LENGTH)
    ends = [item.end for item in following if item.end <= limit]
    return (heading.start, ends[-1]) if ends else None


def _qualifies(text: str, sentence: Span, start: int) -> bool:
    if sentence.end - start > MAX_LENGTH or text[sentence.end - 1] == "?":
        return False
    return bool(_QUALIFIES.match(sentence.said))


def _shortened(statement: str) -> str:
    statement = statement.strip(_EDGES + "?？")
    if len(statement) <= MAX_LENGTH:
        return statement
    return re.sub(r"\s\S*$", "", statement[: MAX_LENGTH + 1])[:MAX_LENGTH].rstrip(_EDGES)
