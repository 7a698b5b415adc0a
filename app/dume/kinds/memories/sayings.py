"""The memories that one message asks for with `dume: remember`.

A resent request looks just like a new one. So, as with a register, a repeat changes nothing
unless something else has been said since.
"""

from collections.abc import Sequence

from dume.core.errors import DumeError
from dume.core.names import Entity
from dume.kinds.memories.model import Memory
from dume.kinds.memories.screening import Screened, screen
from dume.kinds.memories.writer import MemoryWriter
from dume.store.contract import Draft

Sayings = dict[str, Screened | DumeError]


def remember_all(draft: Draft, entity: Entity, texts: Sequence[str], *, held: bool) -> Sayings:
    """Each text as it was saved, or why it was not. With `held`, they are only proposed."""
    if not texts:
        return {}
    sayings = {text: _screened(text, held) for text in texts}
    sound = (each for text in reversed(texts) if isinstance(each := sayings[text], Screened))
    # What is said twice counts where it was said last.
    news = list({each.memory.content: each for each in sound}.values())[::-1]
    writer = MemoryWriter(draft, entity)
    recurs = not held and not writer.were_said_last(news)
    for new in news:
        writer.add(new, recurs=recurs)
    return sayings


def _screened(text: str, held: bool) -> Screened | DumeError:
    try:
        return screen(Memory(text, status="proposed" if held else "active"))
    except DumeError as error:
        return error
