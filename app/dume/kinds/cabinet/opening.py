"""How the state block and the last handoff share one budget at the head of a prompt."""

from collections.abc import Callable

from dume.core import tags
from dume.kinds.cabinet.briefing import Briefing
from dume.kinds.cabinet.wording import utf8_size
from dume.kinds.registers.block import Block

_HANDOFF_SHARE = 3  # a full block gives up one part in this many


def share_budget(
    block: Block, briefing: Briefing, budget: int, block_within: Callable[[int], Block] | None
) -> tuple[Block, str]:
    """The block to show and the handoff's line. Without `block_within`, the block stays whole."""

    def beside(shown: Block) -> str:
        return briefing.handoff_line(budget * tags.BYTES_PER_TOKEN - utf8_size(shown.text + "\n"))

    if not briefing.next_move:
        return block, ""
    line = beside(block)
    share = budget // _HANDOFF_SHARE * tags.BYTES_PER_TOKEN
    if block_within and budget * tags.BYTES_PER_TOKEN - utf8_size(block.text) <= share:
        claim = briefing.handoff_line(share)
        if utf8_size(claim) > utf8_size(line):
            smaller = block_within(budget - tags.tokens(claim + "\n"))
            if smaller.entries:
                return smaller, beside(smaller)
    return block, line
