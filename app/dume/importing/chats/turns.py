"""A transcript's turns. Each is heard as the request that the gateway would have got for it."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from dume.access.grant import OPEN_GRANT
from dume.access.incoming import Incoming
from dume.core.hosts import is_hosted
from dume.gateway.hearing import Hearing
from dume.gateway.turn.identity import Identity
from dume.gateway.turn.marks import Marks
from dume.gateway.turn.privacy import asks_for_privacy
from dume.gateway.turn.read import Turn
from dume.gateway.turn.speakers import Speakers
from dume.importing.files import Advance
from dume.kinds.conversations.changes import Heard
from dume.kinds.conversations.model import Person
from dume.projects.layers import UNNAMED, Layers
from dume.wire.body import Body
from dume.wire.calls import calls_in
from dume.wire.chat import ChatCompletions
from dume.wire.prompt import Item, Prompt, is_text_part, parts_of
from dume.wire.reply import Reply

# It stands for what a client or a tool said, of which only the place matters.
UNSPOKEN = Item("tool", {}, "")

_LEAD = Item("instructions", {"content": None}, None)
_NO_BODY = Body(b"{}")
_WORK_BYTES = 16 << 20  # of one turn's newest calls and results, which tell what it edited


class Message(NamedTuple):
    item: Item
    at: float | None = None
    id: str = ""  # the same in each copy of it, as in a fork
    model: str = ""  # that took part in it, where the transcript says


# Each ends a turn, since what follows may answer something else than its words.
DAMAGED = Message(UNSPOKEN, id="a line that cannot be read")
UNKNOWN = Message(UNSPOKEN, id="a message of a kind that is not known")
WORDLESS = Message(UNSPOKEN, id="only a picture or a file")

Messages = Callable[[Advance | None], Iterable[Message]]


class Transcript(NamedTuple):
    client: str
    session: str
    started: float
    messages: Messages  # it can be read more than once
    headers: Mapping[str, str] = {}  # by which the gateway would know the client and the session
    folder: str = ""
    parent: str = ""  # the session that it was forked from
    is_private: bool = False  # its model ran on the user's machine


class PastTurn(NamedTuple):
    id: str
    heard: Heard  # its turn is None if nothing of it is to be stored
    session: bytes  # the gateway's mark
    has_private_span: bool


class Survey(NamedTuple):
    asks_for_privacy: bool
    is_damaged: bool
    has_unknown: bool
    may_be_local: bool  # one of its models is not known to be hosted


def survey(transcript: Transcript, advance: Advance) -> Survey:
    """`dume: private` also covers the turns before it, so it takes a pass of its own."""
    is_private = False
    is_damaged = False
    has_unknown = False
    may_be_local = False
    for message in transcript.messages(advance):
        is_damaged |= message is DAMAGED
        has_unknown |= _is_unknown(message)
        may_be_local |= bool(message.model) and not is_hosted(message.model)
        if message.item.role == "user":
            is_private |= asks_for_privacy(_speakers([message.item], transcript))
    return Survey(is_private, is_damaged, has_unknown, may_be_local)


def turns_in(transcript: Transcript, person: Person, advance: Advance) -> Iterator[PastTurn]:
    exchange: _Exchange | None = None
    at = transcript.started
    for message in transcript.messages(advance):
        at = message.at or at
        speakers = _if_it_opens_a_turn(message.item, transcript)
        is_break = message is DAMAGED or message is WORDLESS or _is_unknown(message)
        if not (speakers or is_break or (exchange and exchange.is_left_for(message.item))):
            if exchange:
                exchange.add(message.item)
            continue
        before: list[Item] = []
        if exchange:
            yield exchange.heard(transcript, person)
            before = exchange.ending()
        exchange = None
        if speakers and not speakers.is_side:
            exchange = _Exchange(before, message._replace(at=at))
    if exchange:
        yield exchange.heard(transcript, person)


@dataclass
class _Exchange:
    before: list[Item]  # the words and the reply that precede it
    opening: Message
    _work: deque[tuple[Item, int]] = field(default_factory=deque)
    _size: int = 0
    _reply: list[str] = field(default_factory=list)  # the last that called no tool
    _saying: list[str] = field(default_factory=list)

    def add(self, item: Item) -> None:
        if item.role != "assistant":
            self._reply = self._saying or self._reply
            self._saying = []
        elif item.fetched or any(calls_in(item)):
            self._saying = []
        elif text := "".join(item.texts).strip():
            self._saying.append(text)
        self._work.append((item, len(msgspec.json.encode(item.message))))
        self._size += self._work[-1][1]
        while self._size > _WORK_BYTES and len(self._work) > 1:
            self._size -= self._work.popleft()[1]

    def is_left_for(self, item: Item) -> bool:
        """The words have their reply, and the human goes on with only a picture or a file."""
        is_humans = item.role == "user" and not item.holds_result
        return (
            bool(self._saying) and is_humans and not all(map(is_text_part, parts_of(item.content)))
        )

    def ending(self) -> list[Item]:
        replies = [item for item, _ in self._work if item.role == "assistant"]
        return [self.opening.item, *replies[-1:]]

    def heard(self, transcript: Transcript, person: Person) -> PastTurn:
        # A request that ended in the assistant's words would ask for the rest of them.
        items = [*self.before, self.opening.item, *(item for item, _ in self._work), UNSPOKEN]
        speakers = _speakers(items, transcript)
        marks = Marks(speakers, person.owner)
        voice = speakers.voice_at(len(self.before) + 1)
        identity = Identity(Layers(UNNAMED))
        turn = Turn(ChatCompletions(), speakers, identity, b"", person, marks, voice=voice)
        request = Incoming("POST", "", "", dict(transcript.headers), b"", OPEN_GRANT)
        reply = Reply(["\n\n".join(self._saying or self._reply)], finished=True)
        heard = Hearing(turn, request, transcript.is_private).newest(reply, "")
        if heard.turn:
            heard = replace(heard, turn=replace(heard.turn, at=self.opening.at or 0))
        return PastTurn(self.opening.id, heard, marks.session, turn.has_private_span)


def _is_unknown(message: Message) -> bool:
    """Also one whose only text is in parts of a kind that is not read."""
    item = message.item
    if item.role not in ("user", "assistant") or item.holds_result:
        return message is UNKNOWN
    return not item.texts and any("text" in part for part in parts_of(item.content))


def _if_it_opens_a_turn(item: Item, transcript: Transcript) -> Speakers | None:
    if item.role != "user":
        return None
    speakers = _speakers([item], transcript)
    return speakers if speakers.is_side or speakers.newest_slot else None


def _speakers(items: list[Item], transcript: Transcript) -> Speakers:
    return Speakers(Prompt(_NO_BODY, [_LEAD, *items], "", stream=False), transcript.headers)
