"""`dume: intake` without a judge: the chat model is asked to do the sweep itself. No I/O."""

from collections.abc import Iterator
from dataclasses import replace

from dume.gateway.extraction.grounding import plain_speech
from dume.gateway.turn.voice import split_voice
from dume.wire.prompt import Item, Prompt

NOTICE = (
    "The user asks you to save the lasting facts that they have stated in this conversation. "
    "Write each, with its latest value, on a line of its own: dume: set <key>=<value>"
)


def human_prose(prompt: Prompt) -> Iterator[tuple[int, str]]:
    """Each human turn with its slot, oldest first."""
    for slot, item in enumerate(prompt.items):
        if item.role == "user" and (prose := split_voice(item.texts).prose):
            yield slot, prose


def retold(prompt: Prompt) -> Prompt:
    """As if the human had just said it all again, so that an earlier turn's value is no echo.

    Their directives are left out: those were carried out, and may since have been replaced.
    """
    words = "\n\n".join(plain_speech(prose) for _, prose in human_prose(prompt))
    again = Item("user", {"role": "user", "content": words}, words)
    return replace(prompt, items=[*prompt.items, again])
