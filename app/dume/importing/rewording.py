"""A memory that was reworded at its source replaces the wording that an earlier import brought."""

from dume.importing.job import ORIGIN
from dume.kinds.memories.model import Memory
from dume.kinds.memories.reading import list_memories
from dume.kinds.memories.writer import MemoryWriter
from dume.portable.importing import ImportReport
from dume.records.change import Change
from dume.records.edit import Edit
from dume.wire.dialect import nested

FILE = "imported_file"  # in the metadata of a memory that was a whole file: a hash of its path


class RetireOldWordings(Change[ImportReport], frozen=True):
    """One that has been edited here stays."""

    def apply(self, edit: Edit) -> ImportReport:
        wordings: dict[str, list[Memory]] = {}
        for memory in list_memories(edit.draft, edit.entity):
            name = _name_at_source(memory)
            if name and memory.origin == ORIGIN and memory.status == "active":
                wordings.setdefault(name, []).append(memory)
        writer = MemoryWriter.of(edit)
        for memories in wordings.values():
            newest = max(memories, key=lambda each: (each.asserted, each.order))
            for memory in memories:
                if memory.version == 1:
                    writer.supersede(memory, newest)
        return ImportReport()


def _name_at_source(memory: Memory) -> str:
    """Empty for an item of a list, which nothing but its words identifies."""
    metadata = memory.metadata
    if id := nested(metadata, "mem0", "id"):
        return f"{nested(metadata, 'mem0', 'user_id')} {id}"
    return str(metadata.get(FILE, ""))
