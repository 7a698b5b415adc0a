"""A rule as the one line that a prompt shows."""

import re

from dume.core import tags

ALWAYS = "Always active"

_WORD = re.compile(r"\w+")
_LONGEST_LABEL = 2  # words
_STEM = 4  # characters, so that "tab" does not pass for "table" but "tests" does for "testing"


def rule_sentence(title: str, trigger: str, move: str, titled_move: str) -> str:
    """`titled_move` is the move for which the title was written."""
    shows_title = title not in ("", move) and not _is_outdated(title, titled_move, move)
    line = f"{title}: {move}" if shows_title else move
    if trigger.casefold() not in ("", ALWAYS.casefold()):
        line += f" (trigger: {trigger})"
    return tags.quote(" ".join(line.split()))


def _is_outdated(title: str, old_move: str, new_move: str) -> bool:
    """A label such as "Language" outlasts an amendment. A title that restates the move does not."""
    if old_move == new_move:
        return False
    if len(_WORD.findall(title)) > _LONGEST_LABEL:
        return True
    if not title.isascii():  # its words cannot be counted if it has no spaces
        return True
    lost = _stems(old_move) - _stems(new_move)
    return not lost.isdisjoint(_stems(title))


def _stems(text: str) -> set[str]:
    return {word[:_STEM] for word in _WORD.findall(text.casefold())}
