"""What the human states, as far as simple rules of English can tell. No I/O.

The rules lean towards refusing: a missed fact can be said again, and a false one misleads.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import takewhile

from dume.core.directives import human_directives
from dume.core.errors import TooLargeError
from dume.learning.judging.wording import stems, telling_stems

MAX_VALUE = 100

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")
_CLAUSE_END = re.compile(
    # A comma that leads on to "or" is part of a list, all of which one "not" denies.
    r"(?i),\s(?!(?:[^\s,]++,?\s){0,4}n?or\s)|[;:]\s|\s[-–—]\s|\s(?=(?:but|so|because)\s)"
)
_OUR_MARKS = re.compile(r"\[(?:(?i:entity)[ \t]*+:|REDACTED:)[^\[\]\n]*+\]")
_ASKS = re.compile(
    r"(?i)\W*+(?:(?:and|but|so|or|also)\s++)?(?:(?:what|which|who|why|how|where|when)\b"
    r"|(?:is|are|was|were|do|does|did|can|could|should|shall|would|will|may|have|has)(?:n['’]t)?"
    r"\s++(?:i|we|you|it|they|he|she|there|the|an?|this|that|my|our|any)\b)"
)
_SUPPOSES = re.compile(
    r"(?i)\b(?:if|whether|unless|maybe|perhaps|might|suppose|imagine|wonder(?:ing)?|considering"
    r"|thinking (?:of|about))\b"
)
_DENIED_BEFORE = re.compile(
    r"(?i)\b(?:no|not|never|neither|nor|cannot|dont|without|avoid|except|instead of|rather than"
    r"|other than|used to|stop(?:ped)?|drop(?:ped)?|quit|hate)\b|n['’]t\b"
    r"|\b(?:(?:mov|switch|migrat|chang|upgrad)\w*+ .{0,40}?(?:from|off)|replac\w*+)\b"
    r"(?!.*\b(?:to|with|by)\b)"
)
_DENIED_AFTER = re.compile(
    r"(?i)\s*+(?:(?:is|are|was|were|does|did|will|has)(?:n['’]t| not| no longer| never)|won['’]t)\b"
)


def sentences(text: str) -> list[str]:
    return list(filter(None, map(str.strip, _SENTENCE_END.split(text))))


def plain_speech(prose: str) -> str:
    """Without the directives, which have their own way in."""
    with suppress(TooLargeError):
        for directive in human_directives(prose):
            prose = prose.replace(directive.source, "\n")
        return prose
    return ""


def states_something(sentence: str) -> bool:
    return any(map(telling_stems, _statements(sentence)))


def stated_value(key: str, value: str, said: Sequence[str]) -> str | None:
    """The value as the human spelt it, if one of these sentences affirms it."""
    telling = telling_stems(value) - stems(key.replace("_", " "))
    if not telling or len(value) > MAX_VALUE:
        return None
    # Neither end may cut a word or a number: 3.1 is not in 3.11. An adverb holds its adjective.
    words = r"\s+".join(map(re.escape, value.split()))
    mention = re.compile(rf"(?i)(?<!\w)(?<!\w[.-])({words})(?:ly)?(?![\w+#]|[.-]\w|,\d)")
    for clause in (clause for sentence in said for clause in _statements(sentence)):
        for found in mention.finditer(clause):
            before, after = clause[: found.start()], clause[found.end() :]
            if not _DENIED_BEFORE.search(before) and not _DENIED_AFTER.match(after):
                return found[1]
    return None


def _statements(sentence: str) -> Iterator[str]:
    """Its clauses up to the first that asks or supposes."""
    clauses = _CLAUSE_END.split(_OUR_MARKS.sub("; ", sentence).replace("thing but", "thing except"))
    if sentence.endswith(("?", "？")) and not any(map(_ASKS.match, clauses)):
        return iter(())
    return takewhile(lambda each: not _ASKS.match(each) and not _SUPPOSES.search(each), clauses)
