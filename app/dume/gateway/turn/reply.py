"""Which of a reply's directives count, which wait for approval, and which only echo."""

import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from msgspec import Struct

from dume.core.directives import Directive, assistant_directives, mentioned, stray_directives
from dume.gateway.turn.origin import RelayedText
from dume.gateway.turn.read import Said, Turn
from dume.gateway.turn.speakers import reply_directives
from dume.search.folding import UNSPACED
from dume.wire.prompt import strings_in
from dume.wire.reply import Reply

_ECHO = "it only repeats a line from a file, a tool's result or the instructions."
_CUT_SHORT = "the reply was cut short. Write it again."
_AFTER_OUTSIDE_TEXT = "a page, file or tool has been read, and the user did not say this"
_REPEATED = "it repeats an earlier directive, and the user has not named that value again"
_AN_EXAMPLE = "it may only show what could be typed"
_HEARD_WORDS, _HEARD_DIRECTIVES = 400, 64
_WORD = re.compile(r"\w+(?:[.-]\w+)*")
_LETTER = rf"[^\W{UNSPACED}]"


class ChainChecksums(NamedTuple):
    """Of what a chain's earlier turns held, since its requests do not show them."""

    words: Sequence[int] = ()  # the human's
    directives: Sequence[int] = ()


class ReplyReader(Struct, frozen=True):
    turn: Turn
    relayed: RelayedText
    added: Sequence[str]  # Dume's own text in the prompt
    knows_outside_text: bool  # from beyond the request: a chain, recall, or the upstream's tools
    heard: ChainChecksums
    sweeps: bool = False  # the user has asked for the whole conversation's facts

    def said_in(self, reply: Reply) -> list[Said]:
        """Those with a `problem` are not saved, and the next turn is told why."""
        directives = assistant_directives(reply.text)
        strays = stray_directives(reply.text)
        if not (directives or strays):
            return []
        every = directives + strays
        echoes = mentioned(every, [*self.added, *self.turn.speakers.unspoken_texts()])
        earlier = mentioned(every, self._earlier_texts())
        said = []
        for directive in directives:
            if not reply.clean:
                directive = replace(directive, problem=_CUT_SHORT)
            elif directive in echoes:
                directive = replace(directive, problem=_ECHO)
            doubt = self.doubt(directive)
            is_repeat = directive in earlier or _checksum_of(directive) in self.heard.directives
            if is_repeat and not self._is_named(directive, lately=True):
                doubt = doubt or _REPEATED
            if _is_shown(directive, reply.text) and not self._is_named(directive, as_value=True):
                doubt = doubt or _AN_EXAMPLE
            said.append(Said(directive, "assistant", doubt=doubt))
        # To mention a directive of the conversation is to talk about it, not to ask for it.
        meant = (each for each in strays if each not in echoes and each not in earlier)
        return said + [Said(each, "assistant") for each in meant]

    def doubt(self, directive: Directive | None) -> str:
        """Why outside text may have asked for it. None stands for an entity's tag."""
        if not (self.knows_outside_text or self.turn.speakers.has_outside_text):
            return ""
        return "" if directive and self._is_named(directive) else _AFTER_OUTSIDE_TEXT

    def heard_with(self, reply: Reply) -> ChainChecksums:
        """For the chain's next request."""
        typed = self.turn.speakers.typed_texts[:1]
        words = [_checksum(word) for _, text in typed for word in _WORD.findall(text[:4000])]
        directives = [*(each.directive for each in self.turn.said), *reply_directives(reply.text)]
        return ChainChecksums(
            [*self.heard.words, *dict.fromkeys(words)][-_HEARD_WORDS:],
            [*self.heard.directives, *map(_checksum_of, directives)][-_HEARD_DIRECTIVES:],
        )

    def _is_named(
        self, directive: Directive, *, lately: bool = False, as_value: bool = False
    ) -> bool:
        """The value is in the human's own words; for `unset`, the key will do unless `as_value`."""
        is_unset = directive.verb == "unset" and not as_value
        subject = (directive.key.replace("_", " ") if is_unset else directive.value).casefold()
        words = subject.removesuffix(".").split()
        if not words:
            return False
        phrase = r"[\s_]+".join(map(re.escape, words))
        # Neither end may cut a word, a number or a host's name: 3.1 is not in 3.11.
        mention = re.compile(rf"(?<!{_LETTER})(?<!\w[.-]){phrase}(?!{_LETTER}|[.-]\w)")
        texts = self.turn.speakers.typed_texts
        is_newest_only = lately and not self.sweeps
        for whole, typed in texts[:1] if is_newest_only else texts:
            if words[0] in typed and mention.search(typed) and not self.relayed.wrote(whole):
                return True
        if is_newest_only and texts:
            return False
        checksums = set(map(_checksum, _WORD.findall(subject)))
        return bool(checksums) and checksums.issubset(self.heard.words)

    def _earlier_texts(self) -> Iterator[str]:
        speakers = self.turn.speakers
        yield from (speakers.voice_at(slot).words for slot in speakers.spoken_slots())
        replies = [item.message for item in speakers.prompt.items if item.role == "assistant"]
        yield from strings_in(replies)


def _is_shown(directive: Directive, text: str) -> bool:
    """In code, or crossed out, as a model writes an example."""
    return f"`{directive.source}" in text or f"❌ {directive.source}" in text


def _checksum_of(directive: Directive) -> int:
    return _checksum(f"{directive.verb} {directive.key} {directive.value}".casefold())


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))
