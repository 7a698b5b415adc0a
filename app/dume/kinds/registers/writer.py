"""The one way in for registers: it checks, redacts, records history and renders the block.

A method that raises has changed nothing, so a caller may go on with its next change.
"""

from typing import NamedTuple, Self

from msgspec.structs import replace

from dume.core.errors import ConflictError, InvalidError, NotFoundError, RevisionMismatchError
from dume.core.names import Entity, normal_key
from dume.core.record import KINDS, MARKS, Flag, Record, encode_slot
from dume.core.redaction import redact_value
from dume.core.schema import Schema
from dume.core.values import Value, check_size, same, storable
from dume.kinds.registers import block, history, proposals, schemas
from dume.kinds.registers.history import Action, HistoryEntry
from dume.kinds.registers.state import Register, delete_register, put_register, read_register
from dume.records.entities import open_entity, save_entity
from dume.store.contract import Draft

EXTRACTION_ORIGIN = "extraction"
MODEL_ORIGINS = frozenset({"assistant", "mcp", EXTRACTION_ORIGIN})
INGEST_ORIGIN = "ingest"

_ACTIVE, _FROM_FILE = int(Flag.ACTIVE), int(Flag.ACTIVE | Flag.BACKGROUND)


class Written(NamedTuple):
    register: Register
    changed: bool
    redacted: tuple[str, ...] = ()  # the kinds of secret that were taken out


class RegisterWriter:
    def __init__(
        self, draft: Draft, entity: Entity, budget: int, *, background: bool = False
    ) -> None:
        """With `background`, values are a file's, whoever asked for it to be read."""
        self._background = background
        self._flags = _FROM_FILE if background else _ACTIVE
        self._origin = INGEST_ORIGIN if background else draft.actor.origin
        self.draft, self.entity, self._budget = draft, entity, budget
        self._first = self._position = history.next_position(draft, entity)
        self._added = self._hidden = 0
        self._replaced: list[Register] | None = []  # None once the block gains or loses a key

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if error_type is None and self._position > self._first:
            if self._replaced and block.amend_block(
                self.draft, self.entity, self._budget, self._replaced
            ):
                return
            info = open_entity(self.draft, self.entity)
            info.registers += self._added
            info.hidden += self._hidden
            save_entity(self.draft, self.entity, info)
            block.save_block(self.draft, self.entity, self._budget)

    def set(self, key: str | int, value: Value, *, if_revision: int | None = None) -> Written:
        schema = schemas.find_schema(self.draft, self.entity, key)
        before = self.current(schema.opcode) if schema else None
        _check_revision(before, if_revision)
        value, redacted = self._admit(key, value, schema)
        kind, slot = encode_slot(value, schema.enum_index(value) if schema else None)
        present = before and same(before.value, value) and before.record.slot == slot
        if before and present and before.record.background == self._background:
            return Written(before, False, redacted)
        self.check_unlocked(before)
        schema = schema or self._mint(str(key))
        flags = self._flags | int(kind) | (before.record.flags & MARKS if before else 0)
        raw = Record(self.entity.id, schema.opcode, flags, int(self.draft.now), slot).pack()
        after = Register(raw, schema.name, value, self._origin, *self._moment)
        self._change("set", before, after)
        return Written(after, True, redacted)

    def propose(self, key: str, value: Value | None) -> None:
        """Hold a write for approval. None proposes to unset."""
        key = normal_key(key)
        if value is not None:
            value, _ = self._admit(key, value, schemas.find_schema(self.draft, self.entity, key))
        current = self.current(key)
        if same(current.value if current else None, value):
            proposals.drop_proposal(self.draft, self.entity, key)
        else:
            self.check_unlocked(current)
            proposals.hold_proposal(self.draft, self.entity, key, value)

    def _admit(
        self, key: str | int, value: Value, schema: Schema | None
    ) -> tuple[Value, tuple[str, ...]]:
        """The value as it may be stored, and the kinds of secret taken out of it."""
        if schema is None and isinstance(key, int):
            raise InvalidError(f"No register has the opcode {key}.", code="unknown_opcode")
        name = schema.name if schema else normal_key(str(key))
        value = schema.fit(storable(value)) if schema else storable(value)
        # A number can be a secret too, under a key such as DB_PASSWORD.
        if not isinstance(value, bool) and (schema is None or schema.data_type in ("auto", "text")):
            text, kinds = redact_value(name, str(value))
            if kinds:
                check_size(text, "A value with its secrets redacted")
                return text, kinds
        return value, ()

    def unset(self, key: str | int, *, if_revision: int | None = None) -> Register | None:
        """Returns what was removed."""
        before = self.current(key)
        _check_revision(before, if_revision)
        if before:
            self.check_unlocked(before)
            self._change("unset", before, None)
        return before

    def mark(self, key: str | int, flag: Flag, on: bool) -> Written:
        before = self.current(key)
        if before is None:
            raise not_set(key)
        flags = before.record.flags | flag if on else before.record.flags & ~int(flag)
        if flags == before.record.flags:
            return Written(before, False)
        self.check_unlocked(before)
        after = self._restamped(before, flags)
        self._change("mark", before, after)
        return Written(after, True)

    def revert(self, entry: HistoryEntry) -> None:
        """Put back what the entry changed, and no more: a later lock or pin stays."""
        current = self.current(entry.key)
        self.check_unlocked(current)
        restored = self._refitted(entry.before) if _replaced_value(entry) else current
        if restored and current and entry.before:
            switched = entry.changed_marks
            marks = (current.record.flags & ~switched) | (entry.before.record.flags & switched)
            restored = self._restamped(restored, restored.record.flags & ~MARKS | marks & MARKS)
        elif restored:
            restored = self._restamped(restored, restored.record.flags)
        if restored or current:
            self._change("undo", current, restored, undoes=entry.revision)
        else:  # nothing is left to take back, but the revision must count as undone
            self._log("undo", entry.key, self._inactive(entry.raw), None, None, entry.revision)

    def current(self, key: str | int) -> Register | None:
        return read_register(self.draft, self.entity, key)

    def check_unlocked(self, register: Register | None) -> None:
        if register and register.record.locked and self.draft.actor.origin in MODEL_ORIGINS:
            raise ConflictError(
                f"{register.key} is locked: only a person can change it.", code="locked"
            )

    @property
    def _moment(self) -> tuple[int, int]:
        return self.draft.revision, self._position

    def _restamped(self, register: Register, flags: int) -> Register:
        record = register.record._replace(flags=flags, timestamp=int(self.draft.now))
        revision, position = self._moment
        return replace(register, raw=record.pack(), revision=revision, position=position)

    def _refitted(self, register: Register | None) -> Register | None:
        """An old register as its key's type would hold it today."""
        schema = register and schemas.find_schema(self.draft, self.entity, register.key)
        if register is None or not schema:
            return None
        value = schema.fit(register.value)
        kind, slot = encode_slot(value, schema.enum_index(value))
        record = register.record._replace(flags=register.record.flags & ~KINDS | kind, slot=slot)
        return replace(register, raw=record.pack(), value=value)

    def _mint(self, key: str) -> Schema:
        schema = Schema(schemas.mint_opcode(self.draft, self.entity), normal_key(key))
        schemas.save_schema(self.draft, self.entity, schema)
        return schema

    def _change(
        self,
        action: Action,
        before: Register | None,
        after: Register | None,
        undoes: int | None = None,
    ) -> None:
        subject = after or before
        if subject is None:
            return
        if before:
            block.remove_candidate(self.draft, before)
        if after:
            put_register(self.draft, self.entity, after)
            block.add_candidate(self.draft, after)
            raw, value = after.raw, after.value
        else:
            delete_register(self.draft, self.entity, subject.record.opcode)
            raw, value = self._inactive(subject.raw), None
        was_hidden, is_hidden = _is_hidden(before), _is_hidden(after)
        self._added += bool(after) - bool(before)
        self._hidden += is_hidden - was_hidden
        if self._replaced is not None and before and after and not (was_hidden or is_hidden):
            self._replaced.append(after)
        else:
            self._replaced = None
        entry = self._log(action, subject.key, raw, value, before, undoes)
        if entry.changed_value or entry.changed_marks & Flag.LOCKED.value:
            proposals.drop_proposal(self.draft, self.entity, subject.key)

    def _inactive(self, raw: bytes) -> bytes:
        return Record.unpack(raw)._replace(flags=0, timestamp=int(self.draft.now), slot=b"").pack()

    def _log(
        self,
        action: Action,
        key: str,
        raw: bytes,
        value: Value | None,
        before: Register | None,
        undoes: int | None,
    ) -> HistoryEntry:
        entry = HistoryEntry(action, key, raw, value, self._origin, *self._moment, before, undoes)
        history.append_entry(self.draft, self.entity, entry)
        self._position += 1
        return entry


def not_set(key: str | int) -> NotFoundError:
    name = f"Opcode {key}" if isinstance(key, int) else normal_key(key)
    return NotFoundError(f"{name} is not set for this entity.", code="unknown_key")


def _is_hidden(register: Register | None) -> bool:
    return register is not None and register.record.hidden


def _replaced_value(entry: HistoryEntry) -> bool:
    """Setting the value that a file gave takes the register over, which can be undone too."""
    if entry.before is None or entry.changed_value:
        return True
    return entry.before.record.background != Record.unpack(entry.raw).background


def _check_revision(register: Register | None, expected: int | None) -> None:
    actual = register.revision if register else 0
    if expected is not None and expected != actual:
        raise RevisionMismatchError(
            f"The register is at revision {actual}, not {expected}. Read it again, then retry."
        )
