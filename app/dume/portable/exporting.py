"""Everything that an entity has, line by line from one snapshot.

The journal, its images and the bin belong to a home, and stay there.
"""

from collections.abc import Iterator

from msgspec import json

from dume.core.names import Entity
from dume.records.kind import Kinds
from dume.records.lines import Line
from dume.records.proposals import held_lines
from dume.store.contract import Snapshot

VERSION = 2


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
