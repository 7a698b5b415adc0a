"""Finds the secrets that a turn repeats bare, where only an earlier text shows what they are.

Few words could be one. So each of those is looked up in the history, which is never scanned whole.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from propcache import cached_property

from dume.core.redaction import redact
from dume.core.redaction.values import looks_like_password, looks_random

_SHORTEST = 6
_BREAKS = r"""\s"'`“”‘’«»*()\[\]{}<>=,:;|\u3000-\ud7af\uff00-\uffef"""
_WORD = re.compile(rf"[^{_BREAKS}]{{{_SHORTEST},}}+")
_PASSPHRASE = re.compile(r"[^\W_]++(?:-[^\W_]++){2,}+")
_MOST_WORDS = 200
_MOST_PLACES = 4  # of one word; it is mostly explained where it first stands
_CONTEXT = 200  # characters


class Repeats:
    def __init__(self, history: Callable[[], Iterable[str]]) -> None:
        """`history` includes the texts that will be asked about."""
        self._texts = history
        self._verdicts: dict[str, bool] = {}

    def secrets_in(self, text: str) -> tuple[str, ...]:
        """The longest first, as one may hold another."""
        words = {word.rstrip(".!?") for word in _WORD.findall(text) if not word.isalpha()}
        likely = sorted(filter(_could_be_secret, words), key=lambda word: (-len(word), word))
        return tuple(filter(self._is_secret, likely))

    @cached_property
    def _history(self) -> str:
        return "\n\n".join(self._texts())

    def _is_secret(self, word: str) -> bool:
        if word not in self._verdicts and len(self._verdicts) < _MOST_WORDS:
            passages = islice(self._passages_with(word), _MOST_PLACES)
            self._verdicts[word] = any(_hides(each, word) for each in passages)
        return self._verdicts.get(word, False)

    def _passages_with(self, word: str) -> Iterator[str]:
        start = 0
        while (place := self._history.find(word, start)) >= 0:
            start = place + len(word)
            yield self._history[max(place - _CONTEXT, 0) : start + _CONTEXT]


def _could_be_secret(word: str) -> bool:
    if len(word) < _SHORTEST or word.isalpha():
        return False
    return looks_like_password(word) or looks_random(word) or bool(_PASSPHRASE.fullmatch(word))


def _hides(passage: str, word: str) -> bool:
    return redact(passage).text.count(word) < passage.count(word)
