"""Reads one chat request: whose it is, what it may write, and what the human asks to save."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace

from dume.access.incoming import Incoming
from dume.core.directives import Directive, human_directives
from dume.core.errors import InvalidError, TooLargeError
from dume.core.misspellings import misspellings
from dume.core.names import Entity
from dume.gateway.outcomes import Outcome, rejected
from dume.gateway.turn.identity import resolve_entity
from dume.gateway.turn.origin import ReturnedReplies
from dume.gateway.turn.speakers import human_turn, ran_in_shell
from dume.gateway.turn.voice import Voice
from dume.runtime import Runtime
from dume.wire.body import Body
from dume.wire.dialect import Dialect
from dume.wire.prompt import Prompt

SHELL_NOTICE = (
    "The client ran a line that begins with !set as a shell command, so nothing was saved. Tell "
    "the user to write dume: set KEY=VALUE instead."
)
_NOT_ALONE = "it counts only in a message of nothing else."
_GAP = re.compile(r"(?:[\s\ufeff\u200b]++|\[\s*+(?i:entity)\s*+:[^\]\n]*+\])*+")


@dataclass(slots=True)
class Turn:
    prompt: Prompt
    entity: Entity
    scope: bytes  # tenant and entity, which every key of the conversation cache starts with
    memory: bool  # whether to add anything
    writable: bool
    directives: list[Directive] = field(default_factory=list)
    opening: list[Directive] = field(default_factory=list)  # those that begin the message
    outcomes: list[Outcome] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    voice: Voice | None = None  # the newest human message, while no assistant turn follows it

    @property
    def asked(self) -> str:
        """The human's words, less the directives among them."""
        words = self.voice.words if self.voice else ""
        for directive in self.directives:
            words = words.replace(directive.source, "", 1)
        return words.strip()


def read_turn(request: Incoming, dialect: Dialect, runtime: Runtime) -> Turn:
    mode = request.memory_mode()
    prompt = dialect.read(Body(request.body))
    entity = resolve_entity(request, prompt, runtime.settings)
    aside = _is_aside(request)
    writable = mode in (None, "on") and not request.grant.read_only and not aside
    turn = Turn(prompt, entity, request.grant.tenant + entity.id, mode != "off", writable)
    if turn.memory and not aside and (human := human_turn(prompt)):
        slot, voice = human
        turn.voice = voice
        _read_directives(turn, voice.words, runtime)
        turn.outcomes += [
            Outcome("directive", "refused", each) for each in misspellings(voice.prose)
        ]
        if ran_in_shell(prompt, slot):
            turn.notices.append(SHELL_NOTICE)
    return turn


def _read_directives(turn: Turn, words: str, runtime: Runtime) -> None:
    try:
        directives = human_directives(words)
    except TooLargeError as error:
        turn.outcomes.append(Outcome("directives", "refused", error.message))
        return
    if not directives:
        return
    replied = any(item.role == "assistant" for item in turn.prompt.items)
    directives = ReturnedReplies(runtime.cache, turn.scope).without_returned(
        directives, words, in_conversation=replied or bool(turn.prompt.chain)
    )
    turn.opening, rest = _split_opening(words, directives)
    is_alone = len(directives) == 1 and not rest
    for directive in directives:
        if not (turn.writable or directive.verb == "state"):
            turn.outcomes.append(rejected(directive, "memory is read-only here."))
        elif directive.verb in ("approve", "reject") and not (is_alone or directive.problem):
            turn.directives.append(replace(directive, problem=_NOT_ALONE))
        else:
            turn.directives.append(directive)


def _split_opening(words: str, directives: list[Directive]) -> tuple[list[Directive], str]:
    """Those that nothing but directives comes before, and the words that follow them."""
    opening = []
    position = _skip_gap(words, 0)
    for directive in directives:
        if not words.startswith(directive.source, position):
            break
        opening.append(directive)
        position = _skip_gap(words, position + len(directive.source))
    return opening, words[position:]


def _skip_gap(words: str, position: int) -> int:
    return next(_GAP.finditer(words, position)).end()


def _is_aside(request: Incoming) -> bool:
    """Codex marks the requests in which it, not the human, asks for a title or a summary."""
    if header := request.headers.get("x-codex-turn-metadata"):
        with suppress(InvalidError):
            marks = Body(header.encode("latin-1"))
            title = marks.get("thread_source") == "thread_title"
            return title or marks.get("request_kind") not in (None, "turn")
    return False
