"""What of a request may be stored: the human's words and the final reply. No I/O.

Files, tool output, directives, private spans and Dume's own additions are left out. What a
directive saved has a place of its own, and a copy would outlast a change to it.
"""

import dataclasses
import re
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from dume.access.incoming import Incoming
from dume.core import tags
from dume.core.directives import may_hold_directive
from dume.gateway.turn.privacy import public_prose, without_private
from dume.gateway.turn.progress.answers import final_words, goes_on
from dume.gateway.turn.progress.done import progress_in
from dume.gateway.turn.read import Turn
from dume.gateway.turn.speakers import directives_in, is_short, is_summary, reply_directives
from dume.gateway.turn.voice import entity_tags, may_hold_tag, without_directives
from dume.gateway.turn.wishes import goes_on_from_another
from dume.kinds.conversations import model
from dume.kinds.conversations.changes import Heard, Thread
from dume.kinds.conversations.repeats import Repeats
from dume.recall.cues.matching import asks_to_forget
from dume.search.everyday import telling_terms
from dume.search.terms import query_terms
from dume.wire.calls import calls_in
from dume.wire.prompt import Item, is_text_part, parts_of, strings_in
from dume.wire.reply import Reply

_OWN_TAG = re.compile(rf"\[(/?)DUME_(?:{tags.NAMES})\b[^\]\n]{{0,40}}\]")
# Editors attach a file as a code block that is headed by the file's name.
_ATTACHED = re.compile(
    r"^(`{3,}+)(?=[^\n`]{0,300}\w\.[a-z])[^\n`]*+\n.*?(?:^\1[ \t\r]*+$|\Z)",
    re.DOTALL | re.MULTILINE,
)
_TYPED_CHARACTERS = 1500  # of a long message; what stands deeper was probably pasted
_NAME_CHARACTERS = 64
_TAGS_REMOVED = 8
_CLAUSE_END = re.compile(r"[.!?,;:](?:\s|\Z)|\s[-–—]+\s|[\n—。，]")
_LEAST_WORDS_OF_NEWS = 3


class Hearing(NamedTuple):
    turn: Turn
    request: Incoming
    is_private: bool  # of its upstream

    @property
    def thread(self) -> Thread:
        turn = self.turn
        conversation = model.Conversation(
            turn.person.owner,
            started=0,
            updated=0,
            person=turn.person.label,
            client=self._client(),
            is_sealed=turn.is_sealed,
            omits_replies=turn.has_private_span,
            is_delegated=turn.speakers.is_subagent,
        )
        return Thread(conversation, turn.marks.session)

    def repeats(self, newest: model.Turn | None = None) -> Repeats:
        def history() -> Iterator[str]:
            for item in self.turn.prompt.items:
                yield from strings_in(item.message)
            yield newest.reply if newest else ""

        return Repeats(history)

    def newest(self, reply: Reply | None, failure: str) -> Heard:
        """The turn that the request begins or carries on."""
        marks, speakers = self.turn.marks, self.turn.speakers
        slot = marks.slots[0] if marks.slots else None
        is_loop = speakers.newest_slot is None
        is_compacted = speakers.prompt.has(is_summary)
        heard = Heard(
            None,
            marks.newest,
            marks.earlier,
            marks.after(reply),
            is_repeat=is_loop or self.request.is_retry,
            is_partial=slot is None or (is_loop and is_compacted),
            repeats_only_last=marks.has_fixed_chain or (is_compacted and len(marks.slots) == 1),
        )
        said = self._blank() if slot is None else self._words_at(slot)
        if said is None or self._is_a_models(slot):
            return heard
        progress = progress_in(speakers.prompt, slot or 0, reply)
        said = replace(
            said,
            reply="" if self._has_moved_on(slot) else self._final_words(reply),
            failure=failure,
            todos=None if progress.todos is None else tuple(progress.todos),
            files=tuple(progress.files),
        )
        has_ended = reply is not None or bool(failure)
        edited_nothing = progress.is_all_refused and has_ended and self._shows_all_from(slot)
        return replace(heard, turn=said, typed=self._typed_at(slot), edited_nothing=edited_nothing)

    def history(self) -> Iterator[Heard]:
        """Oldest first, the turns before the newest, for a window that is about to drop them."""
        speakers, marks = self.turn.speakers, self.turn.marks
        slots = list(speakers.spoken_slots())
        earlier: tuple[bytes, ...] = ()
        greeting = self._with_reply(self._blank(), speakers.first_slot, min(slots, default=0))
        if greeting.reply:
            earlier = (marks.of(slots[-1:])[::-1],)
            yield Heard(greeting, earlier[0], is_repeat=True)
        for place in reversed(range(1, len(slots))):
            slot = slots[place]
            if said := self._words_at(slot):
                mark = marks.of(slots[place : place + 2])
                said = self._with_reply(said, slot, slots[place - 1])
                yield Heard(said, mark, earlier, typed=self._typed_at(slot), is_repeat=True)
                earlier = (mark,)

    def _shows_all_from(self, slot: int | None) -> bool:
        """A summary that stands before a turn's words is of earlier turns."""
        return slot is not None and not any(map(is_summary, self.turn.prompt.items[slot:]))

    def _final_words(self, reply: Reply | None) -> str:
        """A request that ends in the assistant's words asks for the rest of them."""
        if reply is None or goes_on(reply):
            return ""
        prompt = self.turn.prompt
        last = prompt.items[-1]
        if last.role == "assistant" and not reply.text.startswith("".join(last.texts)):
            reply = dataclasses.replace(reply, texts=[*last.texts, *reply.texts])
        return _own_words(final_words(reply, prompt))

    def _has_moved_on(self, slot: int | None) -> bool:
        """The words had their reply, and the human has since sent only a picture or a file."""
        items = self.turn.prompt.items

        def has_by(so_far: bool, at: int) -> bool:
            before, item = items[at - 1], items[at]
            if so_far or item.role != "user" or item.holds_result:
                return so_far
            is_answered = before.role == "assistant" and not any(calls_in(before))
            return is_answered and not all(map(is_text_part, parts_of(item.content)))

        later = range((slot or 0) + 1, len(items))
        return self.turn.prompt.fold(("moved on", slot), has_by, False, later)

    def _client(self) -> str:
        speakers = self.turn.speakers
        if speakers.is_known_client:
            return speakers.client.name
        return self.request.headers.get("user-agent", "").partition(" ")[0][:_NAME_CHARACTERS]

    def _blank(self) -> model.Turn:
        return model.Turn(0, is_private=self.is_private)

    def _words_at(self, slot: int) -> model.Turn | None:
        """None if they are only about memory itself."""
        speakers = self.turn.speakers
        item = speakers.prompt.items[slot]
        words = _ATTACHED.sub("", _own_words(speakers.voice_at(slot).written)).strip()
        verbs = {each.verb for each in directives_in(item)}
        resumes = "continue" in verbs or goes_on_from_another(self.turn, words)
        if not (words or resumes) or "forget" in verbs or _only_asks_to_forget(words):
            return None
        return replace(self._blank(), words=words, speaker=_name_of(item), resumes=resumes)

    def _typed_at(self, slot: int | None) -> str:
        """Where several people speak under their names, none of them is the user."""
        speakers = self.turn.speakers
        if slot is None or speakers.is_subagent:
            return ""
        users = (item for item in speakers.prompt.items if item.role == "user")
        if speakers.prompt.has(_is_named) and len(set(map(_name_of, users))) > 1:
            return ""
        voice = speakers.voice_at(slot)
        prose = _own_words(public_prose(voice))
        return prose if is_short(voice.words) else prose[:_TYPED_CHARACTERS].partition("\n\n")[0]

    def _is_a_models(self, slot: int | None) -> bool:
        turn = self.turn
        if slot is None or turn.speakers.is_subagent:
            return False
        if turn.speakers.newest_slot is not None and turn.voice is None:
            return True
        return turn.relayed is not None and turn.relayed.wrote(turn.speakers.voice_at(slot).words)

    def _with_reply(self, said: model.Turn, start: int, end: int) -> model.Turn:
        """The assistant's messages between those slots, after the last tool's result."""
        final: list[Item] = []
        for item in self.turn.prompt.items[start:end]:
            if item.holds_result:
                final = []
            elif item.role == "assistant":
                final.append(item)
        texts = (final_words(Reply(item.texts), self.turn.prompt) for item in final)
        responder = _name_of(final[-1]) if final else ""
        return replace(said, reply=_own_words("\n\n".join(texts)), responder=responder)


def _only_asks_to_forget(words: str) -> bool:
    """To go on with "we use SQLite now" is to correct what was said, and that must be stored."""
    if not asks_to_forget(words):
        return False
    for clause in _CLAUSE_END.split(words[:_TYPED_CHARACTERS]):
        is_news = len(clause.split()) >= _LEAST_WORDS_OF_NEWS and telling_terms(query_terms(clause))
        if is_news and not asks_to_forget(clause):
            return False
    return True


def _name_of(item: Item) -> str:
    name = item.message.get("name")
    return name[:_NAME_CHARACTERS] if isinstance(name, str) else ""


def _is_named(item: Item) -> bool:
    return "name" in item.message


def _own_words(text: str) -> str:
    text = _without_dumes_text(without_private(text))
    if not (may_hold_directive(text) or may_hold_tag(text)):
        return text.strip()
    text = without_directives(text)
    sources = [each.source for each in reply_directives(text)]
    sources += [each.source for each in entity_tags(text)[:_TAGS_REMOVED]]
    for source in sources:
        text = text.replace(source, "", 1)
    return text.strip()


def _without_dumes_text(text: str) -> str:
    """A model may repeat what Dume showed it, and that must not be stored a second time."""
    kept = []
    start = 0
    opened = None
    for tag in _OWN_TAG.finditer(text):
        if not tag[1]:
            opened = tag.start()
        elif opened is not None:
            kept.append(text[start:opened])
            start = tag.end()
            opened = None
    return "".join([*kept, text[start:]])
