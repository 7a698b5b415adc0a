"""Passwords in sentences of other languages than English."""

from itertools import islice

from dume.core.redaction import languages
from dume.core.redaction.literals import Literal
from dume.core.redaction.mentions import Mention
from dume.core.redaction.names import is_foreign, names_several
from dume.core.redaction.scanning import Pattern, Secret, line_start
from dume.core.redaction.speech import looks_secret, sentence_end, word_at
from dume.core.redaction.values import (
    MARKER_START,
    could_be_password,
    is_joined_passphrase,
    is_technical,
)

# Many languages have borrowed the English word.
_GRAMMAR = Pattern(
    rf"(?i) ?{languages.ATTACHED_IS}"
    r"| (?:(?:di|del\w*+|per|für|von|voor|de|do|da|от) \S++ (?:\S++ )?)?"
    r"(?:ist|lautet|è|é|est|es|är|это)[ :]"
)
_IS = Pattern(
    rf"(?i)(?: \S++){{0,4}}? {languages.IS}(?: ?:)? | ?{languages.ATTACHED_IS}[:：]? ?| [-–—] "
)
_OF_SOMETHING = Pattern(rf"(?i) (?:{'|'.join(sorted(languages.OF))})(?: [^\s:]++){{1,3}} ?: ++")
_NOTE_START = Pattern(r"\W*+(?:\w++[ -])?")
_PLAIN_WORD = Pattern(r"[A-Za-z0-9]{4,}+|[a-z]{3,}+(?:-[a-z]{3,}+)++")
_MY = Pattern(rf"(?i)\b{languages.MY} (?:\w++ )?\Z")
_AS = Pattern(rf"(?i)(?<![!-~])[!-~]++(?: {languages.AS} (?:\w++ )?| ?(?:作为|作為|を))\Z")
_STATE = Pattern(f"(?i){languages.STATES}")
_CLAUSE_END = Pattern(r"[.!,;]?[ \t]*+(?:[\r\n]|\Z)|[.!,;] |[，。！]| ?です|입니다|이에요|예요")
_PLACE_BEFORE = Pattern(rf"(?i)(?:\b{languages.PLACE} |(?<!现)(?<!現)在|[错錯][误誤][码碼]是?)\Z")
_PLACE_AFTER = Pattern("で(?![すしあ]|ログイン|お願い|入)|[上里裡中]")
_CHANGED = Pattern(f"(?i){languages.CHANGED}")
_SPACED_OR_LATIN = Pattern(r"[“„«「\"'`]?[!-~À-ɏ][!-~À-ɏ]*+|[Ѐ-ӿ]++")


def stated_abroad(text: str, mention: Mention) -> Secret | None:
    """Word order varies, so this takes the first word in the sentence that looks the part."""
    if not is_foreign(mention.name) and not _GRAMMAR.match(text, mention.end):
        return None
    if names_several(mention.name):  # talk about passwords in general
        return None
    literal = _first_likely(text, mention) or _plain_abroad(text, mention)
    if literal is None and (found := _AS.before(text, mention.start)):
        literal = word_at(text, found.start())
        if not looks_secret(mention, literal):
            return None
    return literal.secret(text, mention.secret.kind) if literal else None


def _first_likely(text: str, mention: Mention) -> Literal | None:
    end = sentence_end(text, mention)
    previous = ""
    for word in islice(_SPACED_OR_LATIN.finditer(text, mention.end, end), 10):
        if MARKER_START in word[0]:
            return None
        literal = word_at(text, word.start() + word[0].startswith((":", "=")))
        # After "for" or "of" comes whose password it is, unless nothing else follows.
        is_owner = previous in languages.OF and not (previous == "para" and word.end() >= end - 1)
        if literal and not is_owner and not _is_a_place(text, literal, end):
            is_number = literal.value.isdecimal() and len(literal.value) >= 6
            if looks_secret(mention, literal) or (is_number and mention.secret.certain):
                return literal
            if mention.secret.kind == "password" and is_joined_passphrase(literal.value):
                return literal
        previous = word[0].lower()
    return None


def _is_a_place(text: str, literal: Literal, end: int) -> bool:
    """As in "liegt in KeePass2", but not in "cambiata in x"."""
    if _PLACE_AFTER.match(text, literal.end):
        return True
    if not _PLACE_BEFORE.before(text, literal.start, 12):
        return False
    return _CHANGED.search(text, line_start(text, literal.start, 60), end) is None


def _plain_abroad(text: str, mention: Mention) -> Literal | None:
    labelled = _OF_SOMETHING.match(text, mention.end)
    link = labelled or _IS.match(text, mention.end)
    literal = link and word_at(text, link.end())
    if not (link and literal and mention.secret.certain and mention.holds(literal)):
        return None
    value = literal.value
    if not could_be_password(value) or _STATE.fullmatch(value):
        return None
    if literal.is_quoted:
        return literal
    if not _PLAIN_WORD.fullmatch(value) or is_technical(value):
        return None
    if labelled:
        return literal if literal.ends_line(text) and _opens_note(text, mention) else None
    is_told = _MY.before(text, mention.start, 40) or not link[0].startswith(" ")
    return literal if is_told and _CLAUSE_END.match(text, literal.end) else None


def _opens_note(text: str, mention: Mention) -> bool:
    """Further into a line, the colon more often brings the reason for an error."""
    return _NOTE_START.fullmatch(text, line_start(text, mention.start), mention.start) is not None
