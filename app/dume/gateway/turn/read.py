"""Reads one chat request: whose it is, what it may write, and who asks for each directive."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, NamedTuple

from msgspec import Struct, structs

from dume.access.incoming import Incoming
from dume.core.directives import (
    ASSISTANT_VERBS,
    USERS_ALONE,
    Directive,
    human_directives,
    may_hold_directive,
)
from dume.core.errors import TooLargeError
from dume.core.misspellings import misspellings, quotes_private
from dume.core.names import Entity
from dume.gateway.outcomes import DirectiveOutcome, rejected
from dume.gateway.turn.identity import Identity, identify
from dume.gateway.turn.marks import Marks
from dume.gateway.turn.origin import RelayedText
from dume.gateway.turn.person import person_of
from dume.gateway.turn.privacy import asks_for_privacy, shows_private_span, without_private
from dume.gateway.turn.speakers import Speakers, is_short, opening_directives
from dume.gateway.turn.voice import SHORT_MESSAGE, Voice, without_directives
from dume.kinds.conversations.cells import read_conversation
from dume.kinds.conversations.marks import find_place
from dume.kinds.conversations.model import Person
from dume.projects.layers import Layers
from dume.records.policy import DOUBTFUL
from dume.runtime import Runtime
from dume.store.contract import Snapshot
from dume.store.spaces import Space
from dume.wire.dialect import Dialect
from dume.wire.prompt import Prompt

SHELL_NOTICE = (
    "The client ran a line that begins with !set as a shell command, so nothing was saved. Tell "
    "the user to write dume: set KEY=VALUE instead."
)
ONLY_READ = ("state", "continue")
_NOT_ALONE = "it counts only in a message of nothing else."
_RETURNED = "it repeats a model's own text. To make it yours, send the directive by itself."
_DELEGATED = "a model wrote it, in a subagent's prompt"
_BESIDE_A_RESULT = "it shares a message with a tool's result. Send it as a message of its own."
_IN_CODE = "it stands in code. Send it without the backticks."
_PRIVATE_IN_CODE = (
    "`dume: private` erases earlier turns only without backticks or quotes; "
    "nothing is stored from here on"
)
_OPENING_CODE = re.compile(r"`++(?:\w++\r?\n)?([^`]++)`*+[ \t\r]*+$", re.MULTILINE)
_PRIVATE = "it is marked as private, and nothing private is stored."
_SAVING = ("set", "remember", "rule")
_HOLDABLE = (*ASSISTANT_VERBS, "rule")


class Said(NamedTuple):
    """A directive, with who is taken to have said it."""

    directive: Directive
    origin: Literal["human", "doubtful", "assistant"] = "human"
    opens_message: bool = False
    doubt: str = ""  # why an assistant's should wait for approval


class Turn(Struct, frozen=True):
    dialect: Dialect
    speakers: Speakers
    identity: Identity
    scope: bytes  # tenant and entity, which every key of the conversation cache starts with
    person: Person
    marks: Marks
    has_memory: bool = True
    writable: bool = True
    is_side: bool = False
    voice: Voice | None = None  # the human's newest words, while no assistant turn follows them
    said: tuple[Said, ...] = ()
    refusals: tuple[DirectiveOutcome, ...] = ()
    notices: tuple[str, ...] = ()  # for the model
    relayed: RelayedText | None = None
    conversation: bytes = b""  # its key, once a turn of it is stored
    # The history may have lost the signs of these two.
    is_sealed: bool = False  # `dume: private` was typed in its conversation
    had_private_span: bool = False

    @property
    def layers(self) -> Layers:
        return self.identity.layers

    @property
    def entity(self) -> Entity:
        return self.identity.layers.own

    @property
    def prompt(self) -> Prompt:
        return self.speakers.prompt

    @property
    def asked(self) -> str:
        """The human's words, less the directives among them. Empty if a model wrote them."""
        slot = self.speakers.newest_slot
        if not (self.voice and slot) or (self.relayed and self.relayed.wrote(self.voice.words)):
            return ""
        return self.speakers.asked(slot)

    @property
    def sought(self) -> str:
        """What recall looks for: those words with any tags that were typed among them."""
        if not (self.voice and self.asked):
            return ""
        if tagged := self.voice.with_inline_tags:
            return without_private(without_directives(tagged).strip())
        return without_private(self.asked)

    @property
    def has_private_span(self) -> bool:
        """Its conversation has, so any reply may repeat one."""
        return self.had_private_span or shows_private_span(self.speakers, self.marks.slots)

    def asks_to(self, verb: str) -> bool:
        typed = (each.directive for each in self.said if each.origin == "human")
        return any(each.verb == verb and not each.problem for each in typed)


def turn_in(request: Incoming, dialect: Dialect, speakers: Speakers, runtime: Runtime) -> Turn:
    mode = request.memory_mode()
    identity = identify(request, speakers, runtime)
    scope = request.grant.tenant + identity.layers.own.id
    writable = mode in (None, "on") and not (request.grant.read_only or speakers.is_side)
    person = person_of(request, speakers.prompt.body)
    turn = Turn(
        dialect,
        speakers,
        identity,
        scope,
        person,
        Marks(speakers, person.owner),
        has_memory=mode != "off",
        writable=writable,
        is_side=speakers.is_side,
    )
    if not turn.has_memory:
        return turn
    if speakers.newest_slot is None:
        return structs.replace(turn, refusals=tuple(_beside_a_result(speakers)))
    return _with_words(turn, speakers.newest_slot, RelayedText(runtime.cache, scope))


def located(turn: Turn, snapshot: Snapshot) -> Turn:
    """With what the store knows of its conversation."""
    is_sealed = asks_for_privacy(turn.speakers)
    has_marks = any(snapshot.scan(Space.TURN_MARK, turn.entity.id))  # a turn's own are dear
    place = find_place(snapshot, turn.entity, turn.marks.of_conversation) if has_marks else None
    if place is None:
        return structs.replace(turn, is_sealed=is_sealed)
    had_span = False
    if stored := read_conversation(snapshot, turn.entity, place.conversation):
        is_sealed |= stored.is_sealed
        is_surely_own = place.number > 0 or turn.prompt.chain or turn.marks.session
        had_span = stored.omits_replies and bool(is_surely_own)
    return structs.replace(
        turn, conversation=place.conversation, is_sealed=is_sealed, had_private_span=had_span
    )


def _with_words(turn: Turn, slot: int, relayed: RelayedText) -> Turn:
    speakers = turn.speakers
    voice = speakers.voice_at(slot)
    notices = (SHELL_NOTICE,) if speakers.ran_in_shell(slot) else ()
    if not (may_hold_directive(voice.words) or speakers.is_subagent):
        return structs.replace(turn, voice=voice, relayed=relayed, notices=notices)
    try:
        directives = human_directives(voice.words)
    except TooLargeError as error:
        return structs.replace(
            turn, refusals=(DirectiveOutcome("directives", "refused", error.message),)
        )
    said = tuple(_attributed(directives, voice.words, speakers, relayed))
    is_models = speakers.is_subagent or any(each.origin == "assistant" for each in said)
    refusals = []
    if not is_models:
        causes = misspellings(voice.prose) or _in_code(voice.words)
        refusals = [DirectiveOutcome("directive", "refused", cause) for cause in causes]
    if not turn.writable:
        writes = (each.directive for each in said if each.directive.verb not in ONLY_READ)
        refusals += (rejected(each, "memory is read-only here.") for each in writes)
        said = tuple(each for each in said if each.directive.verb in ONLY_READ)
    return structs.replace(
        turn,
        voice=None if is_models else voice,
        relayed=relayed,
        said=said,
        refusals=tuple(refusals),
        notices=notices,
    )


def _attributed(
    directives: list[Directive], words: str, speakers: Speakers, relayed: RelayedText
) -> Iterator[Said]:
    prompt = speakers.prompt
    opening, rest = opening_directives(words, directives)
    replies = "\n".join(text for it in prompt.items if it.role == "assistant" for text in it.texts)
    public = without_private(words)
    for directive in directives:
        if directive.verb in _SAVING and public != words and directive.source not in public:
            yield Said(Directive(directive.verb, problem=_PRIVATE))
            continue
        origin = relayed.origin_of(
            directive.source,
            words,
            is_bare=not rest,
            in_conversation=prompt.has_reply or bool(prompt.chain),
            is_suggested=bool(prompt.chain) or directive.source in replies,
        )
        if speakers.is_subagent:
            yield _models(directive, _DELEGATED)
        elif origin and (origin.is_argument or not rest):
            yield _models(directive, origin.doubt)
        elif origin:
            yield Said(replace(directive, problem=_RETURNED), "assistant")
        elif directive in opening or is_short(words):
            is_alone = len(directives) == 1 and not rest
            yield Said(_checked(directive, is_alone), opens_message=directive in opening)
        elif directive.verb in _HOLDABLE:
            yield Said(directive, "doubtful")
        else:
            yield Said(replace(directive, problem=f"{DOUBTFUL}; put it first."), "doubtful")


def _models(directive: Directive, doubt: str) -> Said:
    if directive.verb not in ASSISTANT_VERBS:
        directive = replace(directive, problem=f"a model wrote it, and {USERS_ALONE}")
    return Said(directive, "assistant", doubt=doubt)


def _checked(directive: Directive, is_alone: bool) -> Directive:
    if directive.verb in ("approve", "reject") and not (is_alone or directive.problem):
        return replace(directive, problem=_NOT_ALONE)
    return directive


def _in_code(words: str) -> list[str]:
    """A directive in code that opens a message on its own lines was copied, and is meant."""
    if quotes_private(words, is_short=is_short(words)):
        return [_PRIVATE_IN_CODE]
    code = _OPENING_CODE.match(words, 0, SHORT_MESSAGE + 1)
    if code is None:
        return []
    inside = code[1].strip()
    directives = human_directives(inside)
    return [_IN_CODE] if directives and not opening_directives(inside, directives)[1] else []


def _beside_a_result(speakers: Speakers) -> Iterator[DirectiveOutcome]:
    for text in filter(is_short, speakers.beside_a_result()):
        yield from (rejected(each, _BESIDE_A_RESULT) for each in human_directives(text))
