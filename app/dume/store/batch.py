"""Running a batch of writes against the cells, inside a transaction that the authority commits."""

import hashlib
import struct
import time
from collections.abc import Sequence

from dume.store.cells import Cells
from dume.store.contract import Draft, Receipt
from dume.store.draft import CellDraft
from dume.store.environment import Transaction
from dume.store.spaces import Space
from dume.store.writer import Outcome, Write


def run_batch(cells: Cells, txn: Transaction, writes: Sequence[Write]) -> list[Outcome]:
    """One outcome for each write. Only a fault of LMDB itself is raised."""
    head, outcomes = cells.head(txn), []
    for write in writes:
        outcome = _run_write(CellDraft(cells, txn, write.actor, head + 1, time.time()), write)
        outcomes.append(outcome)
        if isinstance(outcome, Receipt):
            head = outcome.revision
    cells.set_head(txn, head)
    return outcomes


def _run_write(draft: CellDraft, write: Write) -> Outcome:
    head = draft.revision - 1
    if write.once is not None and not _claim(draft, write.once):
        return Receipt(head, None, repeated=True)
    try:
        result = write.decide(draft)
        if quota := write.actor.quota:
            draft.check_quota(quota)
    except BaseException as error:  # noqa: BLE001 - whatever it is, its own future carries it
        if draft.fault is None:
            draft.undo()
            return error
    if draft.fault is not None:
        raise draft.fault
    return Receipt(draft.revision if draft.seal() else head, result)


def _claim(draft: Draft, once: str) -> bool:
    key = hashlib.sha256(once.encode(errors="surrogatepass")).digest()[:16]
    if draft.get(Space.ONCE, key) is not None:
        return False
    draft.put(Space.ONCE, key, struct.pack(">d", draft.now))
    return True
