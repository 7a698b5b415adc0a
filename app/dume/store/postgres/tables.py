"""The database's three tables, and every statement on them.

A writer locks the one row of `dume_head` and writes its cells past it, so revision order is commit
order. `dume_commits` holds each commit's random id for as long as its tombstones are kept: a
replica whose own commit is there can follow on from it, and any other must be rebuilt.

A sequence would not give that order: a reader that follows one misses rows that commit late. The
price is that writes take turns. A commit of b writes holds the row for F + b * d, where F is three
round trips and a flush and d is one write's work, so no number of nodes passes 1 / d a second.
"""

import secrets
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import chain
from typing import Any, NamedTuple

import psycopg

from dume.core.errors import DatabaseError
from dume.store.cells import Row
from dume.store.contract import KEPT_REVISIONS
from dume.store.position import ID_BYTES, Position
from dume.store.postgres.link import APPLICATION, Connection
from dume.store.versions import FORMAT

HEAD_COMMIT = b"SELECT commit FROM dume_head"

_LOCK_SECONDS = 30
_ROWS_A_FETCH = 256
_ROWS_A_STATEMENT = 2000
_BYTES_A_STATEMENT = 2 << 20
_SWEEP_EVERY = 1000

_CREATE = """
SELECT pg_advisory_xact_lock(hashtext('dume_head'));
CREATE TABLE IF NOT EXISTS dume_cells (
    address bytea PRIMARY KEY, revision bigint NOT NULL, value bytea
);
CREATE INDEX IF NOT EXISTS dume_cells_feed ON dume_cells (revision);
CREATE INDEX IF NOT EXISTS dume_cells_tombstones ON dume_cells (revision) WHERE value IS NULL;
CREATE TABLE IF NOT EXISTS dume_commits (revision bigint PRIMARY KEY, commit bytea NOT NULL);
CREATE TABLE IF NOT EXISTS dume_head (
    alone boolean PRIMARY KEY DEFAULT true CHECK (alone),
    format integer NOT NULL, database bytea NOT NULL,
    revision bigint NOT NULL, commit bytea NOT NULL
);
INSERT INTO dume_head VALUES (true, {format}, '\\x{id}', 0, '\\x{id}') ON CONFLICT DO NOTHING
"""
_HEAD = "SELECT format, database, revision, commit FROM dume_head"

# The idle timeout spares a client that paused in the middle of a statement or of its answer.
_EVICT = """
SELECT pg_terminate_backend(pid) FROM pg_stat_activity
WHERE application_name = %s AND wait_event_type = 'Client'
    AND state_change < clock_timestamp() - make_interval(secs => %s)
    AND pid IN (
        SELECT pid FROM pg_locks
        WHERE relation = 'dume_head'::regclass AND mode = 'RowShareLock'
            AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
    )
"""

# Each is one statement, so that the head and the cells come from one snapshot. `pg_restore` may
# load the head before the cells, but makes their key only after them: until then there is no row.
_CHANGES = """
SELECT format, database, head.revision, commit, follows, address, cell.revision, value
FROM dume_head head,
    LATERAL (
        SELECT %(revision)s = 0 OR EXISTS (
            SELECT FROM dume_commits WHERE revision = %(revision)s AND commit = %(commit)s
        ) AS follows
    ) history
    LEFT JOIN LATERAL (
        SELECT * FROM dume_cells WHERE follows AND revision > %(revision)s
        ORDER BY revision LIMIT %(limit)s
    ) cell ON true
WHERE (SELECT to_regclass('dume_cells_pkey')) IS NOT NULL
"""
_EVERYTHING = """
SELECT format, database, head.revision, commit, true, address, cell.revision, value
FROM dume_head head
    LEFT JOIN LATERAL (
        SELECT * FROM dume_cells WHERE head.alone AND value IS NOT NULL ORDER BY address OFFSET 0
    ) cell ON true
WHERE (SELECT to_regclass('dume_cells_pkey')) IS NOT NULL
"""
_UPSERT = """
INSERT INTO dume_cells SELECT * FROM unnest(%b::bytea[], %b::bigint[], %b::bytea[])
ON CONFLICT (address) DO UPDATE SET revision = excluded.revision, value = excluded.value
"""
_SWEEP = """
DELETE FROM dume_commits WHERE revision < {0};
DELETE FROM dume_cells WHERE address = ANY (ARRAY(
    SELECT address FROM dume_cells WHERE value IS NULL AND revision <= {0}
    ORDER BY revision LIMIT 20000
))
"""
_COMMIT = """
INSERT INTO dume_commits VALUES ({revision}, '\\x{commit}');
UPDATE dume_head SET format = {format},
    database = '\\x{database}', revision = {revision}, commit = '\\x{commit}';
COMMIT
"""


class Reading(NamedTuple):
    head: Position
    follows: bool  # the rows lead on from the position that was asked about
    rows: Iterator[Row]


def create(connection: Connection) -> None:
    connection.execute(_CREATE.format(format=FORMAT, id=secrets.token_hex(ID_BYTES)))


def read_head(connection: Connection) -> Position:
    return _position(connection.execute(_HEAD, binary=True).fetchone())


def lock_head(connection: Connection) -> Position:
    """Begins a transaction. The wait is in short steps, which also show that the server lives."""
    deadline = time.monotonic() + _LOCK_SECONDS
    while time.monotonic() < deadline:
        try:
            cursor = connection.execute(f"BEGIN; {_HEAD} FOR UPDATE", prepare=False)
        except psycopg.errors.LockNotAvailable:
            connection.rollback()
            connection.execute(_EVICT, (APPLICATION, connection.patience))
        else:
            cursor.nextset()
            return _position(cursor.fetchone())
    raise DatabaseError(
        f"Another write has held the database for {_LOCK_SECONDS} seconds. Try again.",
        code="database_busy",
    )


@contextmanager
def changes_after(
    connection: Connection, position: Position, limit: int | None = None
) -> Iterator[Reading]:
    with _reading(connection, _CHANGES, {**position._asdict(), "limit": limit}) as reading:
        yield reading


@contextmanager
def live_cells(connection: Connection) -> Iterator[Reading]:
    """In order of address."""
    with _reading(connection, _EVERYTHING, {}) as reading:
        yield reading


def put_rows(connection: Connection, rows: Iterable[Row]) -> int:
    portion: list[Row] = []
    count = size = 0
    for count, row in enumerate(rows, 1):  # noqa: B007
        portion.append(row)
        size += len(row[2] or b"")
        if len(portion) == _ROWS_A_STATEMENT or size > _BYTES_A_STATEMENT:
            _upsert(connection, portion)
            portion, size = [], 0
    if portion:
        _upsert(connection, portion)
    return count


def next_position(head: Position, revision: int) -> Position:
    return Position(head.database, revision, secrets.token_bytes(ID_BYTES), head.format)


def commit(connection: Connection, old: Position, new: Position) -> None:
    horizon = new.revision - KEPT_REVISIONS
    if horizon > 0 and old.revision // _SWEEP_EVERY != new.revision // _SWEEP_EVERY:
        connection.execute(_SWEEP.format(horizon), prepare=False)
    ids = {"database": new.database.hex(), "commit": new.commit.hex(), "format": new.format}
    try:
        connection.execute(_COMMIT.format(revision=new.revision, **ids), prepare=False)
    except psycopg.Error as error:
        idled = isinstance(error, psycopg.errors.IdleInTransactionSessionTimeout)
        if idled or not connection.closed:
            raise  # certainly not committed
        raise DatabaseError(
            "The database was lost during the commit, which may or may not have happened. "
            "A retry with the same Idempotency-Key is safe.",
            code="commit_unknown",
        ) from error


def _upsert(connection: Connection, rows: list[Row]) -> None:
    connection.execute(_UPSERT, [list(column) for column in zip(*rows, strict=True)])


@contextmanager
def _reading(connection: Connection, query: str, values: dict[str, Any]) -> Iterator[Reading]:
    stream = connection.cursor(binary=True).stream(query, values, size=_ROWS_A_FETCH)
    with closing(stream):  # type: ignore[type-var]
        first = next(stream, None)
        head = _position(first)
        assert first
        if first[5] is None:
            next(stream, None)  # or closing would ask the server to cancel it
            yield Reading(head, first[4], iter(()))
        else:
            yield Reading(head, first[4], (row[5:] for row in chain([first], stream)))


def _position(row: tuple[Any, ...] | None) -> Position:
    if row is None:
        raise DatabaseError("Dume's tables are incomplete. Let their restore finish, or repeat it.")
    if row[0] > FORMAT:
        raise DatabaseError(
            f"The database has format {row[0]}, and this version of Dume reads up to format "
            f"{FORMAT}. Upgrade Dume to use it.",
            code="store_format_too_new",
        )
    format, database, revision, commit = row[:4]
    return Position(database, revision, commit, format)
