"""Which of a reply's directives count, which wait for approval, and which only echo."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from dume.core.directives import Directive, assistant_directives, mentioned, stray_directives
from dume.gateway.turn.origin import RelayedText
from dume.gateway.turn.read import Said, Turn
from dume.gateway.turn.speakers import is_short
from dume.gateway.turn.voice import without_directives
from dume.search.words import UNSPACED
from dume.wire.prompt import strings_in
from dume.wire.reply import Reply

_ECHO = "it only repeats a line from a file, a tool's result or the instructions."
_CUT_SHORT = "the reply was cut short. Write it again."
_AFTER_OUTSIDE_TEXT = "a page, file or tool has been read, and the user did not say this"
_REPEATED = "it repeats an earlier directive, and the user has not named that value again"
_LETTER = rf"[^\W{UNSPACED}]"


@dataclass(frozen=True, slots=True)
class ReplyReader:
    turn: Turn
    relayed: RelayedText
    added: Sequence[str]  # Dume's own text in the prompt
    knows_outside_text: bool  # from beyond the request: a chain, recall, or the upstream's tools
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
            is_repeat = directive in earlier and not self._is_named(directive, lately=True)
            doubt = self.doubt(directive) or (_REPEATED if is_repeat else "")
            said.append(Said(directive, "assistant", doubt=doubt))
        # To mention a directive of the conversation is to talk about it, not to ask for it.
        meant = (each for each in strays if each not in echoes and each not in earlier)
        return said + [Said(each, "assistant") for each in meant]

    def doubt(self, directive: Directive | None) -> str:
        """Why outside text may have asked for it. None stands for an entity's tag."""
        if not (self.knows_outside_text or self.turn.speakers.has_outside_text):
            return ""
        return "" if directive and self._is_named(directive) else _AFTER_OUTSIDE_TEXT

    def _is_named(self, directive: Directive, *, lately: bool = False) -> bool:
        """The value is in the human's own words; for `unset`, the key."""
        subject = directive.key.replace("_", " ") if directive.verb == "unset" else directive.value
        words = subject.casefold().removesuffix(".").split()
        if not words or self.turn.speakers.is_subagent:
            return False
        phrase = r"[\s_]+".join(map(re.escape, words))
        # Neither end may cut a word, a number or a host's name: 3.1 is not in 3.11.
        mention = re.compile(rf"(?<!{_LETTER})(?<!\w[.-]){phrase}(?!{_LETTER}|[.-]\w)")
        speakers = self.turn.speakers
        for slot in speakers.spoken_slots():
            voice = speakers.voice_at(slot)
            # In a long message, code and quotes were pasted.
            typed = without_directives(voice.words if is_short(voice.words) else voice.prose)
            if mention.search(typed.casefold()) and not self.relayed.wrote(voice.words):
                return True
            if lately and not self.sweeps:
                break
        return False

    def _earlier_texts(self) -> Iterator[str]:
        speakers = self.turn.speakers
        yield from (speakers.voice_at(slot).words for slot in speakers.spoken_slots())
        replies = [item.message for item in speakers.prompt.items if item.role == "assistant"]
        yield from strings_in(replies)
