"""Everything that an entity has, line by line from one snapshot."""

from collections.abc import Iterator

from msgspec import json
from msgspec.structs import astuple, replace

from dume.core.builtins import BUILT_IN_BY_NAME
from dume.core.names import Entity
from dume.core.record import Record
from dume.core.values import Value
from dume.kinds.cabinet.handoffs import list_handoffs
from dume.kinds.cabinet.workflows import list_versions, list_workflows
from dume.kinds.cards.store import list_cards
from dume.kinds.documents.contents import read_content
from dume.kinds.documents.files import list_files, read_chunks
from dume.kinds.documents.folders import list_folders
from dume.kinds.memories.decisions import list_decisions
from dume.kinds.memories.forgetting import kept_sources
from dume.kinds.memories.ids import id_of
from dume.kinds.memories.links import list_links
from dume.kinds.memories.model import decode_memory
from dume.kinds.memories.reading import earlier_versions
from dume.kinds.registers.history import decode_entry
from dume.kinds.registers.proposals import list_proposals
from dume.kinds.registers.schemas import list_schemas
from dume.kinds.registers.state import Register, list_registers
from dume.portable import records
from dume.portable.records import Held, Line, Mark
from dume.store.contract import Snapshot
from dume.store.spaces import Space

_MARKS: tuple[Mark, ...] = ("locked", "pinned", "background")

# A test holds every space to be in just one of these three.
EXPORTED = (
    *(Space.SCHEMA, Space.REGISTER, Space.PAYLOAD, Space.HISTORY, Space.PROPOSAL),
    *(Space.MEMORY, Space.MEMORY_VERSION, Space.LINK, Space.FORGOTTEN, Space.DECISION),
    *(Space.WORKFLOW, Space.WORKFLOW_VERSION, Space.HANDOFF, Space.CARD),
    *(Space.CONTENT, Space.CHUNK, Space.FILE, Space.LESSON_SOURCES),
)
REBUILT_BY_IMPORT = (
    *(Space.ENTITY, Space.KEY_NAME, Space.PRIORITY, Space.BLOCK, Space.CABINET),
    *(Space.CONTENT_FILE, Space.FOLDER, Space.MEMORY_SAID, Space.MEMORY_KEY),
    *(Space.MEMORY_LATEST, Space.MEMORY_PROPOSED),
)
LEFT_OUT = {
    Space.ONCE: "retries of requests to this home",
    Space.API_KEY: "credentials",
    Space.INGEST_ROOT: "a permission on this machine",
    Space.SYNCED: "the state of folders on this machine",
    Space.EPISODE: "which turns this gateway has seen; the turns themselves are memories",
    Space.JOB: "the progress of this home's workers",
    Space.LOOSE_CONTENT: "what an unfinished ingest left to be swept",
}


def export_lines(snapshot: Snapshot, entity: Entity) -> Iterator[bytes]:
    yield json.encode(records.Header(records.VERSION, entity.name)) + b"\n"
    for part in (_registers, _memories, _cabinet_and_cards, _documents):
        yield from (json.encode(line) + b"\n" for line in part(snapshot, entity))
    yield json.encode(records.End()) + b"\n"


def _registers(snapshot: Snapshot, entity: Entity) -> Iterator[Line]:
    schemas = list_schemas(snapshot, entity)
    yield from (records.SchemaLine(each) for each in schemas if each.name not in BUILT_IN_BY_NAME)
    for entry in (decode_entry(cell.value) for cell in snapshot.scan(Space.HISTORY, entity.id)):
        after, before = _held(entry.raw, entry.value, entry.origin), entry.before
        yield records.HistoryLine(entry.key, entry.action, after, _in(before) if before else None)
    # In the order of writing, which decides what a full block leaves out.
    registers = sorted(list_registers(snapshot, entity), key=lambda r: (r.revision, r.position))
    yield from (records.RegisterLine(each.key, _in(each)) for each in registers)
    for each in list_proposals(snapshot, entity):
        yield records.ProposalLine(each.key, Held(each.value, each.origin, each.timestamp))


def _in(register: Register) -> Held:
    return _held(register.raw, register.value, register.origin)


def _held(raw: bytes, value: Value | None, origin: str) -> Held:
    record = Record.unpack(raw)
    return Held(value, origin, record.timestamp, tuple(m for m in _MARKS if getattr(record, m)))


def _memories(snapshot: Snapshot, entity: Entity) -> Iterator[Line]:
    for memory in (decode_memory(cell.value) for cell in snapshot.scan(Space.MEMORY, entity.id)):
        yield records.MemoryLine(memory, [*earlier_versions(snapshot, entity, memory.id)][::-1])
    for cell in snapshot.scan(Space.FORGOTTEN, entity.id):
        yield records.ForgottenLine(id_of(cell.key[16:]), kept_sources(snapshot, cell.key))
    yield from (records.LinkLine(*link) for link in list_links(snapshot, entity))
    yield from (records.DecisionLine(each) for _, each in list_decisions(snapshot, entity))


def _cabinet_and_cards(snapshot: Snapshot, entity: Entity) -> Iterator[Line]:
    for workflow in list_workflows(snapshot, entity):
        yield records.WorkflowLine(workflow, [*list_versions(snapshot, entity, workflow.id)][:0:-1])
    for handoff in [*list_handoffs(snapshot, entity)][::-1]:
        yield records.HandoffLine(replace(handoff, revision=0))
    yield from (records.CardLine(replace(c, revision=0)) for c in list_cards(snapshot, entity))


def _documents(snapshot: Snapshot, entity: Entity) -> Iterator[Line]:
    given: set[bytes] = set()
    folders = sorted(list_folders(snapshot, entity.id), key=lambda each: each.first_revision)
    for file in (each for at in folders for each in list_files(snapshot, entity.id, at.path)):
        name = file.content.hex()
        if file.content not in given and (
            content := read_content(snapshot, entity.id, file.content)
        ):
            given.add(file.content)
            chunks = [records.Text(*astuple(c)) for c in read_chunks(snapshot, entity.id, file)]
            yield records.ContentLine(name, content.format, chunks, content.fields)
        yield records.FileLine(
            file.folder, file.path, name, file.modified, file.size, file.has_fields
        )
