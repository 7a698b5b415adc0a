"""What a human has marked as private. Where that is unclear, more is taken for private. No I/O."""

import re
from collections.abc import Iterable

from dume.core.directives import may_hold_directive
from dume.core.grammar import names_dume
from dume.core.misspellings import means_private, quotes_private
from dume.gateway.turn.speakers import Speakers, directives_in, is_short
from dume.gateway.turn.voice import Voice, split_voice
from dume.wire.prompt import Item

# An attribute needs its value, or the placeholder `<private key>` would open a span.
# A search skips quickly to a pattern's first character, but not to the first of alternatives.
_TAG = re.compile(
    r"[<＜&](?:(?<!&)|(?<=&)lt;)\s?(?P<closes>/)?\s?private"
    r"(?:\s++[\w-]++\s*+=[^<>\n]{0,200}+)?\s*+(?:[>＞]|&gt;)",
    re.IGNORECASE,
)


def without_private(text: str) -> str:
    """Spans may nest. One that lacks a tag runs to the end of the text, or from its start."""
    kept: list[str] = []
    start = 0
    depth = 0
    for tag in _TAG.finditer(text):
        if tag["closes"]:
            depth = max(depth - 1, 0)
        else:
            if depth == 0:
                kept.append(text[start : tag.start()])
            depth += 1
        start = tag.end()
    kept.append("" if depth else text[start:])
    return " ".join(kept)


def public_prose(voice: Voice) -> str:
    """A span's tag may stand in code or in a quotation, which prose leaves out."""
    if not _TAG.search(voice.words):
        return voice.prose
    return split_voice([without_private(voice.words)]).prose


def shows_private_span(speakers: Speakers, slots: Iterable[int]) -> bool:
    """`slots` are those of the newest words, which may stand in a tool's result."""
    words = (speakers.voice_at(slot).words for slot in slots)
    return speakers.prompt.has(_has_tag) or any(map(_TAG.search, words))


def _has_tag(item: Item) -> bool:
    return item.role == "user" and any(map(_TAG.search, item.texts))


def asks_for_privacy(speakers: Speakers) -> bool:
    """Some message has `dume: private`, even pasted or misplaced, or is too long to tell."""

    def has_by(so_far: bool, slot: int) -> bool:
        item = speakers.prompt.items[slot]
        if so_far or item.role != "user":
            return so_far
        if not item.is_read_whole:
            return True
        if not (item.holds_result or any(map(may_hold_directive, item.texts))):
            return False
        if any(each.verb == "private" for each in directives_in(item)):
            return True
        return any(map(names_dume, item.texts)) and _nearly_asks(speakers.voice_at(slot))

    return speakers.prompt.fold(("private", speakers.client.name), has_by, False)


def _nearly_asks(voice: Voice) -> bool:
    return means_private(voice.prose) or quotes_private(voice.words, is_short=is_short(voice.words))
