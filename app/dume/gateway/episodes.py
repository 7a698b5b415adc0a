"""Turns that leave the window become episodic memories, once.

Only what the human and the assistant said is kept: files and tool output write nothing. Each
message leaves a mark that outlasts its memories, so a resent history neither stores it again nor
brings back what was forgotten.
"""

import hashlib
import re
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple, Self

from msgspec.structs import replace

from dume.core.directives import human_directives
from dume.core.errors import TooLargeError
from dume.core.names import Entity
from dume.core.redaction import redact
from dume.gateway.prompt.window import Window
from dume.gateway.turn.voice import split_voice
from dume.kinds.memories.model import Memory
from dume.kinds.memories.screening import screened
from dume.kinds.memories.writer import MemoryWriter
from dume.records.change import Change
from dume.records.edit import Edit
from dume.records.screen import Screen
from dume.store.contract import Snapshot
from dume.store.spaces import Space
from dume.wire.prompt import Item, Prompt

ORIGIN = "window"

_PIECE_CHARACTERS = 800
_SPEAKER_CHARACTERS = 64
_OWN_TAG = re.compile(r"\[(/?)DUME_(?:STATE|UPDATE|RECALL|NOTICE|RULES|HANDOFF)\b[^\]\n]{0,40}\]")


class Episode(NamedTuple):
    mark: bytes
    memories: list[Memory]


def unstored(snapshot: Snapshot, entity: Entity, prompt: Prompt, window: Window) -> list[Episode]:
    """Oldest first."""
    dropped = prompt.items[window.opening : window.start]
    spoken = [(item, said) for item in dropped if (said := _said(item))]
    marks = list(_marks(entity, spoken))
    known = [snapshot.get(Space.EPISODE, mark) is not None for mark in marks]
    thread = _thread(prompt.items[window.opening : window.opening + 2])
    # The next message's mark vouches for one whose predecessor the client has cut or changed.
    return [
        Episode(marks[at], list(_memories(item, said, thread)))
        for at, (item, said) in enumerate(spoken)
        if not any(known[at : at + 2])
    ]


class StoreEpisodes(Change[None], frozen=True):
    episodes: list[Episode]

    def screened(self, screen: Screen) -> Self:
        episodes = [
            Episode(mark, [screened(memory, screen) for memory in memories])
            for mark, memories in self.episodes
        ]
        return replace(self, episodes=episodes)

    def apply(self, edit: Edit) -> None:
        writer = MemoryWriter.of(edit)
        for episode in self.episodes:
            if edit.draft.get(Space.EPISODE, episode.mark) is None:
                edit.draft.put(Space.EPISODE, episode.mark, b"")
                for memory in episode.memories:
                    writer.add(memory, recurs=False)


def _marks(entity: Entity, spoken: list[tuple[Item, str]]) -> Iterator[bytes]:
    """Of what was said in each message and in the one before it, and of nothing else.

    Clients cut the oldest turns, shorten old tool output, and put a clock in wrappers.
    """
    before = b""
    for item, said in spoken:
        own = hashlib.sha256(f"{item.role}\0{said}".encode()).digest()
        yield entity.id + hashlib.sha256(before + own).digest()[:16]
        before = own


def _thread(opening: list[Item]) -> str:
    return "chat-" + hashlib.sha256("\0".join(map(_said, opening)).encode()).hexdigest()[:12]


def _memories(item: Item, said: str, thread: str) -> Iterator[Memory]:
    name = item.message.get("name")
    speaker = name[:_SPEAKER_CHARACTERS] if isinstance(name, str) and name else item.role
    # Redacted whole, since a key may span two pieces.
    for piece in _pieces(redact(_without_directives(_without_own_text(said))).text):
        yield Memory(piece, "episodic", speaker=speaker, thread=thread)


def _said(item: Item) -> str:
    if item.role == "user":
        return split_voice(item.texts).words.strip()
    return "".join(item.texts).strip() if item.role == "assistant" else ""


def _without_own_text(text: str) -> str:
    """A model may repeat what Dume showed it, and that must not be stored a second time."""
    kept, start, opened = [], 0, None
    for tag in _OWN_TAG.finditer(text):
        if not tag[1]:
            opened = tag.start()
        elif opened is not None:
            kept.append(text[start:opened])
            start, opened = tag.end(), None
    return "".join([*kept, text[start:]])


def _without_directives(text: str) -> str:
    """What they saved has a place of its own. A copy would outlast a change, or forgetting."""
    with suppress(TooLargeError):  # none of them was carried out
        for directive in human_directives(text):
            text = text.replace(directive.source, "", 1)
    return text


def _pieces(text: str) -> list[str]:
    if len(text) <= _PIECE_CHARACTERS:
        return [text.strip()] if text.strip() else []
    # A stretch at a time, because wrapping one endless word is quadratic.
    stretch = 64 * _PIECE_CHARACTERS
    wrapper = textwrap.TextWrapper(_PIECE_CHARACTERS, expand_tabs=False, replace_whitespace=False)
    pieces = (wrapper.wrap(text[at : at + stretch]) for at in range(0, len(text), stretch))
    return [piece for some in pieces for piece in some if piece.strip()]
