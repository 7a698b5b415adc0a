"""Seeing what has changed, and taking it back."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import dropwhile, islice
from typing import Annotated, Any, ClassVar, Literal

from msgspec import Meta
from pydantic import Field

from dume.access.keys import list_keys
from dume.core.errors import ConflictError, InvalidError, excerpt
from dume.core.names import Entity, normal_key
from dume.core.values import Value, spell
from dume.kinds.registers import history as registers
from dume.kinds.registers.declarations import DECLARE
from dume.kinds.registers.history import HistoryEntry
from dume.kinds.registers.state import NUMBER as REGISTERS
from dume.ops.arguments import KindName, Limit, Revision
from dume.ops.operation import Call, Model, Tool, operation
from dume.ops.paging import Cursor, Page, place_in, take_page
from dume.ops.register_views import Register
from dume.records import journal
from dume.records.bin import FORGET
from dume.records.history import Row, in_words, list_rows, single_rows
from dume.records.journal import Entry
from dume.records.policy import Voice
from dume.records.series import standing_parts, undo_the_rest
from dume.records.undo import Undo
from dume.store.contract import SYSTEM_TENANT, Snapshot

_Place = tuple[Annotated[int, Meta(ge=0, lt=2**63 - 1)], int]
_LONGEST_CONTENT = 2000
_MOST_NAMED = 1000

OnlyKey = Annotated[str | None, Field(description="Only this register.")]


class Deed(Model):
    """What was done, and by whom."""

    what: str
    voice: Voice | None  # None once the journal no longer has the write
    key_id: str | None  # of the API key
    by: str  # that key's name, or else its id, or else the origin


class RegisterChange(Deed, Register):
    action: registers.Action
    previous_value: Value | None


class Change(Deed):
    """The fields from `opcode` on are those of a register, and null for any other kind."""

    columns: ClassVar[tuple[str, ...]] = (
        *("revision", "timestamp", "what", "kind", "name", "content", "voice", "by"),
    )

    revision: int
    timestamp: int
    origin: str
    action: str
    kind: KindName | Literal[""]  # an erasure does not tell what it erased
    name: str  # an id or a key; empty if the row sums up several records
    content: str
    opcode: int | None = None
    opcode_name: str | None = None
    human_value: Value | None = None
    previous_value: Value | None = None
    raw_hex: str | None = None
    locked: bool | None = None
    pinned: bool | None = None


class RegisterHistory(Page):
    history: list[RegisterChange]


class History(Page):
    history: list[Change]


class Undone(Model):
    undone_revision: int
    text: str
    undone: list[Change]  # what that revision had done
    changes: list[RegisterChange]  # what the undo did to registers
    # In a preview: what an import had done in other entities, by their names.
    elsewhere: dict[str, list[Change]] = Field(default_factory=dict)
    notes: list[str] = Field(default_factory=list)


@operation("reads", route="GET /api/changes", command="history")
def list_changes(
    call: Call,
    key: OnlyKey = None,
    kind: Annotated[KindName | None, Field(description="Only this kind of record.")] = None,
    limit: Limit = 50,
    cursor: Cursor = None,
) -> History:
    """List changes to every kind of record, newest first, with who made each."""
    kinds = call.runtime.kinds
    kind = kind and kind.strip().lower()
    if kind and kind not in kinds.labels:
        raise InvalidError(f"`kind` is one of {', '.join(kinds.labels)}, not {excerpt(kind)}.")
    with call.read() as snapshot:
        teller = _Teller(call, snapshot)
        if key or kind == "register":
            entries, more = _register_page(snapshot, call, key, limit, cursor)
            found = [teller.change_of_register(each) for each in entries]
        else:
            rows = (each for each in _rows_from(snapshot, call, cursor) if _is_of(each, kind))
            page, more = take_page(rows, limit, _place)
            found = [teller.change(row) for row in page]
    return History(count=len(found), next_cursor=more, history=found)


@operation("reads", route="GET /api/history/{entity}", tool=Tool("dume_read_history", "full"))
def read_history(
    call: Call, key: OnlyKey = None, limit: Limit = 50, cursor: Cursor = None
) -> RegisterHistory:
    """List changes to registers, newest first."""
    with call.read() as snapshot:
        entries, more = _register_page(snapshot, call, key, limit, cursor)
        found = list(map(_Teller(call, snapshot).register_change, entries))
    return RegisterHistory(count=len(found), next_cursor=more, history=found)


@operation("destroys", route="POST /api/undo", command="undo")
def undo(
    call: Call,
    revision: Annotated[Revision | None, Field(description="Else the newest write.")] = None,
    force: Annotated[bool, Field(description="Even if a record has changed since.")] = False,
    dry_run: Annotated[bool, Field(description="Only lists what it would take back.")] = False,
) -> Undone:
    """Take back one write, with all that it changed."""
    if dry_run:
        return _rehearsed(call, Undo(revision, force))
    undone = call.commit(Undo(revision, force)).result
    rest = undo_the_rest(call.runtime.records, call.author, call.entity, undone.revision, force)
    words = "; ".join(filter(None, (in_words(undone.rows), rest)))
    with call.read() as snapshot:
        teller = _Teller(call, snapshot)
        done = registers.entries_at(snapshot, call.entity, undone.by_revision)
        return Undone(
            undone_revision=undone.revision,
            text=f"Took back revision {undone.revision}: {words}.",
            undone=[teller.change(row) for row in undone.rows],
            changes=[teller.register_change(each) for each in done],
        )


def _rehearsed(call: Call, change: Undo) -> Undone:
    """It names each record, where history would sum many up."""
    records = call.runtime.records
    would = records.rehearse(call.author, call.entity, change)
    notes = []
    parts: dict[Entity, dict[int, Entry]] = {call.entity: {}}
    with call.read() as snapshot:
        if entry := journal.read_entry(snapshot, call.entity, would.revision):
            parts[call.entity][would.revision] = entry
        if entry and entry.series:
            whole = list(standing_parts(snapshot, call.grant, entry.series))
            for owner, at, part in whole:
                own = call.entity if owner.id == call.entity.id else owner
                parts.setdefault(own, {})[at] = part
            owners = dict.fromkeys(owner.name for owner, _, part in whole if part.steps)
            notes.append(f"All of its import would go, in these entities: {', '.join(owners)}.")
        restored = {row.position: row for row in would.rows if row.action == FORGET and row.step}
        tellers = {owner: _Teller(replace(call, entity=owner), snapshot) for owner in parts}
        rows = (
            (owner, row)
            for owner, entries in parts.items()
            for at, part in entries.items()
            for row in single_rows(snapshot, owner, call.runtime.kinds, at, part)
        )
        named: dict[Entity, list[Change]] = {}
        for owner, row in islice(rows, _MOST_NAMED):
            shown = restored.get(row.position, row) if row.revision == would.revision else row
            named.setdefault(owner, []).append(tellers[owner].change(shown))
        if next(rows, None):
            notes.append(f"Only the first {_MOST_NAMED:,} records are listed.")
    for owner, entries in parts.items():
        if owner != call.entity:
            notes += _obstacles(call, owner, Undo(max(entries), change.force))
    words = in_words(would.rows) or "an import"
    return Undone(
        undone_revision=would.revision,
        text=f"This would take back revision {would.revision}: {words}.",
        undone=named.pop(call.entity, []),
        elsewhere={owner.name: each for owner, each in named.items()},
        changes=[],
        notes=notes,
    )


def _obstacles(call: Call, entity: Entity, change: Undo) -> list[str]:
    try:
        call.runtime.records.rehearse(call.author, entity, change)
    except ConflictError as error:
        return [f"But it would stop part way, in the entity {entity.name}: {error.message}"]
    return []


class _Teller:
    """Joins each change with its author."""

    def __init__(self, call: Call, snapshot: Snapshot) -> None:
        self._call = call
        self._snapshot = snapshot
        self._entries: dict[int, Entry | None] = {}
        self._names: dict[str, str] | None = None

    def change(self, row: Row) -> Change:
        if row.step and row.step.kind == REGISTERS and row.action != DECLARE:
            entity, position = self._call.entity, row.step.version
            own = registers.read_entry(self._snapshot, entity, row.revision, position)
            if own and row.action in (own.deed, "import"):
                return self.change_of_register(own)
        kind, _, _, text, _ = row.summary
        return Change(
            revision=row.revision,
            timestamp=row.entry.timestamp,
            origin=row.entry.origin,
            action=row.action,
            kind=kind,
            name=row.summary.name,
            content=text[:_LONGEST_CONTENT],
            **self._deed(row.action, row.entry, row.entry.origin),
        )

    def change_of_register(self, entry: HistoryEntry) -> Change:
        content = "" if entry.value is None else spell(entry.value)[:_LONGEST_CONTENT]
        fields = dict(self.register_change(entry))
        return Change(kind="register", name=entry.key, content=content, **fields)

    def register_change(self, own: HistoryEntry) -> RegisterChange:
        if own.revision not in self._entries:
            entry = journal.read_entry(self._snapshot, self._call.entity, own.revision)
            self._entries[own.revision] = entry
        deed = self._deed(own.deed, self._entries[own.revision], own.origin)
        previous = own.before.value if own.before else None
        return RegisterChange.of(own, action=own.action, previous_value=previous, **deed)

    def _deed(self, action: str, entry: Entry | None, origin: str) -> dict[str, Any]:
        if entry is None:
            return {"what": action, "voice": None, "key_id": None, "by": origin}
        if entry.undoes:
            action += f" (undo of {entry.undoes})"
        elif entry.approves and action != "approve":
            action += " (approved)"
        by = self._key_name(entry.key_id) if entry.key_id else entry.origin
        return {"what": action, "voice": entry.voice, "key_id": entry.key_id or None, "by": by}

    def _key_name(self, key_id: str) -> str:
        if self._names is None:
            with self._call.runtime.store.read(SYSTEM_TENANT) as snapshot:
                self._names = {key.id: key.name for key in list_keys(snapshot)}
        return self._names.get(key_id) or key_id


def _register_page(
    snapshot: Snapshot, call: Call, key: str | None, limit: int, cursor: str | None
) -> tuple[list[HistoryEntry], str | None]:
    wanted = key and normal_key(key)
    last = place_in(cursor, _Place)
    entries = registers.list_history(snapshot, call.entity, last and last[0] + 1)
    rest = dropwhile(lambda each: last and _place(each) >= last, entries)
    return take_page((each for each in rest if not wanted or each.key == wanted), limit, _place)


def _rows_from(snapshot: Snapshot, call: Call, cursor: str | None) -> Iterator[Row]:
    last = place_in(cursor, _Place)
    rows = list_rows(snapshot, call.entity, call.runtime.kinds, last and last[0] + 1)
    return dropwhile(lambda each: last and _place(each) >= last, rows)


def _is_of(row: Row, kind: str | None) -> bool:
    return not kind or row.summary.kind == kind


def _place(change: Row | HistoryEntry) -> tuple[int, int]:
    """A revision alone cannot mark one: a batch is one revision of many changes."""
    return change.revision, change.position
