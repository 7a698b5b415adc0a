"""Who is speaking in each message of a request. No I/O.

Clients put pages, command output and other models' words into user messages. `clients` lists the
shapes that are known. For all others there are three rules:

- Place. Only what opens the human's words, or stands in a short message, is surely typed.
- Origin. Text that shares a message with a tool's result is the client's. Text that a model has
  lately written is that model's: see `origin`.
- Once. A turn that is sent again undoes nothing: see `records.resending`.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from propcache import cached_property

from dume.core.directives import (
    Directive,
    assistant_directives,
    human_directives,
    may_hold_directive,
)
from dume.core.errors import TooLargeError
from dume.gateway.turn.clients import RECOGNISABLE, SHAPES, Client, any_of
from dume.gateway.turn.voice import (
    SHORT_MESSAGE,
    Voice,
    nobodys,
    split_voice,
    tagged_voice,
    without_directives,
)
from dume.wire.calls import calls_in
from dume.wire.prompt import (
    Item,
    Prompt,
    is_reply,
    is_text_part,
    parts_of,
    strings_in,
    tool_results,
)

_SILENT = Voice("", "", "")
_UNKNOWN = Client("unknown")
_SHELL_LOOKBACK = 4
_SET = r"set[ \t]+[\w.-]{1,64}[ \t]*="
_SET_LINE = re.compile(rf"^[ \t]*{_SET}", re.IGNORECASE | re.MULTILINE)
_SET_COMMAND = re.compile(rf"(?:\A|{SHAPES.shell_commands.pattern})\s*{_SET}", re.IGNORECASE)
# What may stand between the directives that open a message: tags, list marks and emphasis.
_GAP = re.compile(r"(?:[\s\ufeff\u200b*_•-]++|\d{1,3}[.)]|\[\s*+(?i:entity)\s*+:[^\]\n]*+\])*+")


class Speakers:
    def __init__(self, prompt: Prompt, headers: Mapping[str, str]) -> None:
        self.prompt = prompt
        self._voices: dict[int, Voice] = {}
        self._asked: dict[int, str] = {}
        self.client = _sender(prompt, headers)
        self.is_subagent = self.client.is_subagent(headers, prompt)
        self.is_side = self.client.is_side(headers, prompt) or _asks_aside(prompt)
        self.session = headers.get(self.client.session_header, "")
        self.newest_slot = None if self.is_side else self._find_newest()

    @property
    def is_known_client(self) -> bool:
        return self.client is not _UNKNOWN

    def voice_at(self, slot: int) -> Voice:
        """The words in the human's place. In a subagent's conversation, a model wrote them."""
        if slot not in self._voices:
            self._voices[slot] = self._read_voice(slot)
        return self._voices[slot]

    def asked(self, slot: int) -> str:
        """Those words, less the directives among them."""
        if slot not in self._asked:
            self._asked[slot] = without_directives(self.voice_at(slot).words).strip()
        return self._asked[slot]

    def _find_newest(self) -> int | None:
        """The slot of the newest words, while no assistant turn follows them."""
        items = self.prompt.items
        for slot in reversed(range(len(items))):
            if items[slot].role == "assistant":
                break
            if self.voice_at(slot).words:
                return slot
            if is_summary(items[slot]):
                break  # the messages before it are history, though their replies are gone
        return None

    def spoken_slots(self) -> Iterator[int]:
        """Of all the words, newest first. The client's own request in a side request is not one."""
        end = len(self.prompt.items)
        if self.is_side:
            end = _last_user_slot(self.prompt) or 0
        slots = (slot for slot in self._voiced() if self.first_slot <= slot < end)
        return (slot for slot in slots if self.voice_at(slot).words)

    def _voiced(self) -> Iterator[int]:
        """Newest first, the slots that may have words. Most of an agent's are calls and results."""
        items = self.prompt.items
        if not self.prompt.shares_items:
            yield from reversed(range(len(items)))
            return

        def newest(last: int, slot: int) -> int:
            is_plain = items[slot].role == "user" and not items[slot].holds_result
            return slot if is_plain or self.voice_at(slot).words else last

        slot = len(items)
        while slot := self.prompt.fold(("voiced", self.client.name), newest, 0, range(1, slot)):
            yield slot

    @cached_property
    def first_slot(self) -> int:
        """Past any example conversation that the client puts first."""
        if not self.prompt.has(_resets):
            return 0
        return next(slot for slot, item in enumerate(self.prompt.items) if _resets(item)) + 1

    @property
    def is_later_turn(self) -> bool:
        """Some earlier words have been answered."""
        items = self.prompt.items
        if self.prompt.chain:
            return not self.prompt.body.get("conversation")  # whose id is the same on each turn
        replies = (slot for slot in reversed(range(len(items))) if items[slot].role == "assistant")
        last_reply = next(replies, 0)
        return any(slot < last_reply for slot in self.spoken_slots())

    @cached_property
    def has_outside_text(self) -> bool:
        """A tool's result or an attached file stands somewhere in the request."""
        items = self.prompt.items
        if self.is_subagent or "web_search_options" in self.prompt.body.fields:
            return True
        if any(item.holds_result or item.fetched for item in items):
            return True
        for slot, item in enumerate(items):
            if item.role == "instructions" and any(map(SHAPES.project_files.search, item.texts)):
                return True
            if item.role == "user" and (self.voice_at(slot).has_attachments or _attachments(item)):
                return True
        return self.prompt.has(is_summary)

    @cached_property
    def typed_texts(self) -> list[tuple[str, str]]:
        """Newest first: the words, and in lower case what of them was surely not pasted."""
        found = []
        for slot in self.spoken_slots() if not self.is_subagent else ():
            voice = self.voice_at(slot)
            typed = voice.words if is_short(voice.words) else voice.prose
            found.append((voice.words, without_directives(typed).casefold()))
        return found

    def unspoken_texts(self) -> Iterator[str]:
        """All that the model was shown which neither it nor the human said."""
        yield from strings_in(self.prompt.body.get("tools"))
        for slot, item in enumerate(self.prompt.items):
            voice = self.voice_at(slot)
            if item.role == "instructions" or (item.role == "tool" and not voice.words):
                yield from strings_in(item.message)
            elif item.role == "user":
                yield voice.quoted
                yield from strings_in(_attachments(item))

    def beside_a_result(self) -> list[str]:
        """Text in the newest message that only the rule of origin takes for the client's."""
        last = self.prompt.items[-1]
        is_mixed = last.role == "user" and last.holds_result
        return last.texts if is_mixed and self.client is _UNKNOWN and not self.is_side else []

    def ran_in_shell(self, slot: int) -> bool:
        """Whether the client took a `!set` for a shell command, just before the words here."""
        for at in reversed(range(max(slot - _SHELL_LOOKBACK, 0), slot)):
            item = self.prompt.items[at]
            if item.role == "assistant" and "".join(item.texts).strip():
                break
            if item.role == "user" and _SET_LINE.search(self.voice_at(at).prose):
                return True
            if item.role in ("user", "assistant") and any(
                map(_SET_COMMAND.search, strings_in(item.message))
            ):
                return True
        return False

    def _read_voice(self, slot: int) -> Voice:
        item = self.prompt.items[slot]
        if item.role in ("instructions", "assistant"):
            return _SILENT
        if not item.holds_result:
            results = self.client.own_results
            is_result = results and any(map(any_of(results).match, item.texts))
            return nobodys(item.texts) if is_result else split_voice(item.texts)
        for call_id, _, texts in tool_results(item):
            if any(map(SHAPES.answers.match, texts)) and self._asked_the_human(slot, call_id):
                return tagged_voice(texts)
        return _voice_beside_results(item)

    def _asked_the_human(self, slot: int, call_id: object) -> bool:
        earlier = (self.prompt.items[at] for at in reversed(range(slot)))
        calls = (call for item in earlier if item.role == "assistant" for call in calls_in(item))
        return next((call.name for call in calls if call.id == call_id), "") in SHAPES.asking_tools


def opening_directives(words: str, directives: Sequence[Directive]) -> tuple[list[Directive], str]:
    """Those that nothing but directives comes before, and the words that follow them."""
    opening = []
    position = _skip_gap(words, 0)
    for directive in directives:
        if not words.startswith(directive.source, position):
            break
        opening.append(directive)
        position = _skip_gap(words, position + len(directive.source))
    return opening, words[position:]


def is_short(words: str) -> bool:
    return len(words) <= SHORT_MESSAGE


def opening_words(words: str) -> str:
    """The tags and directives that begin them."""
    directives: list[Directive] = []
    with suppress(TooLargeError):
        directives = human_directives(words)
    rest = opening_directives(words, directives)[1]
    return words[: len(words) - len(rest)]


def is_summary(item: Item) -> bool:
    """It holds a model's account of earlier turns, or stands next to one."""
    if item.role in ("assistant", "tool"):
        return item.compacts
    return any(map(SHAPES.summary_marks.match, item.texts))


def directives_in(item: Item) -> list[Directive]:
    """Those that a model would read as the human's or its own, whether or not they were saved."""
    if item.role == "instructions":
        return []
    texts = item.texts
    if item.holds_result:
        results = (text for *_, result in tool_results(item) for text in result)
        texts = [text for text in results if SHAPES.answers.match(text)]
        texts += item.texts if item.role == "user" else ()
    if not any(map(may_hold_directive, texts)):
        return []
    if item.role == "assistant":
        return reply_directives("".join(texts))
    with suppress(TooLargeError):  # none of them was carried out, and the model was told
        return human_directives(split_voice(texts).words)
    return []


def reply_directives(text: str) -> list[Directive]:
    with suppress(TooLargeError):
        return assistant_directives(text)
    return []


def _sender(prompt: Prompt, headers: Mapping[str, str]) -> Client:
    for client in RECOGNISABLE:
        if client.is_sender(headers, prompt):
            return client
    return _UNKNOWN


def _resets(item: Item) -> bool:
    return type(item.content) is str and SHAPES.resets.match(item.content) is not None


def _voice_beside_results(item: Item) -> Voice:
    """The human's words follow a result only where a client says that they broke in."""
    texts = item.texts if item.role == "user" else []
    for index, text in enumerate(texts):
        if lead := SHAPES.interruptions.match(text):
            return split_voice([text[lead.end() :], *texts[index + 1 :]])
    return Voice("", "\n".join(texts), "")


def _asks_aside(prompt: Prompt) -> bool:
    slot = _last_user_slot(prompt)
    if slot is None:
        return False
    if any(map(is_reply, prompt.items[slot + 1 :])):
        return False
    is_first = not prompt.has_reply
    for text in prompt.items[slot].texts:
        if SHAPES.side_requests.match(text) or (is_first and _is_transcript(text)):
            return True
    for item in prompt.items[:slot] if is_first else ():
        if item.role == "instructions" and any(map(SHAPES.side_instructions.match, item.texts)):
            return True
    return False


def _is_transcript(text: str) -> bool:
    """Someone who pastes one may still put a directive first."""
    return SHAPES.transcripts.search(text) is not None and not opening_words(text).strip()


def _last_user_slot(prompt: Prompt) -> int | None:
    items = prompt.items
    if items[-1].role == "user":
        return len(items) - 1
    return prompt.fold("user", lambda last, at: at if items[at].role == "user" else last, 0) or None


def _attachments(item: Item) -> list[object]:
    return [part for part in parts_of(item.content) if not is_text_part(part)]


def _skip_gap(words: str, position: int) -> int:
    return next(_GAP.finditer(words, position)).end()
