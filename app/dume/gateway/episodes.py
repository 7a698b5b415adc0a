"""Turns that leave the window become episodic memories, once.

Only what the human and the assistant said is kept: files and tool output write nothing. Each
message leaves a mark that outlasts its memories, so a resent history neither stores it again nor
brings back what was forgotten.
"""

import hashlib
import re
import textwrap
from collections.abc import Iterator
from typing import NamedTuple, Self

from msgspec.structs import replace

from dume.core.names import Entity
from dume.core.redaction import redact
from dume.gateway.prompt.window import Window
from dume.gateway.turn.speakers import Speakers
from dume.gateway.turn.voice import without_directives
from dume.kinds.memories.model import Memory
from dume.kinds.memories.screening import screened
from dume.kinds.memories.writer import MemoryWriter
from dume.records.change import Change
from dume.records.edit import Edit
from dume.records.screen import Screen
from dume.store.contract import Snapshot
from dume.store.spaces import Space
from dume.wire.prompt import Item

ORIGIN = "window"

_PIECE_CHARACTERS = 800
_SPEAKER_CHARACTERS = 64
_OWN_TAG = re.compile(r"\[(/?)DUME_(?:STATE|UPDATE|RECALL|NOTICE|RULES|HANDOFF)\b[^\]\n]{0,40}\]")


class Episode(NamedTuple):
    mark: bytes
    memories: list[Memory]


def unstored(
    snapshot: Snapshot, entity: Entity, speakers: Speakers, window: Window
) -> list[Episode]:
    """Oldest first."""
    items = speakers.prompt.items
    dropped = range(window.opening, window.start)
    spoken = [(items[slot], said) for slot in dropped if (said := _said(speakers, slot))]
    marks = list(_marks(entity, spoken))
    known = [snapshot.get(Space.EPISODE, mark) is not None for mark in marks]
    thread = _thread(speakers, window.opening)
    # The next message's mark vouches for one whose predecessor the client has cut or changed.
    return [
        Episode(marks[at], list(_memories(item, said, thread, speakers.is_subagent)))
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
    """Hash each message with the previous one, to recognise turns already stored.

    Nothing else takes part, since clients cut old turns and output, and put a clock in wrappers.
    """
    before = b""
    for item, said in spoken:
        own = hashlib.sha256(f"{item.role}\0{said}".encode()).digest()
        yield entity.id + hashlib.sha256(before + own).digest()[:16]
        before = own


def _thread(speakers: Speakers, opening: int) -> str:
    slots = range(opening, min(opening + 2, len(speakers.prompt.items)))
    said = "\0".join(_said(speakers, slot) for slot in slots)
    return "chat-" + hashlib.sha256(said.encode()).hexdigest()[:12]


def _memories(item: Item, said: str, thread: str, is_subagent: bool) -> Iterator[Memory]:
    name = item.message.get("name")
    role = "assistant" if item.role == "assistant" or is_subagent else "user"
    speaker = name[:_SPEAKER_CHARACTERS] if isinstance(name, str) and name else role
    # What a directive saved has a place of its own. A copy would outlast a change, or forgetting.
    plain = without_directives(_without_own_text(said))
    # Redacted whole, since a key may span two pieces.
    for piece in _pieces(redact(plain).text):
        yield Memory(piece, "episodic", speaker=speaker, thread=thread)


def _said(speakers: Speakers, slot: int) -> str:
    item = speakers.prompt.items[slot]
    if item.role == "assistant":
        return "".join(item.texts).strip()
    return speakers.voice_at(slot).words.strip()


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


def _pieces(text: str) -> list[str]:
    if len(text) <= _PIECE_CHARACTERS:
        return [text.strip()] if text.strip() else []
    # A stretch at a time, because wrapping one endless word is quadratic.
    stretch = 64 * _PIECE_CHARACTERS
    wrapper = textwrap.TextWrapper(_PIECE_CHARACTERS, expand_tabs=False, replace_whitespace=False)
    pieces = (wrapper.wrap(text[at : at + stretch]) for at in range(0, len(text), stretch))
    return [piece for some in pieces for piece in some if piece.strip()]
