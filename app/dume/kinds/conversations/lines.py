"""Conversations in an export."""

from collections.abc import Iterator
from typing import Self

from msgspec.structs import replace

from dume.core.errors import InvalidError, excerpt
from dume.core.moments import DAY
from dume.core.names import Entity
from dume.kinds.conversations import cells
from dume.kinds.conversations.changes import orders_of
from dume.kinds.conversations.model import (
    CONVERSATION_BYTES,
    HALF_OWNER,
    NUMBER,
    TURN_BYTES,
    Conversation,
    Turn,
    id_of,
    key_of,
)
from dume.kinds.conversations.repeats import Repeats
from dume.kinds.conversations.screening import screened_label, screened_turn
from dume.kinds.conversations.switch import SwitchCapture, chosen_capture
from dume.records.edit import Edit
from dume.records.lines import Line, check_moment, check_origin
from dume.records.screen import Screen
from dume.store.contract import Snapshot
from dume.store.spaces import Space


class CaptureLine(Line, tag="capture"):
    on: bool


class ConversationLine(Line, tag="conversation"):
    id: str
    conversation: Conversation

    def screened(self, screen: Screen) -> Self:
        conversation = self.conversation
        _key(self.id, CONVERSATION_BYTES)
        check_moment(conversation.started, "started")
        check_moment(conversation.updated, "updated")
        if len(conversation.owner) != 2 * HALF_OWNER or not 0 <= conversation.turns < 10**9:
            raise InvalidError("`owner` or `turns` is not as an export writes it.")
        person = screened_label(conversation.person)
        client = screened_label(conversation.client)
        return replace(self, conversation=replace(conversation, person=person, client=client))


class TurnLine(Line, tag="turn"):
    id: str
    said: Turn

    def screened(self, screen: Screen) -> Self:
        _key(self.id, TURN_BYTES)
        check_moment(self.said.at, "at")
        check_origin(self.said.origin)
        text = self.said.text
        secrets = Repeats(lambda: [text]).secrets_in(text)
        return replace(self, said=screened_turn(replace(self.said, marks=()), secrets))

    def import_order(self, number: int) -> tuple[int, int]:
        return int(self.said.at * 1e6), number


LINES = (CaptureLine, ConversationLine, TurnLine)


def export_conversations(snapshot: Snapshot, entity: Entity) -> Iterator[Line]:
    chosen = chosen_capture(snapshot, entity)
    if chosen is not None:
        yield CaptureLine(chosen)
    for key, conversation in reversed(list(cells.list_conversations(snapshot, entity))):
        if any(snapshot.scan(Space.TURN, entity.id + key)):
            yield ConversationLine(id_of(key), replace(conversation, imported=0))
        for turn_key, turn in cells.list_turns(snapshot, entity, key):
            yield TurnLine(id_of(turn_key), replace(turn, owner=b"", order=0, marks=()))


class ConversationImport:
    """Each method says whether it changed anything."""

    def __init__(self, edit: Edit) -> None:
        self._edit = edit
        self._draft = edit.draft
        self._entity = edit.entity
        self._added: set[bytes] = set()
        self._had_turns: dict[bytes, int] = {}

    def take(self, line: CaptureLine | ConversationLine | TurnLine) -> bool:
        match line:
            case CaptureLine(on):
                return self._switch(on)
            case ConversationLine(id, conversation):
                return self._conversation(_key(id, CONVERSATION_BYTES), conversation)
        return self._turn(_key(line.id, TURN_BYTES), line.said)

    def _switch(self, is_on: bool) -> bool:
        if chosen_capture(self._draft, self._entity) is not None:
            return False
        SwitchCapture(is_on).apply(self._edit)
        return True

    def _conversation(self, key: bytes, conversation: Conversation) -> bool:
        if stored := cells.read_conversation(self._draft, self._entity, key):
            self._had_turns.setdefault(key, stored.turns)
            return False
        now = self._draft.now
        is_overdue = conversation.started < now - self._edit.settings.capture_days * DAY
        conversation = replace(conversation, imported=now if is_overdue else 0)
        cells.save_conversation(self._draft, self._entity, key, conversation)
        self._edit.log(NUMBER, key, "import")
        self._added.add(key)
        return True

    def _turn(self, key: bytes, turn: Turn) -> bool:
        """A turn that its conversation has had here is either stored or forgotten."""
        own = key[:CONVERSATION_BYTES]
        number = int.from_bytes(key[CONVERSATION_BYTES:])
        conversation = cells.read_conversation(self._draft, self._entity, own)
        if conversation is None:
            raise InvalidError(f"No line has the conversation of {id_of(key)}.")
        if own not in self._added and number < self._had_turns.setdefault(own, conversation.turns):
            return False
        updated = max(conversation.updated, turn.at)
        conversation = replace(
            conversation, turns=max(conversation.turns, number + 1), updated=updated
        )
        cells.save_conversation(self._draft, self._entity, own, conversation)
        numbered = replace(turn, order=next(self._edit.shared(orders_of)))
        cells.delete_turn(self._draft, self._entity, key)
        cells.save_turn(self._draft, self._entity, key, numbered, conversation)
        if own not in self._added:
            self._edit.log(NUMBER, key, "import")
        return True


def _key(id: str, length: int) -> bytes:
    key = key_of(id)
    if key is None or len(key) != length:
        raise InvalidError(f"{excerpt(id)} is not an id that this kind of line has.")
    return key
