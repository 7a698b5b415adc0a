"""Everything that an entity has, line by line from one snapshot.

The journal, its images and the bin belong to a home, and stay there.
"""

from collections.abc import Iterator

from msgspec import json

from dume.core.names import Entity
from dume.records.bin import count_bin
from dume.records.kind import Kinds
from dume.records.lines import Line
from dume.records.proposal_kind import held_lines
from dume.records.proposals import change_in, list_proposals
from dume.store.contract import Snapshot

VERSION = 2

_WITH_OWN_LINES = ("set", "unset", "remember")  # proposals that their kinds export


class Header(Line, tag="dume_export"):
    version: int
    entity: str = ""


class End(Line, tag="end"):
    """Its absence shows that a file was cut short."""


def export_lines(snapshot: Snapshot, entity: Entity, kinds: Kinds) -> Iterator[bytes]:
    parts = [kind.export(snapshot, entity) for kind in kinds]
    header = [Header(VERSION, entity.name)]
    for part in (header, *parts, held_lines(snapshot, entity, kinds), [End()]):
        yield from (json.encode(line) + b"\n" for line in part)


def left_out(snapshot: Snapshot, entity: Entity, kinds: Kinds) -> Iterator[str]:
    """A sentence for each thing that a user might expect in an export, and will not find."""
    staying = [
        each.id
        for each in list_proposals(snapshot, entity)
        if each.summary.action not in _WITH_OWN_LINES and not change_in(each, kinds).portable
    ]
    if staying:
        yield f"Proposals that apply only in this home were left out: {', '.join(staying)}."
    if binned := count_bin(snapshot, entity):
        yield f"Records in the bin were left out: {binned:,}. `dume backup` keeps everything."
