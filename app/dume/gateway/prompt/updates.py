"""Keeps the last thing that a model sees for each key true.

A model sees a key in Dume's own text, and in any directive that stands in the history. `shown`
holds the last of those. Wherever it differs from the state, the newest message gets a note.

A removal also renders the block afresh, since a model goes on giving a value that the block has.
Nothing can be taken back from a chain, whose input the upstream keeps. If a chain's edits are lost,
each key that was lately replaced or removed is restated; a forgotten value cannot be corrected.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress

from dume.core import tags
from dume.core.directives import Directive
from dume.core.errors import InvalidError
from dume.core.names import normal_key
from dume.core.values import from_typed
from dume.gateway.prompt.edits import UNKNOWN
from dume.gateway.prompt.excerpts import Excerpt
from dume.gateway.prompt.state import State
from dume.kinds.cabinet.briefing import is_rule_key

Shown = dict[str, str | None]

_MAX_RESTATED = 64  # keys; the ones that changed last
_TELLING_CHARACTERS = 4
_NUMBER = re.compile(r"[\d.]+")
_WORD = re.compile(r"[^\W_]+")
_DICTATED_RULE = "dictated rule "
_RULE_WITHDRAWN = (
    "An earlier dume: rule line does not apply. Follow only the rules that Dume lists."
)


def changes_since(shown: Mapping[str, str | None], state: State) -> Shown:
    """The current entry of each key that the model has not been shown as it is."""
    current: Shown = {**state.block.entries, **state.briefing.rules}
    if current == shown:
        return {}
    for key, entry in shown.items():
        if key.startswith(_DICTATED_RULE):
            current[key] = entry if entry and _is_in_force(entry, state) else None
        elif key not in current:
            current[key] = None if is_rule_key(key) else state.entry(key)
    return {key: entry for key, entry in current.items() if shown.get(key) != entry}


def removes_a_register(changes: Shown) -> bool:
    return any(entry is None and _is_register(key) for key, entry in changes.items())


def update_note(changes: Shown, shown: Mapping[str, str | None], state: State) -> str:
    """An old value is named only if history has it: not one that was forgotten, or never saved."""
    doubted = {shown.get(key) for key in changes if _is_register(key)} - {None, UNKNOWN}
    known = _among_former(doubted, state)
    pieces = []
    for key, entry in changes.items():
        if _is_register(key):
            old = shown.get(key)
            pieces.append(tags.change_in_words(key, old if old in known else None, entry))
        elif is_rule_key(key):
            pieces.append(entry or f"{key} removed")
        else:
            pieces.append(_RULE_WITHDRAWN)
    return tags.tagged("UPDATE", dict.fromkeys(pieces))


def perhaps_stale(state: State, since: int = 0) -> Shown:
    """What text that Dume cannot read, such as a summary, may say of the keys that have changed."""
    stale: Shown = {}
    for key, entry in state.former_entries(since):
        if key not in stale:
            stale[key] = UNKNOWN if entry == state.entry(key) else entry
    return stale | dict.fromkeys(state.revised_rules(since), UNKNOWN)


def newest_stale(state: State) -> Shown:
    stale = perhaps_stale(state)
    rules = {key: entry for key, entry in stale.items() if is_rule_key(key)}
    return dict(list(stale.items())[:_MAX_RESTATED]) | rules


def names(text: str, entry: str | None) -> bool:
    """Whether the text has the entry's value, as whole words. A number may have a unit."""
    value = (entry or "").partition("=")[2].strip('"').casefold()
    folded = text.casefold()
    if value not in folded:
        return False
    unit = "[a-z]{0,3}" if _NUMBER.fullmatch(value) else ""
    return re.search(rf"(?<!\w){re.escape(value)}{unit}(?!\w)", folded) is not None


def outdated_in(text: str, state: State) -> Shown:
    """The entries that registers no longer have, and whose values the text gives."""
    folded = text.casefold()
    found: Shown = {}
    for key, entry in state.former_entries():
        value = entry.partition("=")[2].strip('"').casefold()
        if key in found or value not in folded:
            continue
        # A number or "true" stands in many texts by chance.
        is_telling = len(value) >= _TELLING_CHARACTERS and value not in ("true", "false")
        is_about_it = is_telling or any(word in folded for word in key.casefold().split("_"))
        if is_about_it and names(text, entry) and entry != state.entry(key):
            found[key] = entry
    return found


def overtaken_in(turns: Iterable[Excerpt], state: State) -> Shown:
    """The keys that these turns speak of without their values, and that were set afterwards."""
    found: Shown = {}
    entries = state.block.entries
    for turn in turns if entries else ():
        words = set(_WORD.findall(turn.text.upper()))
        for key, entry in entries.items():
            is_about_it = words.issuperset(key.split("_")) and not names(turn.text, entry)
            if is_about_it and state.set_at(key) > turn.revision:
                found[key] = UNKNOWN
    return found


def dictated_entries(directives: Iterable[Directive]) -> Shown:
    """What a reader of these directives would take each key to be."""
    return dict(_entries(directives))


def never_saved(dictated: Shown, state: State) -> set[str]:
    """The keys of directives that came to nothing. A notice has said so already."""
    unsaved = set()
    absent = {}
    for key, entry in dictated.items():
        if not _is_register(key):
            unsaved |= set() if entry and _is_in_force(entry, state) else {key}
        elif entry and state.entry(key) is None:
            absent[key] = entry
    known = _among_former({*absent.values()}, state)
    return unsaved | {key for key, entry in absent.items() if entry not in known}


def _entries(directives: Iterable[Directive]) -> Iterator[tuple[str, str | None]]:
    for directive in directives:
        if directive.problem:
            continue
        if directive.verb == "rule":
            words = _squeezed(directive.value)
            yield _DICTATED_RULE + hashlib.sha256(words.encode()).hexdigest()[:16], words
        elif directive.verb in ("set", "unset"):
            with suppress(InvalidError):
                key = normal_key(directive.key)
                is_set = directive.verb == "set"
                yield key, tags.entry(key, from_typed(directive.value)) if is_set else None


def _among_former(entries: set[str | None], state: State) -> set[str]:
    found: set[str] = set()
    for _, entry in state.former_entries() if entries else ():
        if entry in entries:
            found.add(entry)
            if len(found) == len(entries):
                break
    return found


def _is_in_force(words: str, state: State) -> bool:
    return any(words in _squeezed(rule) for rule in state.briefing.rules.values())


def _squeezed(text: str) -> str:
    """The start of a rule's letters, which quoting leaves as they are."""
    return "".join(filter(str.isalnum, text.replace("\\u007c", "").partition("[REDACTED")[0]))


def _is_register(key: str) -> bool:
    return " " not in key
