"""A rule as the one line that a prompt shows."""

import re

from dume.core import tags

ALWAYS = "Always active"

_WORD = re.compile(r"\w+")
_FILLERS = frozenset("a an and at by for in is it of on or the to with".split())  # noqa: SIM905
_ORDER = re.compile(r"(?i)(?:always|answer|avoid|do|don't|never|no|only|prefer|reply|use|write)\s")
_STEM = 4  # characters, so that "tab" does not pass for "table" but "tests" does for "testing"
_FIRST_UNSPACED = "\u0e00"  # Thai; Chinese and Japanese come later


def rule_sentence(title: str, trigger: str, move: str, titled_move: str) -> str:
    """`titled_move` is the move for which the title was written."""
    shows_title = title not in ("", move) and not is_outdated(title, titled_move, move)
    line = f"{title}: {move}" if shows_title else move
    if trigger.casefold() not in ("", ALWAYS.casefold()):
        line += f" (trigger: {trigger})"
    return tags.quote(" ".join(line.split()))


def is_outdated(title: str, old_move: str, new_move: str) -> bool:
    """A label such as "Language" outlasts an amendment. A title that restates the move does not."""
    if old_move == new_move:
        return False
    if order := _ORDER.match(title):
        return not _stems(title[order.end() :]) <= _stems(new_move)
    lost = _stems(old_move) - _stems(new_move)
    return not lost.isdisjoint(_stems(title))


def _stems(text: str) -> set[str]:
    stems = set()
    for word in set(_WORD.findall(text.casefold())) - _FILLERS:
        stems.add(word[:_STEM])
        if max(word) >= _FIRST_UNSPACED:  # its words cannot be told apart, so take pairs
            stems.update(word[at : at + 2] for at in range(len(word) - 1))
    return stems
