"""A project's registers over the personal ones. The project wins wherever both have a key."""

from collections.abc import Iterator

from msgspec import msgpack

from dume.core import tags
from dume.core.names import Entity
from dume.kinds.registers.block import Block, read_block
from dume.kinds.registers.history import lost_values
from dume.kinds.registers.state import Register, list_registers, read_register
from dume.projects.layers import Layers
from dume.records.entities import read_entity
from dume.records.selection import Words
from dume.store.contract import Snapshot

_PERSONAL_SHARE = 3  # a full block gives up one part in this many


def layered_register(snapshot: Snapshot, layers: Layers, key: str | int) -> Register | None:
    own = read_register(snapshot, layers.own, key)
    if own or layers.personal is None or isinstance(key, int):  # opcodes differ by entity
        return own
    personal = read_register(snapshot, layers.personal, key)
    return personal if personal and not personal.record.hidden else None


def is_personal(snapshot: Snapshot, layers: Layers, key: str | int) -> bool:
    """The project shows the register, but a write to the project cannot reach it."""
    if layers.personal is None or read_register(snapshot, layers.own, key):
        return False
    return layered_register(snapshot, layers, key) is not None


def showing_through(snapshot: Snapshot, layers: Layers) -> Iterator[Register]:
    """Not those that an ingest filled, which describe some folder and not the person."""
    for register in list_registers(snapshot, layers.personal) if layers.personal else ():
        if not (register.record.hidden or read_register(snapshot, layers.own, register.key)):
            yield register


def personal_keys_holding(snapshot: Snapshot, layers: Layers, words: Words) -> list[str]:
    shown = showing_through(snapshot, layers)
    return [each.key for each in shown if words.are_in(f"{each.key} {each.value}")]


def layered_lost_values(snapshot: Snapshot, layers: Layers, since: int) -> Iterator[Register]:
    """As `lost_values`. A personal value is also lost when the project sets its key."""
    yield from lost_values(snapshot, layers.own, since)
    if layers.personal is None:
        return
    for register in list_registers(snapshot, layers.personal):
        own = None if register.record.hidden else read_register(snapshot, layers.own, register.key)
        if own and max(own.revision, register.revision) > since:
            yield register
    lost = lost_values(snapshot, layers.personal, since)
    yield from (register for register in lost if not register.record.hidden)


def layered_block(snapshot: Snapshot, layers: Layers, budget: int) -> Block:
    """The personal entries follow on a line of their own, within the one budget."""
    own = read_block(snapshot, layers.own, budget)
    if layers.personal is None:
        return own
    personal = read_block(snapshot, layers.personal, budget)
    if not personal.budget:
        return own
    entries = own.entries
    info = read_entity(snapshot, layers.own)
    is_whole = len(entries) == (info.registers if info else 0)

    def uncovered(block: Block) -> dict[str, str]:
        shown = {key: entry for key, entry in block.entries.items() if key not in entries}
        return shown if is_whole else _not_in(snapshot, layers.own, shown)

    beneath = uncovered(personal)
    line = _personal_line(beneath, personal.left_out)
    room = budget * tags.BYTES_PER_TOKEN - len("\n")
    if len(own.text.encode()) + len(line.encode()) > room:
        share = max(budget - tags.tokens(own.text) - 1, budget // _PERSONAL_SHARE)
        personal = read_block(snapshot, layers.personal, share)
        beneath = uncovered(personal)
        line = _personal_line(beneath, personal.left_out) if beneath else ""
        if len(own.text.encode()) + len(line.encode()) > room:
            own = read_block(snapshot, layers.own, budget - tags.tokens(line) - 1)
            entries = own.entries
    return Block(
        "\n".join(filter(None, (own.text, line))),
        budget,
        max(own.epoch, personal.epoch),
        msgpack.encode(entries | beneath),
        own.left_out + personal.left_out,
    )


def _not_in(snapshot: Snapshot, entity: Entity, entries: dict[str, str]) -> dict[str, str]:
    return {key: each for key, each in entries.items() if not read_register(snapshot, entity, key)}


def _personal_line(entries: dict[str, str], left_out: int) -> str:
    return tags.personal_block(entries.values(), left_out) if entries or left_out else ""
