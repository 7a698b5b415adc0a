"""The store's format version. A newer format is refused; an older one is migrated on opening."""

from collections.abc import Callable, Sequence

from dume.core.errors import StoreError
from dume.store.environment import Table, Transaction

Migration = Callable[[Transaction], None]

# The first entry turns format 1 into format 2, and so on. All run in one transaction.
MIGRATIONS: Sequence[Migration] = ()
FORMAT = len(MIGRATIONS) + 1

_FORMAT = b"format"


def check_format(
    txn: Transaction, meta: Table, migrations: Sequence[Migration] = MIGRATIONS
) -> int | None:
    """The stored version, or None in a new store."""
    stored = txn.get(_FORMAT, db=meta)
    if stored is None:
        return None
    version, known = int(stored), len(migrations) + 1
    if version > known:
        raise StoreError(
            f"The store has format {version}, and this version of Dume reads "
            f"up to format {known}. Upgrade Dume to use it.",
            code="store_format_too_new",
        )
    return version


def upgrade_format(
    txn: Transaction, meta: Table, migrations: Sequence[Migration] = MIGRATIONS
) -> bool:
    """Bring the store to the newest format, and say whether that changed anything."""
    version, newest = check_format(txn, meta, migrations), len(migrations) + 1
    if version == newest:
        return False
    for migrate in migrations[(version or newest) - 1 :]:
        migrate(txn)
    txn.put(_FORMAT, b"%d" % newest, db=meta)
    return True
