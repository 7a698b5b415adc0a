"""The passwords in SQL's statements about accounts, which may break their lines at any space."""

from collections.abc import Iterator, Sequence

from dume.core.redaction.literals import literal_at, string_at
from dume.core.redaction.mentions import Mention
from dume.core.redaction.scanning import Cue, Pattern, Secret
from dume.core.redaction.values import could_be_password, is_blank

CUES = (
    Cue(
        "by",
        followed_by=r"(?:(?<=identified by)|(?<=password by))[\s\\]"
        r"""|(?<=\sby)\s++(?:["']|--|[^\s;]{1,64}+;)""",
    ),
)

# Spaces with at most one line break, which a string in code or in a log writes as `\n`.
_GAP = r"(?:[ \t]*+(?:--[^\n]{0,200}+|\\)?(?:\r?\n|(?:\\r)?\\n)[ \t]*+|[ \t]++)"
_REACH = 300
_BY = Pattern(rf"(?i)by{_GAP}(?:(?:password|values){_GAP})?+(?!random\s++password)")
_IDENTIFIED = Pattern(
    r"(?is)\b(?:(?:create|alter)\s++(?:user|role|database link)|grant)\b[^;]*"
    rf"(?:\b|\\n)identified{_GAP}(?:with{_GAP}\S++{_GAP})?\Z"
    rf"|(?-i:IDENTIFIED{_GAP}(?:WITH{_GAP}\S++{_GAP})?\Z)",
    hints=("identified",),
)
_BEFORE_STRING = Pattern(
    rf"(?i)(?:{_GAP}for{_GAP}[^\s=]{{1,200}}+)?(?:{_GAP}?={_GAP}?|{_GAP})(?=[ne]?')"
)
_TAKES_A_PASSWORD = Pattern(
    r"(?i)\b(?:(?:create|alter)\s++(?:or replace\s++)?(?:user|role|group|login)"
    r"|change\s++(?:master|replication source)\s++to)\b[^;]*+\Z"
    r"|\b(?:with|set|login|(?:un)?encrypted|(?:en|de)cryption\s++by)\s++\Z"
)


def identified_by(text: str, places: Sequence[int]) -> Iterator[Secret]:
    for place in places:
        by = _BY.match(text, place)
        literal = by and literal_at(text, by.end())
        if not literal or not _IDENTIFIED.before(text, place, _REACH) or is_blank(literal.value):
            continue
        if literal.is_quoted or could_be_password(literal.value):
            yield literal.secret(text, "password")


def password_clause(text: str, mention: Mention) -> Secret | None:
    """`WITH PASSWORD 'x'`, `PASSWORD = 'x'` and `SET PASSWORD FOR ana = 'x'`."""
    if not mention.name.lower().endswith("password"):
        return None
    gap = _BEFORE_STRING.match(text, mention.end)
    if gap is None or not _TAKES_A_PASSWORD.before(text, mention.start, _REACH):
        return None
    literal = string_at(text, text.index("'", gap.end()))
    return literal.secret(text, "password") if literal and mention.holds(literal) else None
