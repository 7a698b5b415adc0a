"""An unknown field is ignored, as DUMEdb ignores it, unless it looks meant for a known one."""

from collections.abc import Mapping
from difflib import get_close_matches
from functools import lru_cache
from itertools import islice
from typing import Any

from dume.core.errors import excerpt

_LIKENESS = 0.8  # `entity` and `entity_id` just reach it
_CHECKED = 100
_LONGEST = 64
_SAME_IDEA = (
    {"key", "opcode", "opcode_name"},
    {"limit", "k", "top_k"},
    {"cursor", "after", "before", "offset"},
)
_SAFEGUARDS = ("dry_run", "if_revision", "if_version")  # ignoring one would do what it forbids


def check_fields(given: Mapping[str, Any], defaults: Mapping[str, Any]) -> None:
    """`defaults` has every known field. One that was given a value has not been missed."""
    if not (unknown := [*islice((name for name in given if name not in defaults), _CHECKED)]):
        return
    missing = tuple(name for name, usual in defaults.items() if given.get(name, usual) == usual)
    for name in unknown:
        meant = _meant(name[:_LONGEST], missing)
        # Ignoring it loses nothing if it is null, or says what the right field says.
        if meant and given[name] not in (None, given.get(meant)):
            raise ValueError(f"There is no field {excerpt(name)}. The right name is `{meant}`")
        if name in _SAFEGUARDS and given[name] is not None and given[name] is not False:
            raise ValueError(f"There is no `{name}` here, so nothing was done")


@lru_cache(maxsize=1024)
def _meant(name: str, known: tuple[str, ...]) -> str | None:
    folded = name.casefold()
    synonyms = next((names for names in _SAME_IDEA if folded in names), set())
    plain = [each for each in known if each in synonyms or _letters(each) == _letters(folded)]
    return next(iter(plain or get_close_matches(folded, known, 1, _LIKENESS)), None)


def _letters(name: str) -> list[str]:
    """The same for `ifRevision`, `if-revision` and `if_reivsion`."""
    return sorted(filter(str.isalnum, name))
