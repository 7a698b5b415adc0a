"""The SQLite file in which a home's processes keep their turns and counters."""

from pathlib import Path

from dume.store.sqlite_file import SqliteFile
from dume.telemetry.records import TurnRecord

COLUMNS = ", ".join(TurnRecord._fields)

_SCHEMA = f"""
CREATE TABLE turns (id INTEGER PRIMARY KEY, {COLUMNS});
CREATE INDEX turns_by_scope ON turns (scope, at);
CREATE TABLE counters (name, first, second, value, PRIMARY KEY (name, first, second));
CREATE TABLE workers (id PRIMARY KEY, streams, seen)
"""
_LOCK_SECONDS = 10


def open_ledger(folder: Path) -> SqliteFile:
    path = folder / "turns.db"
    name = f"The telemetry in {path}"
    return SqliteFile(name, path, _SCHEMA, ["synchronous = OFF"], _LOCK_SECONDS)
