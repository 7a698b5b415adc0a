"""DUMEdb's data is refused by name, or leaves entities that can be exported and imported again.

An input's first byte chooses one of a whole folder's files, and the rest replaces it. The store is
spelt as a text, a line end and its records, since LMDB itself trusts the bytes of its file.
"""

import json
import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path

import lmdb

from dume.access.grant import OPEN_GRANT
from dume.core.errors import DumeError
from dume.core.names import Entity
from dume.importing.dumedb.folder import ACTIVE, HISTORY, PAYLOADS, TABLES, find_dumedb_data
from dume.importing.dumedb.moving import import_dumedb
from dume.importing.job import Job
from dume.kinds import KINDS
from dume.ops.operation import Call
from dume.portable.exporting import export_lines
from dume.portable.importing import Import
from dume.portable.reading import read_export
from dume.runtime import Runtime
from dume.settings import Settings
from dume.store.contract import Actor
from dume.store.foreign import foreign_tables
from tests.importing.dumedb import WORKFLOWS, write_dumedb
from tests.importing.test_dumedb import CHANGES
from tests.portable.homes import DEFAULT
from tests.support.changes import edit_of

WORDS = ["<private>", "</private>", "\n## Summary\n", "\n**Status**: ", "password=", "\r", "\0"]
WORDS += ["STRING_REF", "BOOL", "FLOAT", "UI_THEME", "WF-R", "9999-12-31", "0001-01-01", "9" * 18]
_RECORD_BYTES = 32


class _Abandoned(Exception):
    pass


class _Trial(Job):
    """Each commit runs against a real store, in a write that is then abandoned."""

    def commit(self, entity, change):
        with suppress(_Abandoned):
            attempt = partial(_attempt, entity, change)
            self.call.runtime.store.write(attempt, by=Actor(OPEN_GRANT.tenant, "import")).result()


def _attempt(entity, change, draft):
    change.apply(edit_of(draft, entity))
    edit = edit_of(draft, Entity.named("copy"))
    try:
        export = read_export(b"".join(export_lines(draft, entity, KINDS)), KINDS)
        Import(export).screened(edit.screen).apply(edit)
    except DumeError as error:
        raise AssertionError(error.message) from error
    raise _Abandoned


def prepare(folder):
    found = find_dumedb_data(write_dumedb(folder / "old", CHANGES))
    paths = [found.store, found.schemas, found.workflows, found.handoff, *found.cards]
    with foreign_tables(found.store, TABLES) as tables:
        wholes = [b"A text\n" + b"".join(tables.values(HISTORY))]
    wholes += [path.read_bytes() for path in paths[1:]]
    wholes[2] = "\n".join(map(json.dumps, WORKFLOWS)).encode()  # as the engine finds JSON
    runtime = Runtime(Settings(home=folder / "home", embedder="off"))
    call = Call(runtime, OPEN_GRANT, DEFAULT, "import")

    def check(data):
        number = int.from_bytes(data[:1]) % len(paths)
        write = _write_store if number == 0 else Path.write_bytes
        write(paths[number], data[1:])
        try:
            with suppress(DumeError):
                import_dumedb(found, _Trial(call))
        finally:
            write(paths[number], wholes[number])

    return [bytes([number]) + whole for number, whole in enumerate(wholes)], check


def _write_store(folder, data):
    text, _, records = data.partition(b"\n")
    shutil.rmtree(folder)
    with lmdb.open(str(folder), max_dbs=3, sync=False) as store, store.begin(write=True) as txn:
        active, payloads = (store.open_db(name.encode(), txn) for name in (ACTIVE, PAYLOADS))
        history = store.open_db(HISTORY.encode(), txn, dupsort=True)
        for start in range(0, len(records) - _RECORD_BYTES + 1, _RECORD_BYTES):
            record = records[start : start + _RECORD_BYTES]
            txn.put(record[:18], record, db=active)
            txn.put(record[:16] + record[26:30] + record[16:18], record, db=history)
            txn.put(record[18:26], text, db=payloads)
