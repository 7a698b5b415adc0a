"""Works out which records a request to forget means. The preview and the deed both use it."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from dume.core.names import Entity
from dume.records import journal, proposals
from dume.records.bin import Binned, list_bin
from dume.records.journal import Ref
from dume.records.kind import Kinds, Summary
from dume.search.folding import LETTER, UNSPACED, plain, unaccented
from dume.search.function_words import STOP_WORDS
from dume.store.contract import Snapshot

_WORD = re.compile(rf"[{UNSPACED}]+|{LETTER}+(?:\+\+|#(?!\w))?")
_UNSPACED = re.compile(f"[{UNSPACED}]")
_LETTER = rf"[^\W_{UNSPACED}]"


class Words:
    """Tests whether a text holds all of some words, whole, in any letter case and accents."""

    def __init__(self, typed: str) -> None:
        self.words = list(dict.fromkeys(_words_of(typed)))
        self._patterns = [re.compile(_whole(word)) for word in self.words]

    def are_in(self, text: str) -> bool:
        folded = _folded(text)
        if not self.words or not all(word in folded for word in self.words):
            return False
        return all(pattern.search(folded) for pattern in self._patterns)

    def telling(self) -> "Words":
        return Words(" ".join(word for word in self.words if word not in STOP_WORDS))


class Phrase(Words):
    """The words must also be several, and stand in a row."""

    def __init__(self, typed: str) -> None:
        super().__init__(typed)
        self._row = " ".join(_words_of(typed))
        self._are_several = " " in self._row or len(_UNSPACED.findall(self._row)) > 3

    def are_in(self, text: str) -> bool:
        if not (self._are_several and super().are_in(text)):
            return False
        return self._row in " ".join(_words_of(text))


class Hidden(NamedTuple):
    """An image, in the past or in the bin."""

    ref: Ref
    summary: Summary
    made_from: Collection[Ref]
    in_bin: bool


@dataclass
class Selection:
    summaries: dict[Ref, Summary] = field(default_factory=dict)
    leaders: dict[Ref, Ref] = field(default_factory=dict)  # for those that only go with another
    # What the bin has under the name of a record that has since been made anew.
    shadowed: list[Summary] = field(default_factory=list)


@dataclass
class Selector:
    """With `for_good`, it also finds what only history or the bin still holds."""

    snapshot: Snapshot
    entity: Entity
    kinds: Kinds
    for_good: bool

    def named(self, ids: Collection[str], keys: Collection[str]) -> dict[str, list[Ref]]:
        found: dict[str, list[Ref]] = {name: [] for name in (*ids, *keys)}
        for kind in self.kinds:
            for name, own in kind.find(self.snapshot, self.entity, ids, keys).items():
                found[name] += [Ref(kind.number, key) for key in own]
        by_id = {id.strip().casefold(): id for id in ids}
        by_key = {key.strip().casefold(): key for key in keys}
        existing = {ref for refs in found.values() for ref in refs}
        # A settled proposal, say, is erased with its record, and is no record of its own.
        traces = {each.ref for each in self.hidden if not existing.isdisjoint(each.made_from)}
        for ref, summary in self._vanished.items():
            if ref in traces:
                continue
            if summary.id and (id := by_id.get(summary.id.casefold())):
                found[id].append(ref)
            if summary.key and (key := by_key.get(summary.key.casefold())):
                found[key].append(ref)
        return found

    def holding(self, words: Words) -> dict[Ref, str]:
        """Each record with the first of its texts that holds the words."""
        found: dict[Ref, str] = {}
        for kind in self.kinds:
            for key, text, is_current in kind.texts(self.snapshot, self.entity):
                ref = Ref(kind.number, key)
                if (is_current or self.for_good) and ref not in found and words.are_in(text):
                    found[ref] = text
        for each in self.hidden:
            texts = (f"{each.summary.key} {each.summary.text}".strip(), *each.summary.earlier)
            match = next(filter(words.are_in, texts), None)
            is_trace = any(source in found for source in each.made_from)
            if match and not is_trace:
                found.setdefault(each.ref, match)
        return found

    def select(self, refs: Collection[Ref]) -> Selection:
        """Those that exist, and all that goes with them."""
        leaders = dict(self._companions(refs))
        every = list(dict.fromkeys([*refs, *leaders]))
        known = self.summaries(every)
        shadowed = []
        if self.for_good:
            binned = list_bin(self.snapshot, self.entity)
            shadowed = [each.contents.summary for each in binned if _is_shadowed(each, known)]
            known = self._vanished | known
        summaries = {ref: known[ref] for ref in every if ref in known}
        followers = {ref: leaders[ref] for ref in leaders if ref not in refs}
        return Selection(summaries, followers, shadowed)

    def summaries(self, refs: Collection[Ref]) -> dict[Ref, Summary]:
        """Of those that exist."""
        return {
            Ref(kind.number, key): summary
            for kind, keys in self.kinds.grouped(refs)
            for key, summary in kind.summaries(self.snapshot, self.entity, keys).items()
        }

    @cached_property
    def hidden(self) -> list[Hidden]:
        if not self.for_good:
            return []
        found = [
            self._hidden(image.ref, image.data, in_bin=False)
            for image in journal.list_images(self.snapshot, self.entity)
        ]
        for ref, _, contents in list_bin(self.snapshot, self.entity):
            images = [*(each.data for each in contents.past), contents.image]
            found += [self._hidden(ref, image, in_bin=True) for image in images if image]
            found.append(Hidden(ref, contents.summary, {contents.leader} - {ref}, True))
        return found

    @cached_property
    def _vanished(self) -> dict[Ref, Summary]:
        """The last that is known of each record that no longer exists."""
        last = {each.ref: each.summary for each in self.hidden}
        existing = self.summaries(last)
        return {ref: summary for ref, summary in last.items() if ref not in existing}

    def _hidden(self, ref: Ref, image: bytes, *, in_bin: bool) -> Hidden:
        kind = self.kinds[ref.kind]
        sources = set(kind.made_from(ref.key, image))
        return Hidden(ref, kind.summary_of(ref.key, image), sources, in_bin)

    def _companions(self, refs: Collection[Ref]) -> Iterator[tuple[Ref, Ref]]:
        leader_of = {ref: ref for ref in refs}
        for kind, keys in self.kinds.grouped(refs):
            for leader, others in kind.going_with(self.snapshot, self.entity, keys).items():
                for other in others:
                    leader_of.setdefault(Ref(kind.number, other), Ref(kind.number, leader))
        dependants = [
            *proposals.dependants(self.snapshot, self.entity),
            *((each.ref, each.made_from) for each in self.hidden if each.in_bin),
        ]
        for ref, sources in dependants:
            source = next((each for each in sources if each in leader_of), None)
            if source:
                leader_of.setdefault(ref, leader_of[source])
        return ((ref, leader) for ref, leader in leader_of.items() if ref != leader)


def _is_shadowed(binned: Binned, existing: dict[Ref, Summary]) -> bool:
    """A register's name stays while it is in the bin, but has no text."""
    return binned.ref in existing and bool(existing[binned.ref].text)


def _folded(text: str) -> str:
    return unaccented(plain(text)).casefold()


def _words_of(text: str) -> list[str]:
    return _WORD.findall(_folded(text))


def _whole(word: str) -> str:
    """Scripts without spaces show no edge of a word."""
    if _UNSPACED.match(word):
        return re.escape(word)
    after = rf"{_LETTER}|\+\+|#(?!\w)" if word[-1].isalnum() else "[+#]"  # C is not C++ or C#
    return rf"(?<!{_LETTER}){re.escape(word)}(?!{after})"
