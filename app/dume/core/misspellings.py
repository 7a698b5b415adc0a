"""Lines that were meant as directives but are not. They save nothing, so the human must hear."""

import re
from contextlib import suppress
from difflib import get_close_matches
from itertools import islice

from dume.core.directives import human_directives
from dume.core.errors import TooLargeError
from dume.core.grammar import GLOBAL, VERBS, names_dume

_MOST = 8
_LINE = re.compile(
    r"^[ \t]*+/?dume(?:[ \t]*+(?P<colon>:)[ \t]*+|[ \t]++)"
    rf"(?:{GLOBAL}(?=(?:{VERBS})\b))?(?P<word>[a-z]{{2,12}}+)(?![^ \t\r\n])"
    r"(?P<assigns>[ \t]++[\w.-]{1,64}+[ \t]*+=)?",
    re.IGNORECASE | re.MULTILINE,
)
_MID_LINE = re.compile(
    rf"\w[ \t,.:]++dume[ \t]*+:[ \t]*+{GLOBAL}?set[ \t]++[\w.-]{{1,64}}+[ \t]*+=", re.IGNORECASE
)
_ALONE = re.compile(r"\s*+/?dume(?P<colon>[ \t]*+:)?[ \t]*+(?P<word>[a-z]{0,12}+)[.?]?\s*+")
_SAYS_PRIVATE = r"dume[ \t]*+:[ \t]*+private(?![\w-])"
_PRIVATE = re.compile(rf"(?:^|[.!?,;][ \t])[ \t]*+{_SAYS_PRIVATE}", re.IGNORECASE | re.MULTILINE)
_QUOTED_PRIVATE = rf"""[ \t*_]*+[`"'“‘«]++[ \t]*+{_SAYS_PRIVATE}"""
_OPENS_PRIVATE = re.compile(
    rf"{_QUOTED_PRIVATE}|(?:```++\w*+|[\"']{{3}})\s++{_SAYS_PRIVATE}", re.IGNORECASE
)
_HOLDS_PRIVATE = re.compile(rf"(?:\n|[.!?][ \t]){_QUOTED_PRIVATE}", re.IGNORECASE)
_SET = "write `dume: set KEY=VALUE`"
_COMMANDS = {"handoff": "run `dume handoff` in a terminal"}


def misspellings(prose: str) -> list[str]:
    """For each such line, the cause and what to write instead."""
    if not names_dume(prose):
        return []
    causes = list(islice(filter(None, map(_problem, _LINE.finditer(prose))), _MOST))
    if _MID_LINE.search(prose):
        causes.append("`dume: set` counts only at the start of a line; send it again so")
    if means_private(prose) and not _has_private_directive(prose):
        causes.append(
            "`dume: private` erases earlier turns only on a line of its own; "
            "nothing is stored from here on"
        )
    return causes or _of_one_word(prose)


def _of_one_word(prose: str) -> list[str]:
    """A message of no more than `dume: help` or `dume undo` can only be meant for Dume."""
    alone = _ALONE.fullmatch(prose)
    if alone is None:
        return []
    word, verbs = alone["word"], VERBS.split("|")
    if word in verbs:
        return [] if alone["colon"] else [f"there is no ':' after dume; write `dume: {word}`"]
    if alone["colon"] or word == "help":
        return [f"there is no such directive; after `dume:` write one of {', '.join(verbs)}"]
    return []


def means_private(prose: str) -> bool:
    """A line or a sentence begins with `dume: private`, whatever follows."""
    return _PRIVATE.search(prose) is not None


def mentions_private(text: str) -> bool:
    return names_dume(text) and re.search(_SAYS_PRIVATE, text, re.IGNORECASE) is not None


def quotes_private(words: str, *, is_short: bool) -> bool:
    """The same in backticks or quotes. Deep in a long message, that is a page about Dume."""
    return bool(_OPENS_PRIVATE.match(words) or (is_short and _HOLDS_PRIVATE.search(words)))


def _has_private_directive(prose: str) -> bool:
    with suppress(TooLargeError):
        return any(each.verb == "private" for each in human_directives(prose))
    return False


def _problem(line: re.Match[str]) -> str | None:
    word, verbs = line["word"].lower(), VERBS.split("|")
    if not line["colon"]:
        return f"there is no ':' after dume; {_SET}" if word == "set" and line["assigns"] else None
    if word in verbs:
        return None
    if word == "global":
        return "a verb must follow 'global', as in `dume: global remember TEXT`"
    if close := get_close_matches(word, [*verbs, "global"], n=1, cutoff=0.8):
        return f"'{word}' is not a directive; write `dume: {close[0]}`"
    advice = _COMMANDS.get(word) or (line["assigns"] and _SET)
    return f"'{word}' is not a directive; {advice}" if advice else None
