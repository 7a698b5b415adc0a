"""Who said what in a conversation, and so which directives count. No I/O."""

import re
from collections.abc import Iterator

from dume.core.directives import Directive, assistant_directives, mentioned
from dume.gateway.turn.voice import Voice, entity_tag, split_voice
from dume.wire.prompt import Item, Prompt, is_text_part, parts_of, strings_in

_ENTITY_TAG = re.compile(r"\[\s*(?i:entity)")
_SHELL_LOOKBACK = 4
_SET = r"\s*set[ \t]+[\w.-]{1,64}[ \t]*="
_SET_LINE = re.compile(rf"^[ \t]*{_SET[3:]}", re.IGNORECASE | re.MULTILINE)
_SET_COMMAND = re.compile(rf'(?:\A|<command>|"(?:command|cmd)": ?"){_SET}', re.IGNORECASE)


def human_turn(prompt: Prompt) -> tuple[int, Voice] | None:
    """The newest human message and its slot, while no assistant turn follows it."""
    for slot in reversed(range(len(prompt.items))):
        item = prompt.items[slot]
        if item.role == "assistant":
            break
        if item.role == "user" and (voice := split_voice(item.texts)).words.strip():
            return slot, voice
    return None


def tagged_entity(prompt: Prompt) -> str | None:
    """The newest `[ENTITY:name]` in the human's words."""
    for item in reversed(prompt.items):
        tagged = item.role == "user" and any(map(_ENTITY_TAG.search, item.texts))
        if tagged and (name := entity_tag(split_voice(item.texts))):
            return name
    return None


def ran_in_shell(prompt: Prompt, human_slot: int) -> bool:
    """Whether the client took a `!set` for a shell command, just before this human message."""
    for item in reversed(prompt.items[max(human_slot - _SHELL_LOOKBACK, 0) : human_slot]):
        if item.role == "assistant" and "".join(item.texts).strip():
            break
        if item.role == "user" and _SET_LINE.search(split_voice(item.texts).prose):
            return True
        if item.role in ("user", "assistant") and any(
            map(_SET_COMMAND.search, strings_in(item.message))
        ):
            return True
    return False


def own_directives(reply: str, prompt: Prompt, added: list[str]) -> list[Directive]:
    """The reply's directives, less those that only echo what the model was shown."""
    directives = assistant_directives(reply)
    if not directives:
        return []
    voices = [split_voice(item.texts) for item in prompt.items if item.role == "user"]
    spoken = [voice for voice in voices if voice.words.strip()]
    echoes = mentioned(directives, [*added, *_not_spoken(prompt), *(v.quoted for v in voices)])
    earlier = mentioned(directives, [*(v.words for v in spoken), *_by_assistant(prompt)])
    newest = spoken[-1].prose.casefold() if spoken else ""
    return [
        directive
        for directive in directives
        if directive not in echoes and (directive not in earlier or _names(newest, directive))
    ]


def _names(words: str, directive: Directive) -> bool:
    subject = directive.key if directive.verb == "unset" else directive.value
    return re.search(rf"(?<!\w){re.escape(subject.casefold())}(?!\w)", words) is not None


def _not_spoken(prompt: Prompt) -> Iterator[str]:
    yield from strings_in(prompt.body.get("tools"))
    for item in prompt.items:
        if item.role in ("instructions", "tool"):
            yield from strings_in(item.message)
        elif item.role == "user":
            yield from _attachments(item)


def _attachments(item: Item) -> Iterator[str]:
    return strings_in([part for part in parts_of(item.content) if not is_text_part(part)])


def _by_assistant(prompt: Prompt) -> Iterator[str]:
    return strings_in([item.message for item in prompt.items if item.role == "assistant"])
