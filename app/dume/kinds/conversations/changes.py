"""Stores what the gateway has heard: each turn once, in the conversation that it belongs to.

Nothing here enters the journal, or `undo` would take back a chat and not the last real change.
"""

from collections.abc import Iterator
from itertools import count, islice
from typing import NamedTuple, Self

from msgspec import Struct
from msgspec.structs import replace

from dume.core.moments import DAY
from dume.core.names import Entity
from dume.kinds.conversations import cells
from dume.kinds.conversations.marks import Place, find_place, place_of, save_marks
from dume.kinds.conversations.model import (
    CHAT,
    CONVERSATION_BYTES,
    NUMBER,
    ORDER_BITS,
    WINDOW,
    Conversation,
    Turn,
    id_of,
    turn_key,
)
from dume.kinds.conversations.repeats import Repeats
from dume.kinds.conversations.screening import (
    MAX_LISTED,
    screened_label,
    screened_message,
    screened_turn,
)
from dume.kinds.conversations.standing import standing_statements
from dume.kinds.conversations.switch import captures
from dume.records.bin import list_bin
from dume.records.change import Change
from dume.records.edit import Edit
from dume.records.entities import ensure_entity
from dume.records.forget import erase
from dume.records.journal import Ref
from dume.records.screen import Screen
from dume.store.contract import Draft
from dume.store.spaces import Space

_RESENT_WITHIN = 600  # seconds
_UNDER_WAY = 8  # a person's newest conversations, any of which a tool loop may belong to


class Thread(Struct, frozen=True):
    """What a request shows of its conversation as a whole."""

    conversation: Conversation  # as it would begin, but for its times
    session: bytes = b""  # the mark of the client's own id for it


class Heard(Struct, frozen=True):
    """What a request shows of one turn."""

    turn: Turn | None  # None if nothing of it is to be stored
    mark: bytes = b""
    earlier: tuple[bytes, ...] = ()  # the marks of the turns before it, the nearest first
    aliases: tuple[bytes, ...] = ()  # by which the next request may know it
    typed: str = ""  # the words that were surely not pasted
    is_repeat: bool = False  # this is not the turn's first request
    is_early: bool = False  # the request is still waiting for its reply
    was_early: bool = False  # it was heard once already, while it waited
    is_partial: bool = False  # the turn began before all that this request shows
    repeats_only_last: bool = False  # its mark is the same wherever these words are said
    edited_nothing: bool = False  # it shows the whole turn, and every edit was refused
    secrets: tuple[str, ...] = ()  # that the turn repeats

    def knowing(self, repeats: Repeats) -> "Heard":
        secrets = repeats.secrets_in(self.turn.text) if self.turn else ()
        return replace(self, secrets=secrets) if secrets else self

    def screened(self) -> "Heard":
        if self.turn is None:
            return self
        turn = screened_turn(self.turn, self.secrets)
        is_all_typed = self.typed == self.turn.words
        typed = turn.words if is_all_typed else screened_message(self.typed, self.secrets)
        statements = tuple(standing_statements(typed)) if typed else turn.statements
        return replace(self, turn=replace(turn, statements=statements), typed="", secrets=())


class StoreTurns(Change[None], frozen=True):
    thread: Thread
    heard: list[Heard]  # oldest first
    for_window: bool = False  # which has to store them, whatever the switch says

    def screened(self, screen: Screen) -> Self:
        heard = [each.screened() for each in self.heard]
        return replace(self, thread=_screened(self.thread), heard=heard)

    def apply(self, edit: Edit) -> None:
        is_on = captures(edit.draft, edit.entity, edit.settings)
        if is_on or self.for_window or self.thread.conversation.is_sealed:
            keeper = _Keeper(edit, self.thread, CHAT if is_on else WINDOW)
            for heard in self.heard:
                keeper.keep(heard)


class Sealed(NamedTuple):
    erased: int  # turns
    spared: str  # the id of a conversation that opened alike, and may be a branch of this one


class Seal(Change[Sealed], frozen=True):
    """Erases a conversation, and keeps its later turns out."""

    frees_room = True

    thread: Thread
    heard: Heard

    def screened(self, screen: Screen) -> Self:
        return replace(self, thread=_screened(self.thread))

    def apply(self, edit: Edit) -> Sealed:
        draft, entity = edit.draft, edit.entity
        keys = tuple(self._records(draft, entity))
        turns = {cell.key for key in keys for cell in draft.scan(Space.TURN, entity.id + key)}
        binned = [each.ref for each in list_bin(draft, entity) if each.ref.kind == NUMBER]
        binned = [ref for ref in binned if ref.key.startswith(keys)]
        if turns or binned:
            erase(edit, {*binned, *(Ref(NUMBER, key) for key in keys)})
        sealed = replace(
            self.thread, conversation=replace(self.thread.conversation, is_sealed=True)
        )
        _Keeper(edit, sealed, CHAT).keep(self.heard)
        alike = (key[:CONVERSATION_BYTES] for key in keys if len(key) > CONVERSATION_BYTES)
        spared = (key for key in alike if any(draft.scan(Space.TURN, entity.id + key)))
        return Sealed(len(turns), next(map(id_of, spared), ""))

    def _records(self, draft: Draft, entity: Entity) -> set[bytes]:
        """The keys of its parts. Of another conversation that opens alike, only that turn is."""
        keys: set[bytes] = set()
        for mark in (self.thread.session, *self.heard.earlier):
            place = find_place(draft, entity, [mark])
            conversation = place and cells.read_conversation(draft, entity, place.conversation)
            if place is None or (conversation and conversation.is_sealed):
                continue
            if place.branched_from:
                keys |= {place.conversation, turn_key(place.branched_from, 0)}
            elif place.number > 0 or self.thread.session:
                keys.add(place.conversation)
            elif not keys:
                later = cells.list_turns(draft, entity, place.conversation, after=place.key)
                went_on = any(not turn.failure for _, turn in later)
                keys.add(place.key if went_on else place.conversation)
        return keys


def orders_of(edit: Edit) -> Iterator[int]:
    """Get it by `edit.shared`."""
    return count(edit.draft.revision << ORDER_BITS)


class _Keeper:
    def __init__(self, edit: Edit, thread: Thread, origin: str) -> None:
        self._edit = edit
        self._draft = edit.draft
        self._entity = edit.entity
        self._thread = thread
        self._origin = origin

    def keep(self, heard: Heard) -> None:
        own = find_place(self._draft, self._entity, [heard.mark])
        earlier = find_place(self._draft, self._entity, (self._thread.session, *heard.earlier))
        sealed = next(filter(self._is_sealed, (own, earlier)), None)
        if sealed or self._thread.conversation.is_sealed:
            self._mark(heard, sealed or Place(self._begin(), 0, self._draft.now))
        elif heard.turn is None:
            self._pass_over(heard, earlier)
        elif own and not (earlier or heard.is_repeat) and self._opens_a_longer_one(own):
            self._keep_opening(heard, heard.turn, own)
        elif own and (heard.is_repeat or heard.was_early or self._is_resent(heard, own, earlier)):
            is_said_again = not (earlier or heard.is_repeat or heard.was_early or own.number)
            self._update(heard, heard.turn, own, is_said_again=is_said_again)
        elif heard.is_partial and earlier:
            self._update(replace(heard, edited_nothing=False), heard.turn, earlier)
        elif heard.is_partial:
            self._pass_over(heard, earlier)
        elif heard.is_repeat and (begun := self._begun(heard.turn, earlier)):
            self._update(heard, heard.turn, begun)
        else:
            self._add(heard, heard.turn, earlier)

    def _pass_over(self, heard: Heard, earlier: Place | None) -> None:
        """Nothing of the turn is stored, but the next must still find its conversation."""
        if self._thread.conversation.omits_replies:
            following = self._following(earlier)
            self._omits_replies(following)
            if earlier is None or following.conversation != earlier.conversation:
                earlier = following
        if earlier:
            self._mark(heard, earlier)
        else:
            for alias in heard.aliases:  # which may lead to another conversation
                self._draft.delete(Space.TURN_MARK, self._entity.id + alias)

    def _begun(self, turn: Turn, earlier: Place | None) -> Place | None:
        """A turn's mark changes if the client cuts what came before it while tools run."""
        if earlier or self._thread.session:
            keys = [earlier.conversation] if earlier else []
        else:
            owner = self._thread.conversation.owner
            recent = cells.recent_conversations(self._draft, self._entity, owner)
            keys = list(islice(recent, _UNDER_WAY))
        for key in keys:
            turns = cells.list_turns(self._draft, self._entity, key, reverse=True)
            for at, last in islice(turns, 1):
                is_open = not last.reply and self._draft.now - last.at < DAY
                if is_open and last.words == turn.words:
                    return place_of(at, last.at)
        return None

    def _is_resent(self, heard: Heard, own: Place, earlier: Place | None) -> bool:
        if earlier and heard.repeats_only_last:
            return own.key == earlier.key
        if earlier:
            return earlier.conversation in (own.conversation, own.branched_from)
        if own.number > 0:
            return True
        # Many conversations open alike, and nothing tells a new one from a request sent again.
        age = self._draft.now - own.at
        stored = cells.read_turn(self._draft, self._entity, own.key)
        return age < (DAY if stored else _RESENT_WITHIN)

    def _opens_a_longer_one(self, place: Place) -> bool:
        conversation = self._conversation(place)
        if conversation is None or conversation.turns < 2 or place.number > 0:
            return False
        return not place.branched_from

    def _keep_opening(self, heard: Heard, turn: Turn, own: Place) -> None:
        """Only its reply tells a first turn that is sent again from a new conversation's."""
        is_recent = self._draft.now - own.at < _RESENT_WITHIN
        stored = cells.read_turn(self._draft, self._entity, own.key)
        if is_recent and heard.is_early:
            return
        if is_recent and (stored is None or stored.reply == turn.reply):
            self._update(heard, turn, own)
        else:
            self._add(heard, turn, None)

    def _add(self, heard: Heard, turn: Turn, earlier: Place | None) -> None:
        place = self._following(earlier)
        if self._omits_replies(place):
            turn = _without_reply(turn)
        self._save(place, self._dated(replace(turn, origin=self._origin)))
        self._mark(heard, place)

    def _following(self, earlier: Place | None) -> Place:
        """A new turn's place. After an opening that has gone on otherwise, it is a new branch."""
        now = self._draft.now
        conversation = self._conversation(earlier)
        if earlier is None or conversation is None:
            return Place(self._begin(), 0, now, earlier.conversation if earlier else b"")
        is_opening = earlier.number == 0 and not (earlier.branched_from or self._thread.session)
        if is_opening and conversation.turns > 1:
            return Place(self._begin(), 0, now, earlier.conversation)
        return earlier._replace(number=conversation.turns, at=now)

    def _omits_replies(self, place: Place) -> bool:
        """Notes a private span in the conversation, since later requests may not show it."""
        conversation = self._conversation(place)
        if conversation and self._thread.conversation.omits_replies:
            conversation = replace(conversation, omits_replies=True)
            cells.save_conversation(self._draft, self._entity, place.conversation, conversation)
        return conversation is not None and conversation.omits_replies

    def _update(
        self, heard: Heard, turn: Turn, place: Place, *, is_said_again: bool = False
    ) -> None:
        """A turn that was forgotten stays so."""
        save_marks(self._draft, self._entity, heard.aliases, place)
        if self._omits_replies(place):
            turn = _without_reply(turn)
        stored = cells.read_turn(self._draft, self._entity, place.key)
        if stored is None:
            return
        if turn.failure and stored.reply and not stored.failure:
            turn = replace(turn, reply="")  # half a reply does not replace a whole one
        changed = replace(
            stored,
            reply=turn.reply or stored.reply,
            failure="" if stored.reply and not turn.reply else turn.failure,
            todos=stored.todos if turn.todos is None else turn.todos,
            files=tuple(dict.fromkeys(_files_of(heard, turn, stored)))[-MAX_LISTED:],
        )
        # A local model may answer with what only it was shown.
        if changed != stored and turn.is_private:
            changed = replace(changed, is_private=True)
        if is_said_again and self._is_overtaken(place):
            changed = self._dated(changed)
        if changed != stored:
            self._save(place, changed)

    def _is_overtaken(self, place: Place) -> bool:
        """Something else was said since this lone turn, so to repeat it is to say it anew."""
        conversation = self._conversation(place)
        if conversation is None or conversation.turns > 1:
            return False
        recent = cells.recent_conversations(self._draft, self._entity, conversation.owner)
        return next(recent, None) != place.conversation

    def _save(self, place: Place, turn: Turn) -> None:
        before = self._conversation(place)
        assert before is not None
        turns = max(before.turns, place.number + 1)
        conversation = replace(before, updated=self._draft.now, turns=turns)
        cells.save_conversation(self._draft, self._entity, place.conversation, conversation)
        cells.save_turn(self._draft, self._entity, place.key, turn, conversation)

    def _begin(self) -> bytes:
        now = self._draft.now
        key = cells.new_key(self._draft, self._entity, now)
        conversation = replace(self._thread.conversation, started=now, updated=now)
        ensure_entity(self._draft, self._entity)
        cells.save_conversation(self._draft, self._entity, key, conversation)
        return key

    def _mark(self, heard: Heard, place: Place) -> None:
        marks = (heard.mark, self._thread.session, *heard.aliases)
        save_marks(self._draft, self._entity, marks, place)

    def _dated(self, turn: Turn) -> Turn:
        return replace(turn, at=self._draft.now, order=next(self._edit.shared(orders_of)))

    def _conversation(self, place: Place | None) -> Conversation | None:
        if place is None:
            return None
        return cells.read_conversation(self._draft, self._entity, place.conversation)

    def _is_sealed(self, place: Place | None) -> bool:
        conversation = self._conversation(place)
        return conversation is not None and conversation.is_sealed


def _files_of(heard: Heard, turn: Turn, stored: Turn) -> tuple[str, ...]:
    """That a request shows no edit does not mean that there was none."""
    if heard.edited_nothing:
        return ()
    if heard.is_partial:
        return (*stored.files, *turn.files)
    return turn.files or stored.files


def _without_reply(turn: Turn) -> Turn:
    return replace(turn, reply="", todos=None, files=())


def _screened(thread: Thread) -> Thread:
    conversation = thread.conversation
    return replace(
        thread, conversation=replace(conversation, person=screened_label(conversation.person))
    )
