"""What composing needs to know, beside the request itself."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

from msgspec import Struct

from dume.core.redaction import EDITION
from dume.kinds.cabinet.briefing import Briefing
from dume.kinds.conversations.audience import EVERYONE, Audience
from dume.kinds.registers.block import Block
from dume.projects.layers import Layers
from dume.settings import Placement
from dume.wire.dialect import Dialect


class Layout(Struct, frozen=True):
    """What the settings, the upstream and the request's headers ask for. Budgets are in tokens."""

    state_budget: int
    recall_budget: int = 0
    profile_budget: int = 0
    window_budget: int = 0  # 0 outside window mode
    context_tokens: int | None = None
    placement: Placement = "system"
    live: bool = False
    hint: bool = False
    audience: Audience = EVERYONE  # whose turns the prompt may quote

    def flavour(self, dialect: Dialect, layers: Layers) -> str:
        """Edits can be replayed only where this is the same, and so never to a colleague.

        Nor does a conversation take what was said to a local model along to a hosted one.
        """
        personal = layers.personal.id.hex() if layers.personal else ""
        whose = f"{personal} {self.audience.owner.hex()} {self.audience.hears_private}"
        return f"{dialect.name} {self.placement} {self.window_budget > 0} {EDITION}{whose}"


class Quoted(NamedTuple):
    """Text for a prompt, with the id and version of each record that it quotes."""

    text: str = ""
    versions: dict[str, int] = {}  # noqa: RUF012 - never changed
    room: int = 0  # the bytes to keep free for it


NOTHING_QUOTED = Quoted()


class State(Protocol):
    """An entity's memory at one revision. An *entry* is a register, spelt KEY=value."""

    revision: int
    block: Block
    briefing: Briefing

    @property
    def profile(self) -> Quoted: ...

    @property
    def handoff(self) -> Quoted:
        """Empty unless the turn asks to go on."""

    def is_blank(self) -> bool:
        """Nothing was ever saved, held or forgotten."""

    def opening(self, *, may_shrink: bool) -> tuple[Block, str]:
        """The block and the last handoff's line, within the block's budget."""

    def entry(self, key: str) -> str | None:
        """Whether or not it is in the block."""

    def set_at(self, key: str) -> int:
        """The revision that gave a register its value."""

    def former_entries(self, since: int = 0) -> Iterable[tuple[str, str]]:
        """Newest first, the keys and entries that a change past that revision replaced."""

    def revised_rules(self, since: int = 0) -> Iterable[str]: ...

    def version_of(self, excerpt_id: str) -> int | None:
        """None once the memory, passage or turn has been replaced."""
