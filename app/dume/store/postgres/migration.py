"""Moves a home's cells into an empty database, and makes the home a replica of it."""

import secrets
from contextlib import closing
from functools import partial
from pathlib import Path

from dume.core.errors import ConflictError, DatabaseError, InvalidError
from dume.store.cells import Cells
from dume.store.environment import DEFAULT_MAP_SIZE, Environment, Lease
from dume.store.occupancy import occupy
from dume.store.position import ID_BYTES, Position
from dume.store.postgres import tables
from dume.store.postgres.link import Address, Connection, Heartbeat, Link, cause_of
from dume.store.postgres.replica import Replica


def migrate(path: Path, url: str, timeout: float) -> tuple[int, int]:
    """Returns the number of cells and the head. Cut short at any point, it can be run again."""
    address = Address(url, timeout)
    with (
        occupy(path, alone=True),
        closing(Environment(path, DEFAULT_MAP_SIZE)) as environment,
        closing(Link(address)) as link,
        closing(Heartbeat(timeout)) as heartbeat,
    ):
        cells = Cells(environment)
        if not Replica(cells).position.revision:
            raise InvalidError(f"The home {path.parent} holds nothing to move. Check DUME_HOME.")
        try:
            return link.use(partial(_move, cells, heartbeat))
        except DatabaseError as error:
            raise DatabaseError(
                f"The move did not finish ({cause_of(error)}). The home has all its data; "
                "run `dume migrate` again."
            ) from error


def _move(cells: Cells, heartbeat: Heartbeat, connection: Connection) -> tuple[int, int]:
    """Cells of an older format move as they are, and the first node to start migrates them."""
    replica = Replica(cells)
    tables.create(connection)
    own, head = replica.position, tables.lock_head(connection)
    if head.revision:
        raise _not_empty(own, head)
    # A replica keeps its id, so that its fellows follow the database that it refills.
    ours = own._replace(database=own.database or secrets.token_bytes(ID_BYTES))
    position = tables.next_position(ours, own.revision)
    with heartbeat.on(connection):
        with Lease.on(cells.environment) as lease:
            count = tables.put_rows(connection, cells.rows_after(lease.txn, 0))
        # First, or a crash in between would leave two stores that both take writes.
        cells.environment.transact(lambda txn: replica.settle(txn, position))
        tables.commit(connection, head, position)
    return count, position.revision


def _not_empty(own: Position, head: Position) -> ConflictError:
    if own.database == head.database:
        return ConflictError("This home is a replica of that database already.", code="migrated")
    return ConflictError(
        "The database holds another home's data. Name an empty one, or bring this home's "
        "entities over with `dume export` and `dume import`.",
        code="database_not_empty",
    )
