"""Secrets that are listed under a heading or a label, such as "Passwords"."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dume.core.redaction.braces import values_from
from dume.core.redaction.english import is_everyday
from dume.core.redaction.literals import Literal
from dume.core.redaction.mentions import Mention
from dume.core.redaction.names import ACCOUNT, names_several
from dume.core.redaction.scanning import Pattern, Secret, any_of, line_start
from dume.core.redaction.speech import looks_secret, word_at
from dume.core.redaction.values import (
    could_be_password,
    is_joined_passphrase,
    is_technical,
    looks_like_password,
)

_BEFORE_NAME = Pattern(
    r"(?P<indent>[ \t]*+)(?:(?P<hashes>#{1,6}+) |[-*] )?(?:[^\w\s]{1,2}+ ?)?(?:[\w'’&-]++ ){0,3}"
)
_AFTER_NAME = Pattern(
    r"(?: (?:for|of|and|&)(?: [\w.'’-]++){1,3}| \([^()\n]{1,30}+\))?"
    r"""(?P<close>["'*\]:：]{0,4}+)[ \t]*+\r?(?=\n)"""
)
_OPENS_BLOCK = Pattern(r"(?:for|if|elif|while|with) ")
_OPENS_BRACES = Pattern(r"""["']? ?[:=] ?\{""")
_LINE = Pattern(r"\n(?P<indent>[ \t]*+)(?P<rest>[^\r\n]{0,400}+)\r?(?![^\n])")
_HEADING = Pattern(r"(#{1,6}+) ")
_SENTENCE = Pattern(r"[A-Z][^ :]*+ [^:]++(?::|(?<=\.))")
_DECORATION = Pattern(r"[-=~]{3,}+|```\w*+")
_NEXT_BULLET = Pattern(r"\n[ \t]*+[-*+•] ")
_ENTRY = Pattern(
    r"(?P<bullet>(?:[-*+•>]|\d{1,3}[.)]) ++)?"
    r"""(?:["'*]*+(?P<key>\w[\w .@'’()/-]{0,60}?)["'*]*+(?::\**+ |：| ?= ?| [-–—→] |\t) *+)?"""
    r"(?:[\w.@+-]++ / )?"
)
_ENTRY_END = Pattern(r"""["'`*!]*+[.,;]?(?:[ \t]*+(?:[\r\n]|\Z)|[ \t]++[(#])""")
# What is noted beside a password, or about all of them.
_OTHER_FIELD = Pattern(
    r"(?i)(?:.*[ _.-])?"
    + any_of(
        r"""
        user(?:name)? name ssid host url algorithm hash\w*+ policy standard version ticket issue see
        notes? owner
        """
    )
)
_ACCOUNT = Pattern(rf"(?i){ACCOUNT}")
_REACH = 2000


class _Label(NamedTuple):
    """A line that holds little but a secret's name."""

    end: int
    indent: int
    level: int  # of a heading, or 0
    is_plural: bool
    is_section: bool  # as in `[passwords]`


class _Entry(NamedTuple):
    key: str
    value: Literal


def listed_secrets(text: str, mentions: Sequence[Mention]) -> Iterator[Secret]:
    read = 0  # as far as this, the text was read as a list
    for mention in mentions:
        if mention.start < read:
            continue
        braces = _OPENS_BRACES.match(text, mention.end)
        if braces and names_several(mention.name):
            spans, read = values_from(text, braces.end(), braces.end() + _REACH, is_code=True)
            for start, end in spans:
                if looks_like_password(text[start:end]):
                    yield Secret(start, end, "password")
        elif label := _label(text, mention):
            entries, read = _entries(text, label)
            for value in _secret_values(mention, label, entries):
                yield value.secret(text, mention.secret.kind)


def _label(text: str, mention: Mention) -> _Label | None:
    after = _AFTER_NAME.match(text, mention.end)
    if after is None:
        return None
    before = _BEFORE_NAME.fullmatch(text, line_start(text, mention.start), mention.start)
    if before is None:
        return None
    level = len(before["hashes"] or "")
    is_plural = names_several(mention.name)
    # A line of code or of a paragraph may also end in the name.
    title = (before[0] + mention.name).lstrip(" \t*")
    is_list = is_plural and not _OPENS_BLOCK.match(title)
    is_title = title[0].isupper() and (after["close"] or mention.secret.kind == "password")
    if not (level or is_list or is_title):
        return None
    if not (is_plural or mention.secret.certain):
        return None
    return _Label(after.end(), len(before["indent"]), level, is_plural, "]" in after["close"])


def _entries(text: str, label: _Label) -> tuple[list[_Entry], int]:
    """Those under a label, and where they end."""
    entries: list[_Entry] = []
    end = label.end
    first_indent = None
    while line := _LINE.match(text, end):
        rest = line["rest"].rstrip()
        is_gap = not rest and first_indent is not None
        if is_gap and not (label.level or _NEXT_BULLET.match(text, line.end())):
            break
        if rest and not _is_passed_over(label, rest):
            if first_indent is None:
                first_indent = len(line["indent"])
            if len(line["indent"]) <= label.indent < first_indent:
                break
            lead = next(_ENTRY.finditer(text, *line.span("rest")))
            if not _is_entry(label, rest, lead):
                break
            value = word_at(text, lead.end())
            key = lead["key"] or ""
            if value and _is_whole_value(text, key, value):
                entries.append(_Entry(key, value))
        end = line.end()
    return entries, end


def _is_passed_over(label: _Label, line: str) -> bool:
    """A rule, a fence, a lesser heading, or a sentence in a heading's section."""
    if heading := _HEADING.match(line):
        return label.is_plural and 0 < label.level < len(heading[1])
    if label.level and _SENTENCE.fullmatch(line):
        return True
    return _DECORATION.fullmatch(line) is not None


def _is_entry(label: _Label, line: str, lead: re.Match[str]) -> bool:
    if not lead["key"]:
        is_one_word = " " not in line.partition(" (")[0]
        return bool(lead[0]) or (is_one_word and not line.startswith("["))
    if "=" in lead[0]:  # under a comment, it is code
        return label.is_section or bool(lead["bullet"])
    # Under one password's name in YAML stand its properties.
    return label.is_plural or label.level > 1 or bool(lead["bullet"])


def _is_whole_value(text: str, key: str, value: Literal) -> bool:
    """Not a sentence's first word. A remark may follow what is plainly a password."""
    if key and looks_like_password(value.value):
        return True
    return _ENTRY_END.match(text, value.end) is not None


def _secret_values(mention: Mention, label: _Label, entries: Sequence[_Entry]) -> Iterator[Literal]:
    entries = [entry for entry in entries if not _OTHER_FIELD.fullmatch(entry.key)]
    has_secrets = any(looks_secret(mention, entry.value) for entry in entries)
    # A word with a capital is a title or a sentence.
    plain_words = [entry for entry in entries if not entry.value.value.istitle()]
    is_alone = len(plain_words) == 1 and label.level > 1
    for key, value in entries:
        word = value.value
        if looks_secret(mention, value):
            yield value
        elif mention.secret.kind == "password" and _is_plain_password(word):
            # A plain word needs one more reason.
            if is_joined_passphrase(word) or (word.isdecimal() and len(word) >= 8):
                is_password = True
            elif not key:
                is_password = is_alone and word.islower()
            else:
                is_password = label.is_plural and (has_secrets or _is_account(key))
            if is_password:
                yield value


def _is_account(key: str) -> bool:
    return _ACCOUNT.fullmatch(key) is not None and not is_everyday(key)


def _is_plain_password(word: str) -> bool:
    is_word = len(word) >= 4 and word.replace("-", "").isalnum()
    return is_word and could_be_password(word) and not is_technical(word)
