"""The store's format version. A newer format is refused; an older one is migrated on opening."""

from dume.core.errors import StoreError
from dume.store.environment import Table, Transaction

FORMAT = 2

_FORMAT = b"format"


def stored_format(txn: Transaction, meta: Table) -> int | None:
    """None in a new store."""
    stored = txn.get(_FORMAT, db=meta)
    if stored is None:
        return None
    version = int(stored)
    if version > FORMAT:
        raise StoreError(
            f"The store has format {version}, and this version of Dume reads "
            f"up to format {FORMAT}. Upgrade Dume to use it.",
            code="store_format_too_new",
        )
    return version


def set_format(txn: Transaction, meta: Table, version: int) -> None:
    txn.put(_FORMAT, b"%d" % version, db=meta)
